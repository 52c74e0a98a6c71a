"""Multi-camera localisation of one subject, and visibility-aware flight planning. Imports no torch."""
