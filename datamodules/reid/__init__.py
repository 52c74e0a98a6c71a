"""Crops grouped by identity, for `task=reid`."""
