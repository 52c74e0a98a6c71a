"""Picking a subject: the box under a click, and a loose box tightened to its object."""

from zoo.tracking.selection.point import box_at_point
from zoo.tracking.selection.tightening import tighten

__all__ = ["box_at_point", "tighten"]
