"""Short-term single-object trackers, and the interfaces that they and the loops implement."""
