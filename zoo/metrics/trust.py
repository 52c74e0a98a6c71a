"""Whether a follower's `tracking` state and its confidence can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array, has_area, iou

WRONG_IOU = 0.1
"""A box with a lower IoU with the label is on something else."""
BINS = 10


@dataclass(frozen=True)
class Trust:
    """Counts over the frames that say `tracking`. The first three are by bin of confidence."""

    frames: Array
    right: Array
    confidence: Array
    """The sum of the confidences; NaN if the results hold none."""
    absent: int
    followed_absent: int
    """How many of the `absent` frames say `tracking`."""

    @classmethod
    def of(
        cls, labels: Array, results: Array, tracking: NDArray[np.bool_], confidences: Array | None
    ) -> Self:
        """From `(frames, 4)` boxes. Frames up to the first label, which is the initial box, do not count."""
        visible = has_area(labels)
        counted = np.arange(len(labels)) > visible.argmax()
        chosen = tracking & counted
        values = np.full(chosen.sum(), np.nan) if confidences is None else confidences[chosen]
        bins = np.minimum(np.nan_to_num(values) * BINS, BINS - 1).astype(int)
        right = iou(labels[chosen], results[chosen]) >= WRONG_IOU
        frames, hits, total = (
            np.bincount(bins, weights, BINS).astype(float) for weights in (None, right, values)
        )
        return cls(frames, hits, total, int((counted & ~visible).sum()), int((chosen & ~visible).sum()))

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        """All frames pooled."""
        return cls(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))  # type: ignore[arg-type]

    def scores(self) -> dict[str, float | None]:
        """As JSON values. A score is None without the frames, or the confidences, that it needs."""
        frames, gap = self.frames.sum(), np.abs(self.right - self.confidence).sum()
        return {
            "wrong_subject_rate": float(1 - self.right.sum() / frames) if frames else None,
            "followed_while_absent": self.followed_absent / self.absent if self.absent else None,
            "calibration_error": float(gap / frames) if frames and np.isfinite(gap) else None,
        }
