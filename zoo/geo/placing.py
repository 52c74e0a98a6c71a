"""Boxes as positions on the ground, with each track's speeds."""

from dataclasses import dataclass

import numpy as np

from zoo.flight.cameras import Intrinsics
from zoo.geo import speeds
from zoo.geo.camera import PITCH, Views, normalised, with_ground
from zoo.geo.ground import GroundPositions, Surface, cast, footing, on_plane
from zoo.structures.boxes import Array
from zoo.structures.rows import Integers

_CHUNK = 50_000
_CUT_WEIGHT = 1e-3


@dataclass(frozen=True)
class PlacedTracks:
    """A value for each row, NaN where it has no position."""

    points: Array
    errors: Array
    smoothed: Array
    speeds: Array


def place_boxes(
    views: Views, lens: Intrinsics, surface: Surface | None, indices: Integers, boxes: Array
) -> GroundPositions:
    """Cast each of `(n, 4)` boxes from the view with its index."""
    points, errors = np.zeros((len(boxes), 2)), np.zeros(len(boxes))
    for start in range(0, len(boxes), _CHUNK):
        part = slice(start, start + _CHUNK)
        own = views[indices[part]]
        found = cast(own, normalised(lens, footing(boxes[part], own.states[:, PITCH])), surface)
        points[part], errors[part] = found.points, found.errors
    return GroundPositions(points, errors)


def place_tracks(
    views: Views, lens: Intrinsics, surface: Surface | None, indices: Integers, ids: Integers, boxes: Array
) -> PlacedTracks:
    """`place_boxes` for the rows of tracks, which are in the order of time."""
    found, times = place_boxes(views, lens, surface, indices, boxes), views.times[indices]
    # A box that the image's edge cuts off moves at half its object's speed.
    cut = ((boxes[:, :2] < 2) | (boxes[:, :2] + boxes[:, 2:] > np.subtract(lens.resolution, 2))).any(axis=1)
    smoothed, rates = found.points.copy(), np.full(len(ids), np.nan)
    weights, placed = np.where(cut, _CUT_WEIGHT, 1.0), np.flatnonzero(np.isfinite(found.errors))
    for rows in (placed[own] for own in speeds.by_track(ids[placed])):
        drift = 0.0 if surface else _plane_drift(views.states[indices[rows]], lens, boxes[rows])
        fitted, rates[rows] = speeds.smooth(times[rows], found.points[rows] - drift, weights[rows])
        smoothed[rows] = fitted + drift
    return PlacedTracks(found.points, found.errors, smoothed, rates)


def _plane_drift(states: Array, lens: Intrinsics, boxes: Array) -> Array:
    """How far a track has moved by each row, only because the ground plane was estimated anew."""
    points = normalised(lens, footing(boxes[:-1], states[:-1, PITCH]))[:, None]
    jumps = on_plane(with_ground(states[:-1], states[1:]), points) - on_plane(states[:-1], points)
    return np.cumsum(np.vstack([np.zeros(2), np.nan_to_num(jumps[:, 0, :2])]), axis=0)
