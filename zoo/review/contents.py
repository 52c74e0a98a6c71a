"""All that edits change, as one immutable value that any thread may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from zoo.analytics.regions import Region
from zoo.review.tracks import TrackInfo, TrackRows, concatenate
from zoo.structures.rows import Integers, Rows
from zoo.structures.track_table import TrackTable

Key = tuple[str, Any]
"""A field of `Contents`, and a key in it."""
Changes = dict[Key, Any]
"""New values. None removes a key."""


@dataclass(frozen=True, eq=False)
class Contents:
    """The tracks by ID, and the settings for counting and teaching."""

    rows: Mapping[int, TrackRows] = field(default_factory=dict)
    info: Mapping[int, TrackInfo] = field(default_factory=dict)
    deleted: Mapping[int, TrackRows] = field(default_factory=dict)
    rejected: Mapping[int, TrackRows] = field(default_factory=dict)
    """Tracks that were deleted because they are not objects."""
    complete: Mapping[int, bool] = field(default_factory=dict)
    """The frames in which every object has a box."""
    counting: Mapping[str, Any] = field(default_factory=dict)

    @property
    def regions(self) -> tuple[Region, ...]:
        """The lines and zones, as they were drawn."""
        return self.counting.get("regions", ())

    @property
    def drawn_in(self) -> Mapping[str, int]:
        """The frame of each region that was drawn in the page, by name. The others are in the run's first."""
        return self.counting.get("drawn_in", {})

    @property
    def fixed_camera(self) -> bool:
        """Whether they stay in the image, and not on the ground."""
        return self.counting.get("fixed_camera", False)

    def values(self, keys: Changes) -> Changes:
        """The present values of these keys."""
        return {(name, key): getattr(self, name).get(key) for name, key in keys}

    def changed(self, changes: Changes) -> "Contents":
        """A copy with `changes`."""
        copies = {name: dict(getattr(self, name)) for name in {name for name, _ in changes}}
        for (name, key), value in changes.items():
            if value is None:
                copies[name].pop(key, None)
            else:
                copies[name][key] = value
        return replace(self, **copies)

    def at(self, frame: int) -> list[tuple[int, TrackRows, int]]:
        """The ID, the rows and the row of each track that has one in `frame`."""
        ids, firsts, lasts = self._extents
        near = ids[(firsts <= frame) & (frame <= lasts)].tolist()
        return [(one, self.rows[one], row) for one in near if (row := self.rows[one].find(frame)) is not None]

    @cached_property
    def _extents(self) -> Integers:
        extents = [(one, rows.frames[0], rows.frames[-1]) for one, rows in self.rows.items()]
        return np.array(extents, np.int64).reshape(-1, 3).T

    def table(self, times: np.ndarray, tracks: Mapping[int, TrackRows] | None = None) -> TrackTable:
        """The boxes of `tracks`, by default all. Its columns are `state` and `by_person`."""
        tracks = self.rows if tracks is None else tracks
        labels = {one: self.info.get(one, TrackInfo()).label for one in tracks}
        names = tuple(sorted(set(labels.values())))
        lengths, rows = [len(own) for own in tracks.values()], concatenate(list(tracks.values()))
        ids = np.repeat(np.array(list(tracks), np.int64), lengths)
        classes = np.repeat(np.searchsorted(names, list(labels.values())), lengths)
        order = np.lexsort((ids, rows.frames))
        order = order[rows.has_box[order]]
        rows = rows[order]
        return TrackTable(
            Rows(rows.frames, ids[order], rows.boxes, rows.scores, classes[order]),
            times[rows.frames - 1],
            names,
            {"state": rows.states.astype(float), "by_person": rows.by_person.astype(float)},
        )
