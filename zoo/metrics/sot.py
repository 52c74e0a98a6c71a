"""Single-object scores, as OTB's toolkit and its descendants compute them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array, centres, has_area, iou

OVERLAPS = np.arange(101) / 100
"""Success is IoU above each of these. AUC takes every fifth, and the paper's AP (equation 30) all but 1."""
DISTANCES = np.arange(51)
PRECISION_PIXELS = 20
FAILURE_OVERLAP = 0.3


@dataclass(frozen=True)
class Comparison:
    """Each frame's IoU and centre distance, and whether it counts."""

    overlaps: Array
    distances: Array
    counted: NDArray[np.bool_]


def compare(labels: Array, results: Array, visible_only: bool = False) -> Comparison:
    """Compare `(frames, 4)` boxes. The frame that the tracker started from is set to its label.

    The benchmark protocol repeats the last box for an invalid one, and counts a label with a NaN or a value
    up to 0 as a miss for success but a hit for precision. `visible_only` leaves out the frames without a
    label, and counts an invalid box as a miss.
    """
    visible, results = has_area(labels), results.copy()
    first = visible.argmax()
    results[first] = labels[first]
    valid = has_area(results)
    if visible_only:
        results[~valid] = np.nan
    else:
        results = results[np.maximum.accumulate(np.where(valid, np.arange(len(valid)), 0))]
        visible &= (labels > 0).all(axis=1)
    distances = np.nan_to_num(np.linalg.norm(centres(results) - centres(labels), axis=1), nan=np.inf)
    counted = visible if visible_only else np.ones_like(visible)
    return Comparison(np.where(visible, iou(labels, results), 0), np.where(visible, distances, 0), counted)


@dataclass(frozen=True)
class SotCurves:
    """The mean, over `sequences` sequences, of each one's curves and rates."""

    success: Array
    precision: Array
    mean_overlap: float
    failure_rate: float
    frames: int
    sequences: int = 1

    @classmethod
    def of(cls, comparison: Comparison, subset: NDArray[np.bool_] | bool = True) -> Self | None:
        """One sequence's curves on a `subset` of its frames; None if no frame counts."""
        chosen = comparison.counted & subset
        if not chosen.any():
            return None
        overlaps, distances = comparison.overlaps[chosen], comparison.distances[chosen]
        return cls(
            (overlaps[:, None] > OVERLAPS).mean(axis=0),
            (distances[:, None] <= DISTANCES).mean(axis=0),
            float(overlaps.mean()),
            float((overlaps < FAILURE_OVERLAP).mean()),
            len(overlaps),
        )

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """Single sequences' curves together. A short sequence weighs as much as a long one."""
        return cls(
            np.mean([part.success for part in parts], axis=0),
            np.mean([part.precision for part in parts], axis=0),
            float(np.mean([part.mean_overlap for part in parts])),
            float(np.mean([part.failure_rate for part in parts])),
            sum(part.frames for part in parts),
            len(parts),
        )

    def scores(self) -> dict[str, float]:
        """The five scores, as fractions, and the number of frames."""
        return {
            "auc": float(self.success[::5].mean()),
            "precision": float(self.precision[PRECISION_PIXELS]),
            "ap": float(self.success[:-1].mean()),
            "mean_overlap": self.mean_overlap,
            "failure_rate": self.failure_rate,
            "frames": self.frames,
        }
