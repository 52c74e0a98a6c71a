"""The multi-drone flight simulator: sensors, radio link, ground station, metrics and plots."""
