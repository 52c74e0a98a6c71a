"""Closed loops: a detector and a memory of looks watch over a short-term tracker."""
