"""Telemetry, camera poses, ground positions and map files. Nothing here imports torch."""
