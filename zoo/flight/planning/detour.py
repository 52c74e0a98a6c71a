"""Breadth-first path search on a coarse grid, which guides the optimiser out of local minima."""

import itertools
from typing import Any

import numpy as np

from zoo.flight.limits import Limits
from zoo.flight.planning.field import DistanceField, distance_at, kernel
from zoo.structures.boxes import Array

_MARGIN = 20
"""The cells that are searched beyond both ends."""
_MAX_CELLS = 2**20
_UNVISITED = 2**30
_NEIGHBOURS = np.array(sorted(itertools.product((-1, 0, 1), repeat=3), key=lambda step: np.abs(step).sum()))


def detour(start: Array, goal: Array, floor: float, field: DistanceField, limits: Limits) -> Array | None:
    """`(n, 3)` waypoints from `start` to `goal`, above `floor`, or None if no path is nearby."""
    clearance = limits.clearance + 0.25
    line = np.linspace(start, goal, 2 + int(2 * np.linalg.norm(goal - start) / clearance))
    if (field.at(line[1:]) >= clearance).all():
        return np.array([start, goal])
    cell = clearance  # so that no wall fits between two free nodes
    low, high = np.minimum(start, goal) - _MARGIN * cell, np.maximum(start, goal) + _MARGIN * cell
    low = np.floor(low / cell) * cell  # a grid that moved with the drone would find another gap each time
    low[2], high[2] = max(low[2], floor + 0.05), min(high[2], limits.max_altitude)
    shape = ((high - low) / cell).astype(int).clip(0) + 1
    if shape.prod() > _MAX_CELLS:
        return None
    # A border that is marked as visited avoids bounds checks.
    steps = np.pad(np.full(shape, _UNVISITED, np.int32), 1, constant_values=_UNVISITED + 1)
    here, end = (np.clip(np.round((p - low) / cell).astype(int), 0, shape - 1) + 1 for p in (start, goal))
    if not _breadth_first(field, steps, low - cell, cell, clearance, end, here):
        return None
    nodes = []
    while steps[tuple(here)]:
        here = here + _NEIGHBOURS[steps[tuple((here + _NEIGHBOURS).T)].argmin()]
        nodes.append(low + (here - 1) * cell)
    return np.array([start, *nodes[:-1], goal])


def compile_detour(field: DistanceField) -> None:
    """Load or compile the search now, and not in mid-flight."""
    one = np.ones(3, int)
    _breadth_first(field, np.zeros((3, 3, 3), np.int32), np.zeros(3), 1.0, 1.0, one, one)


@kernel
def _breadth_first(
    field: Any, steps: Any, origin: Any, cell: float, clearance: float, source: Any, sink: Any
) -> bool:
    """Count the steps from `source`, breadth first, until `sink` is met."""
    queue, head, tail = np.empty((steps.size, 3), np.int64), 0, 1
    queue[0, 0], queue[0, 1], queue[0, 2] = source[0], source[1], source[2]
    steps[source[0], source[1], source[2]] = 0
    while head < tail and steps[sink[0], sink[1], sink[2]] == _UNVISITED:
        a, b, c = queue[head, 0], queue[head, 1], queue[head, 2]
        head += 1
        for i, j, k in (
            (a + 1, b, c),
            (a - 1, b, c),
            (a, b + 1, c),
            (a, b - 1, c),
            (a, b, c + 1),
            (a, b, c - 1),
        ):
            if steps[i, j, k] != _UNVISITED:
                continue
            free = (
                distance_at(field, origin[0] + i * cell, origin[1] + j * cell, origin[2] + k * cell)
                >= clearance
            )
            if free or (i == sink[0] and j == sink[1] and k == sink[2]):
                steps[i, j, k] = steps[a, b, c] + 1
                queue[tail, 0], queue[tail, 1], queue[tail, 2] = i, j, k
                tail += 1
            else:
                steps[i, j, k] = _UNVISITED + 1
    return steps[sink[0], sink[1], sink[2]] < _UNVISITED
