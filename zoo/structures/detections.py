"""What a detector gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array


@dataclass(frozen=True)
class Detections:
    """The objects found in one image; `Detections()` is none."""

    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """`(n, 4)`: `x, y, w, h` in the full image's pixels."""
    scores: Array = field(default_factory=lambda: np.zeros(0))
    """`(n,)`, from 0 to 1."""
    classes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """`(n,)` indices into `names`."""
    names: tuple[str, ...] = ()
    """The class names, or empty if they are unknown."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows], self.names)

    def ranked(self) -> "Detections":
        """The surest first."""
        return self[np.argsort(-self.scores, kind="stable")]

    def moved(self, scale: Sequence[float] = (1, 1), shift: Sequence[float] = (0, 0)) -> "Detections":
        """In another image's pixels: scaled along x and y, then shifted."""
        return replace(self, boxes=self.boxes * [*scale, *scale] + [*shift, 0, 0])

    @staticmethod
    def joined(parts: Sequence["Detections"]) -> "Detections":
        """All of `parts`, in their order."""
        columns = zip(
            *((part.boxes, part.scores, part.classes) for part in (Detections(), *parts)), strict=True
        )
        boxes, scores, classes = (np.concatenate(column) for column in columns)
        return Detections(boxes, scores, classes, next((part.names for part in parts if part.names), ()))
