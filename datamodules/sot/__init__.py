"""Template and search pairs, real and synthetic, for `task=sot` and `task=goturn`."""
