"""Long-term tracking precision, recall and F-score (Lukežič, Čehovin Zajc, Vojíř et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zoo.structures.boxes import Array, has_area, iou

REACQUIRED_IOU = 0.5
"""The IoU at which a returning subject counts as reacquired."""


@dataclass(frozen=True)
class LongTerm:
    """The scores of one sequence or of several. No box means that the tracker reports absence."""

    precision: float
    """The mean IoU over the frames with a box."""
    recall: float
    """The mean IoU over the frames with a subject."""
    absent: int
    false_positives: int
    """How many of the `absent` frames have a box."""
    delays: tuple[int, ...]
    """For each return of the subject, the frames until it was reacquired or left again."""
    reacquired: int

    @classmethod
    def of(cls, labels: Array, results: Array) -> Self:
        """From `(frames, 4)` boxes. Scoring starts at the first label, which is the initial box."""
        first = has_area(labels).argmax()
        labels, results = labels[first:], np.vstack([labels[first], results[first + 1 :]])
        visible, predicted = has_area(labels), has_area(results)
        overlaps = np.where(visible & predicted, iou(labels, results), 0)
        # The runs of frames alternate between visible and absent, and the first is visible.
        returns = np.split(overlaps >= REACQUIRED_IOU, np.flatnonzero(np.diff(visible)) + 1)[2::2]
        return cls(
            float(overlaps[predicted].mean()),
            float(overlaps[visible].mean()),
            int((~visible).sum()),
            int((predicted & ~visible).sum()),
            tuple(int(run.argmax()) if run.any() else len(run) for run in returns),
            sum(bool(run.any()) for run in returns),
        )

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """Precision and recall are means over sequences. Absences, which few have, are pooled."""
        return cls(
            float(np.mean([part.precision for part in parts])),
            float(np.mean([part.recall for part in parts])),
            sum(part.absent for part in parts),
            sum(part.false_positives for part in parts),
            tuple(delay for part in parts for delay in part.delays),
            sum(part.reacquired for part in parts),
        )

    def scores(self) -> dict[str, Any]:
        """As JSON values. A score of absences is None where there is none."""
        return {
            "tracking_precision": self.precision,
            "tracking_recall": self.recall,
            "f_score": 2 * self.precision * self.recall / (self.precision + self.recall),
            "false_presence": self.false_positives / self.absent if self.absent else None,
            "frames_to_reacquire": float(np.mean(self.delays)) if self.delays else None,
            "reacquired": self.reacquired,
            "returns": len(self.delays),
        }
