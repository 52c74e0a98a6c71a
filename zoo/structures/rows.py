"""Boxes over time, as MOTChallenge files hold them: labels, detections or tracks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array

Integers = NDArray[np.int64]
UNKNOWN = -1
"""The ID of a detection, and the class of a box that has none."""


def _no_integers() -> Integers:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Rows:
    """`n` boxes in the order of their frames, which count from 1. `Rows()` is empty."""

    frames: Integers = field(default_factory=_no_integers)
    ids: Integers = field(default_factory=_no_integers)
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    scores: Array = field(default_factory=lambda: np.zeros(0))
    classes: Integers = field(default_factory=_no_integers)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Rows":
        return Rows(
            self.frames[rows], self.ids[rows], self.boxes[rows], self.scores[rows], self.classes[rows]
        )

    @property
    def last_frame(self) -> int:
        """0 if there are no rows."""
        return int(self.frames[-1]) if len(self) else 0

    def span(self, frame: int) -> slice:
        """Where one frame's rows lie."""
        return slice(int(self.frames.searchsorted(frame)), int(self.frames.searchsorted(frame + 1)))

    def at(self, frame: int) -> "Rows":
        """One frame's rows."""
        return self[self.span(frame)]


def join(parts: Iterable[Rows]) -> Rows:
    """All the rows of `parts`, by frame and then by ID."""
    pieces = [Rows(), *parts]
    rows = Rows(*(np.concatenate([getattr(piece, f.name) for piece in pieces]) for f in fields(Rows)))
    return rows[np.lexsort((rows.ids, rows.frames))]


@dataclass(frozen=True)
class Labels:
    """A sequence's ground truth, split by what its benchmark does with each row."""

    objects: Rows
    """The objects to find."""
    distractors: Rows = field(default_factory=Rows)
    """Objects that may be reported or left out, at no cost either way."""
    regions: Rows = field(default_factory=Rows)
    """Areas whose contents are not labelled."""
    others: Rows = field(default_factory=Rows)
    """Labelled things that it is a mistake to report, such as MOT17's cars and occluders."""
    protocol: str = "plain"
    names: dict[int, str] = field(default_factory=dict)
    """Class names by number, where the format fixes them."""
    frames: Integers | None = None
    """The frames that were labelled, ascending, if the format says. Only these are evaluated."""
