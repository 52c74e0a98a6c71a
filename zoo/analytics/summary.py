"""A row for each track: its class, its times, how far it went and how fast."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from zoo.structures.boxes import centres, mean_sides
from zoo.structures.track_table import TrackTable, class_name

INTERVAL = 0.5
"""Seconds between the positions that a path in pixels is measured through."""
MIN_MOVE = 0.25
"""A smaller displacement, in units of the box's `√(w·h)`, is the box's jitter."""
COLUMNS = (
    *("id", "class", "first_frame", "last_frame", "first_time", "last_time", "frames", "score"),
    *("distance_px", "mean_speed_px", "max_speed_px"),
)
GROUND_COLUMNS = (
    *("distance", "mean_speed", "max_speed"),
    *("first_latitude", "first_longitude", "last_latitude", "last_longitude"),
)
"""Added for tracks that have positions on the map, in metres, m/s and degrees."""
_NOWHERE = (math.nan, math.nan)


@dataclass(slots=True)
class _ImagePath:
    """The path of a box's centre through the image."""

    anchor: list[float]
    anchor_time: float
    sampled: float
    length: float = 0.0
    max_speed: float = 0.0
    rest: float = 0.0
    """From the anchor to the latest position."""

    def add(self, time: float, point: list[float], side: float) -> None:
        moved = math.dist(point, self.anchor)
        self.rest = moved if moved >= MIN_MOVE * side else 0.0
        if time - self.sampled >= INTERVAL:
            self.sampled = time
            if self.rest:
                self.max_speed = max(self.max_speed, moved / (time - self.anchor_time))
                self.anchor, self.anchor_time, self.length, self.rest = point, time, self.length + moved, 0.0


@dataclass(slots=True)
class _GroundPath:
    """Its length is the speed's integral, since a sum of noisy steps would grow while an object stands."""

    first: tuple[float, float] = _NOWHERE
    last: tuple[float, float] = _NOWHERE
    time: float = math.nan
    speed: float = math.nan
    max_speed: float = math.nan
    length: float = 0.0
    duration: float = 0.0

    def add(self, time: float, latitude: float, longitude: float, speed: float) -> None:
        if not math.isnan(latitude):
            self.last = latitude, longitude
            self.first = self.last if self.first is _NOWHERE else self.first
        if math.isnan(speed):
            return
        if not math.isnan(self.speed):
            self.length += (time - self.time) * (speed + self.speed) / 2
            self.duration += time - self.time
        self.time, self.speed, self.max_speed = time, speed, max(speed, self.max_speed)

    def values(self) -> tuple[float, ...]:
        length, mean = (self.length, self.length / self.duration) if self.duration else _NOWHERE
        return length, mean, self.max_speed, *self.first, *self.last


@dataclass(slots=True)
class _Totals:
    first: tuple[int, float]
    last: tuple[int, float]
    path: _ImagePath
    ground: _GroundPath = field(default_factory=_GroundPath)
    classes: Counter[int] = field(default_factory=Counter)
    score: float = 0.0


class Summary:
    """Takes a run's rows in order, in parts of any size, and keeps a few numbers for each track."""

    def __init__(self) -> None:
        self.columns: tuple[str, ...] = COLUMNS
        self._tracks: dict[int, _Totals] = {}
        self._names: tuple[str, ...] = ()

    def add(self, tracks: TrackTable) -> None:
        """The next rows."""
        rows, self._names = tracks.rows, tracks.names or self._names
        columns = (rows.frames, tracks.times, rows.ids, rows.classes, rows.scores)
        values = (one.tolist() for one in (*columns, centres(rows.boxes), mean_sides(rows.boxes)))
        for frame, time, identity, label, score, point, side in zip(*values, strict=True):
            if identity not in self._tracks:
                self._tracks[identity] = _Totals((frame, time), (frame, time), _ImagePath(point, time, time))
            track = self._tracks[identity]
            track.last, track.score = (frame, time), track.score + score
            track.classes[label] += 1
            track.path.add(time, point, side)
        ground = [tracks.columns.get(name) for name in ("latitude", "longitude", "speed")]
        if len(known := [one.tolist() for one in ground if one is not None]) == len(ground):
            self.columns = COLUMNS + GROUND_COLUMNS
            for identity, *row in zip(rows.ids.tolist(), tracks.times.tolist(), *known, strict=True):
                self._tracks[identity].ground.add(*row)

    def classes(self) -> dict[int, str]:
        """Each track's most frequent class, by its ID."""
        tracks = sorted(self._tracks.items())
        return {one: class_name(self._names, track.classes.most_common(1)[0][0]) for one, track in tracks}

    def rows(self) -> list[dict[str, Any]]:
        """The rows of `summary.csv`, by ID."""
        rows = []
        for identity, name in self.classes().items():
            track = self._tracks[identity]
            (first, start), (last, end), frames = track.first, track.last, track.classes.total()
            length = track.path.length + track.path.rest
            mean = length / (end - start) if end > start else math.nan
            speeds = (length, mean, max(mean, track.path.max_speed), *track.ground.values())
            values = (identity, name, first, last, start, end, frames, track.score / frames, *speeds)
            rows.append(dict(zip(self.columns, values, strict=False)))
        return rows


def summarise(tracks: TrackTable) -> Summary:
    """The summary of whole tracks."""
    summary = Summary()
    summary.add(tracks[:0])
    for frame in tracks.by_frame():
        summary.add(frame)
    return summary
