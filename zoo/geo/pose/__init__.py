"""Camera poses from image motion and telemetry."""
