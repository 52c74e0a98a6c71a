"""A track under review: its rows, and what a person has said about it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array
from zoo.structures.rows import Integers

STATES = ("tracking", "occluded", "lost", "absent")
"""A model reports the first three. Only a person marks a subject `absent`."""
TRACKING, OCCLUDED, LOST, ABSENT = range(len(STATES))
NO_BOX = (np.nan,) * 4


@dataclass(frozen=True, eq=False)
class TrackRows:
    """One track's frames, ascending. They are never changed in place, so identity stands for equality."""

    frames: Integers
    boxes: Array
    """`NaN` where the subject is lost or absent."""
    scores: Array
    states: NDArray[np.uint8]
    by_person: NDArray[np.bool_]

    @staticmethod
    def of(frames: Any, boxes: Any, scores: Any, states: Any, by_person: bool = False) -> "TrackRows":
        """Any column but `frames` may be one value for all rows."""
        count = len(frames)
        return TrackRows(
            np.array(frames, np.int64),
            np.full((count, 4), boxes, float),
            np.full(count, scores, float),
            np.full(count, states, np.uint8),
            np.full(count, by_person, bool),
        )

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "TrackRows":
        return TrackRows(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def has_box(self) -> NDArray[np.bool_]:
        return self.states <= OCCLUDED

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and the last frame with a box, or else with a row."""
        frames = self.frames[self.has_box] if self.has_box.any() else self.frames
        return int(frames[0]), int(frames[-1])

    def find(self, frame: int) -> int | None:
        """The row of a frame."""
        row = int(self.frames.searchsorted(frame))
        return row if row < len(self) and self.frames[row] == frame else None

    def with_rows(self, new: "TrackRows") -> "TrackRows":
        """With `new`, which replace any rows of their frames."""
        both = concatenate([new, self])
        return both[np.unique(both.frames, return_index=True)[1]]

    def to_json(self) -> list[list[Any]]:
        """A model's rows, as `[frame, state, score, x, y, w, h]`, without the box where there is none."""
        columns = self.frames, self.states, self.scores.round(4), self.boxes.round(2)
        return [
            [frame, STATES[state], score, *(box if state <= OCCLUDED else ())]
            for frame, state, score, box in zip(*(column.tolist() for column in columns), strict=True)
        ]

    @staticmethod
    def from_json(rows: Sequence[Sequence[Any]]) -> "TrackRows":
        """The reverse of `to_json`, from rows in any order."""
        frames, states, scores, boxes = zip(*((*row[:3], row[3:] or NO_BOX) for row in rows), strict=True)
        read = TrackRows.of(frames, boxes, scores, [STATES.index(state) for state in states])
        return read[np.unique(read.frames, return_index=True)[1]]


def concatenate(parts: Sequence[TrackRows]) -> TrackRows:
    """The rows of `parts` in their order, which need not be that of the frames."""
    parts = [TrackRows.of([], NO_BOX, 0, 0), *parts]
    return TrackRows(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(TrackRows)))


@dataclass(frozen=True)
class TrackInfo:
    """`label` is the class. A `checked` track is one that a person has watched, and found right."""

    label: str = "object"
    name: str = ""
    checked: bool = False
    edited: bool = False
    """Whether a person picked or changed it. Tracking everything again replaces only the other tracks."""


@dataclass(frozen=True)
class Track:
    """What is known of one ID."""

    info: TrackInfo
    rows: TrackRows
