"""Picking a subject: the box under a click, and a loose box tightened to its object."""
