"""Tracking algorithms: short-term trackers in `single`, long-term loops in `loop`, association in `multi`."""
