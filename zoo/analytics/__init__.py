"""Summaries of tracks, and counts across lines and in zones."""
