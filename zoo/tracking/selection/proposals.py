"""Boxes that may be the object, each with the method that proposed it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from zoo.structures.boxes import Array, intersection, iou

DUPLICATE = 0.85
"""The IoU above which two proposals are one candidate."""
CONFIDENT_RIDER = 0.6
"""The score above which a rider's person or mount is no candidate alone."""


class Method(IntEnum):
    """Where a proposal comes from. Those up to `RIDER` are a detector's."""

    DETECTION = 0
    RIDER = 1
    CONTRAST = 2
    GEODESIC = 3
    SIMILARITY = 4
    GRABCUT = 5


@dataclass(frozen=True)
class Proposals:
    """`Proposals()` is empty."""

    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """`(n, 4)`, in the image's pixels."""
    scores: Array = field(default_factory=lambda: np.zeros(0))
    """`(n,)` from 0 to 1: a detector's score, or how well a segment's outline follows edges."""
    methods: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """`(n,)` values of `Method`."""

    def __getitem__(self, rows: np.ndarray) -> "Proposals":
        return Proposals(self.boxes[rows], self.scores[rows], self.methods[rows])

    @property
    def detected(self) -> np.ndarray:
        """Which come from a detector."""
        return self.methods <= Method.RIDER

    @staticmethod
    def joined(parts: Sequence["Proposals"]) -> "Proposals":
        """All of `parts`, in their order."""
        columns = zip(*((one.boxes, one.scores, one.methods) for one in (Proposals(), *parts)), strict=True)
        return Proposals(*(np.concatenate(column) for column in columns))

    def candidates(self) -> Array:
        """The distinct boxes, by non-maximum suppression in which detections come first."""
        boxes = self.boxes[np.lexsort((-self.scores, ~self.detected))]
        same, kept = iou(boxes[:, None], boxes[None]) > DUPLICATE, np.ones(len(boxes), bool)
        for index in range(len(boxes)):
            if kept[index]:
                kept[index + 1 :] &= ~same[index, index + 1 :]
        return boxes[kept & ~self._parts_of_riders(boxes)]

    def _parts_of_riders(self, boxes: Array) -> np.ndarray:
        """A rule, since the data has too few riders to teach the ranking that they are followed whole."""
        riders = self.boxes[(self.methods == Method.RIDER) & (self.scores > CONFIDENT_RIDER)]
        inside = intersection(boxes[:, None], riders[None]) > 0.8 * boxes[:, 2:].prod(axis=1)[:, None]
        return inside.any(axis=1) & (iou(boxes[:, None], riders[None]).max(axis=1, initial=0) < 0.7)
