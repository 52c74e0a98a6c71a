"""What a multi-object tracker gives."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array
from zoo.structures.rows import Integers, Rows


@dataclass(frozen=True)
class Tracks:
    """The objects in one frame; `Tracks()` is none."""

    ids: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """`(n,)`, counted from 1 and never used again."""
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    scores: Array = field(default_factory=lambda: np.zeros(0))
    """The score of each one's latest detection."""
    classes: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    seen: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """False where the detector missed the object, and the box is a prediction."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Tracks":
        return Tracks(
            self.ids[rows], self.boxes[rows], self.scores[rows], self.classes[rows], self.seen[rows]
        )

    def rows(self, frame: int) -> Rows:
        """As the rows of frame number `frame`."""
        return Rows(np.full(len(self), frame), self.ids, self.boxes, self.scores, self.classes)
