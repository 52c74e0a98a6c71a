"""Correlation-filter trackers, on Numba and real FFTs."""
