"""Counts of the tracks that cross lines, and that enter and leave zones.

A track's position is its box's centre. A crossing is confirmed once the track is a margin beyond the line,
so a box that jitters on the line counts once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.analytics.regions import Region
from zoo.ops.homographies import project
from zoo.structures.boxes import Array, centres, mean_sides
from zoo.structures.track_table import TrackTable

MARGIN = 0.5
"""In units of the box's `√(w·h)`."""
MIN_WAIT, MAX_BREAK = 1.0, 5.0
"""A track that waited on a line for `MIN_WAIT` seconds is continued by one that starts in its place within
`MAX_BREAK` seconds, so that a change of ID there neither adds nor loses a crossing."""
COUNT_COLUMNS = ("name", "class", "direction", "count")
CROSSING_COLUMNS = ("frame", "time", "id", "class", "name", "direction")


@dataclass(frozen=True)
class Crossing:
    """Track `id` crossed the region `name`, and `frame` is its first on the other side."""

    frame: int
    time: float
    id: int
    name: str
    direction: str


@dataclass(slots=True)
class _State:
    """One track at one region. Distances are signed, as the region gives them."""

    side: bool
    """The side that it was last confirmed on, or else began on."""
    farthest: float
    """Its distance when it was last beyond the margin, or else when it began."""
    arrived: float
    """The time of that."""
    distance: float
    point: Array
    time: float = 0.0
    margin: float = 0.0
    pending: Crossing | None = None
    """Its latest crossing, unless that went past the end of a line."""


class CrossingCounter:
    """Takes the frames of a run in order, and keeps a few numbers for each track."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = regions
        self.totals: Counter[tuple[str, str]] = Counter()
        """The confirmed crossings so far, by region name and direction."""
        self._confirmed: list[Crossing] = []
        self._states: list[dict[int, _State]] = [{} for _ in regions]
        self._waiting: list[set[int]] = [set() for _ in regions]

    def add(self, tracks: TrackTable, to_first: Array | None = None) -> None:
        """One frame's `tracks`, and its homography to the first frame if the camera moves."""
        points, margins = centres(tracks.rows.boxes), MARGIN * mean_sides(tracks.rows.boxes)
        if to_first is not None:
            beside = project(to_first, points + margins[:, None] * (1, 0))
            points = project(to_first, points)
            margins = np.linalg.norm(beside - points, axis=1)
        known = np.isfinite(margins)
        if not known.any():
            return
        ids, points, margins = tracks.rows.ids[known].tolist(), points[known], margins[known]
        frame, time = int(tracks.rows.frames[0]), float(tracks.times[0])
        for region, states, waiting in zip(self.regions, self._states, self._waiting, strict=True):
            waiting -= {one for one in waiting if time - states[one].time > MAX_BREAK}
            absent = waiting.difference(ids)
            distances, limited = region.distances(points), np.minimum(margins, region.max_margin)
            for one, point, distance, margin in zip(
                ids, points, distances.tolist(), limited.tolist(), strict=True
            ):
                if one not in states:
                    near = [old for old in absent if np.hypot(*(states[old].point - point)) < 2 * margin]
                    if near:
                        absent.remove(near[0])
                        waiting.remove(near[0])
                    states[one] = (
                        states.pop(near[0]) if near else _State(distance > 0, distance, time, distance, point)
                    )
                state = states[one]
                if (distance > 0) != (state.distance > 0):
                    where = point + (state.point - point) * distance / (distance - state.distance)
                    crossing = Crossing(frame, time, one, region.name, region.directions[distance <= 0])
                    state.pending = crossing if region.spans(where) else None
                state.distance, state.point, state.time, state.margin = distance, point.copy(), time, margin
                if abs(distance) >= margin:
                    self._confirm(state)
                    waiting.discard(one)
                elif time - state.arrived >= MIN_WAIT:
                    waiting.add(one)

    def _confirm(self, state: _State) -> None:
        if (state.distance > 0) != state.side and state.pending:
            self._confirmed.append(state.pending)
            self.totals[state.pending.name, state.pending.direction] += 1
        state.side, state.farthest, state.arrived = state.distance > 0, state.distance, state.time

    def crossings(self) -> list[Crossing]:
        """In order of time. A track that ends just over a line has crossed it, unless it never moved."""
        last = [
            state.pending
            for states in self._states
            for state in states.values()
            if state.pending
            and (state.distance > 0) != state.side
            and abs(state.distance - state.farthest) >= state.margin / 2
        ]
        return sorted([*self._confirmed, *last], key=lambda one: (one.frame, one.id))


def find_crossings(
    tracks: TrackTable, regions: Sequence[Region], camera: Mapping[int, Array] | None = None
) -> list[Crossing]:
    """The crossings of whole tracks. `camera` has each frame's homography to the first."""
    counter = CrossingCounter(regions)
    for frame in tracks.by_frame():
        counter.add(frame, camera.get(int(frame.rows.frames[0]), np.full((3, 3), np.nan)) if camera else None)
    return counter.crossings()


def count_rows(
    crossings: Sequence[Crossing], regions: Sequence[Region], classes: Mapping[int, str]
) -> list[tuple[str, str, str, int]]:
    """The rows of `counts.csv`, zeros too. `classes` has each track's class name, by its ID."""
    counts = Counter((one.name, classes[one.id], one.direction) for one in crossings)
    return [
        (region.name, name, direction, counts[region.name, name, direction])
        for region in regions
        for name in sorted(set(classes.values())) or ["object"]
        for direction in region.directions
    ]
