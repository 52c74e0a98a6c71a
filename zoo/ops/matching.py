"""Sparse box matching, whose cost grows with the nearby pairs and not with all pairs."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from zoo.errors import InputError

compiled = njit(cache=True, error_model="numpy")
"""Numba's cache does not see a change in a callee's file: after an edit, delete the `__pycache__`."""
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
UNMATCHED = -1
MAX_PAIRS = 4_000_000
_CROWDED = f"boxes are piled up: one frame has over the limit of {MAX_PAIRS:,} pairs that lie close together"


@compiled
def _cell(value: float, low: float, step: float, cells: int) -> int:
    return int(min(max((value - low) / step, 0.0), cells - 1.0))


@compiled
def within(windows: Floats, points: Floats) -> tuple[Indices, Indices]:
    """Every (window, point) with the point inside, by window.

    `windows` is `(n, 4)` of `left, top, right, bottom`; `points` is `(m, 2 or more)`. All are finite.
    """
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for j in range(len(points)):
        left, right = min(left, points[j, 0]), max(right, points[j, 0])
        top, bottom = min(top, points[j, 1]), max(bottom, points[j, 1])
    cells = int(np.sqrt(len(points))) + 1
    across, down = max(right - left, 1.0) / cells, max(bottom - top, 1.0) / cells
    # Each cell of a grid holds a linked list of its points.
    first, following = np.full(cells * cells, UNMATCHED), np.empty(len(points), np.int64)
    for j in range(len(points) - 1, -1, -1):
        cell = _cell(points[j, 1], top, down, cells) * cells + _cell(points[j, 0], left, across, cells)
        following[j], first[cell] = first[cell], j
    rows, columns = np.empty(0, np.int64), np.empty(0, np.int64)
    for counting in (True, False):
        found = 0
        for i in range(len(windows) if len(points) else 0):
            x0, y0, x1, y1 = windows[i, 0], windows[i, 1], windows[i, 2], windows[i, 3]
            for row in range(_cell(y0, top, down, cells), _cell(y1, top, down, cells) + 1):
                for column in range(_cell(x0, left, across, cells), _cell(x1, left, across, cells) + 1):
                    j = first[row * cells + column]
                    while j != UNMATCHED:
                        if x0 <= points[j, 0] <= x1 and y0 <= points[j, 1] <= y1:
                            if not counting:
                                rows[found], columns[found] = i, j
                            found += 1
                        j = following[j]
            if found > MAX_PAIRS:
                raise InputError(_CROWDED)
        if counting:
            rows, columns = np.empty(found, np.int64), np.empty(found, np.int64)
    return rows, columns


@compiled
def overlapping(a: Floats, b: Floats) -> tuple[Indices, Indices, Floats]:
    """Every pair of `x, y, w, h` boxes from `a` and `b` that overlap, by `a`, with its IoU."""
    width, height = 0.0, 0.0
    for j in range(len(b)):
        width, height = max(width, b[j, 2]), max(height, b[j, 3])
    windows = np.empty((len(a), 4))
    for i in range(len(a)):
        windows[i, 0], windows[i, 1] = a[i, 0] - width, a[i, 1] - height
        windows[i, 2], windows[i, 3] = a[i, 0] + a[i, 2], a[i, 1] + a[i, 3]
    rows, columns = within(windows, b)
    overlaps, found = np.empty(len(rows)), 0
    for pair in range(len(rows)):
        i, j = rows[pair], columns[pair]
        # Areas come from the corners, so that an IoU on a threshold rounds as it does in TrackEval.
        shared, area_a, area_b = 1.0, 1.0, 1.0
        for axis in range(2):
            end_a, end_b = a[i, axis] + a[i, axis + 2], b[j, axis] + b[j, axis + 2]
            shared *= max(min(end_a, end_b) - max(a[i, axis], b[j, axis]), 0.0)
            area_a *= end_a - a[i, axis]
            area_b *= end_b - b[j, axis]
        if shared > 0:
            rows[found], columns[found], overlaps[found] = i, j, shared / (area_a + area_b - shared)
            found += 1
    return rows[:found], columns[:found], overlaps[:found]


@compiled
def assign(rows: Indices, columns: Indices, gains: Floats, height: int, width: int) -> Indices:
    """For each of `height` rows, its pair in the matching of the highest total gain, or `UNMATCHED`.

    Pairs come sorted by row, and one without a positive gain is never taken. This is the Hungarian method
    by shortest augmenting paths, in which every row has a private column of gain 0 that means "unmatched".
    """
    starts = np.full(height + 1, 0)
    for pair in range(len(rows)):
        starts[rows[pair] + 1] += 1
    for row in range(height):
        starts[row + 1] += starts[row]
    size = width + height
    price, distance, settled = np.full(size, 0.0), np.full(size, np.inf), np.full(size, 0)
    owner, reached = np.full(size, UNMATCHED), np.full(size, UNMATCHED)
    via_row, via_pair = np.full(size, UNMATCHED), np.full(size, UNMATCHED)
    taken, held = np.full(height, UNMATCHED), np.full(height, UNMATCHED)
    for start in range(height):
        row, offset, count, column = start, 0.0, 0, UNMATCHED
        while row != UNMATCHED:
            for pair in range(starts[row], starts[row + 1] + 1):
                real = pair < starts[row + 1]
                to, gain = (columns[pair], gains[pair]) if real else (width + row, 0.0)
                length = offset + price[to] - gain
                if (gain > 0 or not real) and not settled[to] and length < distance[to]:
                    if distance[to] == np.inf:
                        reached[count] = to
                        count += 1
                    distance[to], via_row[to], via_pair[to] = length, row, pair if real else UNMATCHED
            nearest = np.inf
            for k in range(count):
                to = reached[k]
                free_tie = distance[to] == nearest and owner[to] == UNMATCHED
                if not settled[to] and (distance[to] < nearest or free_tie):
                    nearest, column = distance[to], to
            settled[column], row = 1, owner[column]
            if row != UNMATCHED:
                offset = nearest - price[column] + (0.0 if taken[row] == UNMATCHED else gains[taken[row]])
        total = distance[column]
        for k in range(count):
            to = reached[k]
            if settled[to]:
                price[to] += total - distance[to]
            distance[to], settled[to] = np.inf, 0
        while column != UNMATCHED:
            row = via_row[column]
            owner[column], taken[row] = row, via_pair[column]
            held[row], column = column, held[row]
    return taken
