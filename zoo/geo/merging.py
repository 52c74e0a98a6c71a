"""One object from its detections in several overlapping stills."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from zoo.geo.ground import GroundPositions
from zoo.geo.speeds import by_track
from zoo.structures.rows import Integers

_GATE = 0.5  # of two error radii combined: much of their error is common to both
_GATE_LIMITS = (2.0, 10.0)


def merge(found: GroundPositions, images: Integers, classes: Integers) -> tuple[Integers, GroundPositions]:
    """Each detection's object, from 0 and -1 without a position, and the objects' positions.

    Each image's detections are assigned one to one to the objects so far, so two in one image stay two.
    """
    objects = np.full(len(images), -1)
    points, errors, weights, kinds = np.zeros((0, 2)), np.zeros(0), np.zeros(0), np.zeros(0, np.int64)
    placed = np.flatnonzero(np.isfinite(found.errors))
    for rows in (placed[own] for own in by_track(images[placed])):
        new, radii = found.points[rows], found.errors[rows]
        low, high = new.min(axis=0) - _GATE_LIMITS[1], new.max(axis=0) + _GATE_LIMITS[1]
        near = np.flatnonzero(((points > low) & (points < high)).all(axis=1))
        gates = np.clip(_GATE * np.hypot(radii[:, None], errors[near]), *_GATE_LIMITS)
        costs = (
            np.where(classes[rows, None] == kinds[near], cdist(new, points[near]) / gates, 1).clip(max=1) ** 2
        )
        ours, theirs = linear_sum_assignment(costs)
        kept = costs[ours, theirs] < 1
        ours, theirs = ours[kept], near[theirs[kept]]
        objects[rows[ours]] = theirs
        weights[theirs] += radii[ours] ** -2
        points[theirs] += (new[ours] - points[theirs]) * (radii[ours] ** -2 / weights[theirs])[:, None]
        errors[theirs] = np.minimum(errors[theirs], radii[ours])  # averaging does not remove a common error
        fresh = objects[rows] < 0
        objects[rows[fresh]] = len(points) + np.arange(fresh.sum())
        points, errors = np.vstack([points, new[fresh]]), np.append(errors, radii[fresh])
        weights, kinds = np.append(weights, radii[fresh] ** -2), np.append(kinds, classes[rows[fresh]])
    return objects, GroundPositions(points, errors)
