"""Scores of a tracker that may say that its subject is gone (Lukežič, Čehovin Zajc, Vojíř et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zoo.structures.boxes import Array, has_area, iou

BACK_ON = 0.5
"""The IoU at which a subject that has come back counts as found."""


@dataclass(frozen=True)
class LongTerm:
    """The scores of one sequence or of several. A frame with no box is the tracker's word for "absent"."""

    precision: float
    """The mean IoU over the frames with a box."""
    recall: float
    """The mean IoU over the frames with a subject."""
    absent: int
    claimed: int
    """How many of the `absent` frames have a box."""
    waits: tuple[int, ...]
    """For each return of the subject, the frames until it was found. If it never was, until it left again."""
    found: int

    @classmethod
    def of(cls, labels: Array, results: Array) -> Self:
        """From `(frames, 4)` boxes. Frames before the first label do not count, and that one is given."""
        first = has_area(labels).argmax()
        labels, results = labels[first:], np.vstack([labels[first], results[first + 1 :]])
        visible, answered = has_area(labels), has_area(results)
        overlaps = np.where(visible & answered, iou(labels, results), 0)
        # The runs of frames are visible and absent in turn, and the first is visible.
        returns = np.split(overlaps >= BACK_ON, np.flatnonzero(np.diff(visible)) + 1)[2::2]
        return cls(
            float(overlaps[answered].mean()),
            float(overlaps[visible].mean()),
            int((~visible).sum()),
            int((answered & ~visible).sum()),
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
            sum(part.claimed for part in parts),
            tuple(wait for part in parts for wait in part.waits),
            sum(part.found for part in parts),
        )

    def scores(self) -> dict[str, Any]:
        """As JSON values. A score of absences is None where there is none."""
        return {
            "tracking_precision": self.precision,
            "tracking_recall": self.recall,
            "f_score": 2 * self.precision * self.recall / (self.precision + self.recall),
            "false_presence": self.claimed / self.absent if self.absent else None,
            "frames_to_reacquire": float(np.mean(self.waits)) if self.waits else None,
            "reacquired": self.found,
            "returns": len(self.waits),
        }
