"""COCO's average precision, through torchmetrics."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torchmetrics.detection import MeanAveragePrecision

from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Integers, Rows

MAX_DETECTIONS = 1000
"""COCO's `maxDets`, per image and class. Its default of 100 is too few for a swarm."""
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class DetectionScores:
    """Fractions, NaN where there is no object. `ap` is the mean over IoU 0.5, 0.55, …, 0.95."""

    ap: float
    ap50: float
    ap75: float
    recall50: float
    curve: Array
    """The precision at IoU 0.5, at each of `RECALLS`."""
    classes: dict[str, "DetectionScores"] = field(default_factory=dict)


class AveragePrecision:
    """Accumulates images. Classes are indices into `names`; the total is the mean over them."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self._metric = MeanAveragePrecision(
            "xywh",
            # Its own thresholds are float32, and so miss a recall or an IoU that equals a threshold.
            iou_thresholds=np.linspace(0.5, 0.95, 10).tolist(),
            rec_thresholds=RECALLS.tolist(),
            sync_on_compute=False,
            max_detection_thresholds=[1, 100, MAX_DETECTIONS],
            extended_summary=True,
            backend="faster_coco_eval",
        )
        self._metric.warn_on_many_detections = False
        self._empty = True

    def add_frames(self, found: Rows, objects: Rows, ignored: Rows) -> None:
        """Add every frame of a sequence."""
        for frame in np.union1d(found.frames, objects.frames).tolist():
            here, truth = found.at(frame), objects.at(frame)
            self.add(here.boxes, here.scores, here.classes, truth.boxes, truth.classes, ignored.at(frame))

    def add(
        self,
        boxes: Array,
        scores: Array,
        classes: Integers,
        truth: Array,
        truth_classes: Integers,
        ignored: Rows,
    ) -> None:
        """Add one image. An unmatched box in an `ignored` region is not penalised (COCO's `iscrowd`)."""
        present = np.unique(classes)
        region, class_index = np.nonzero(
            (ignored.classes[:, None] == present) | (ignored.classes[:, None] == UNKNOWN)
        )
        self._empty &= not len(truth)
        found = {"boxes": boxes, "scores": scores, "labels": classes}
        targets = {
            "boxes": np.concatenate([truth, ignored.boxes[region]]),
            "labels": np.concatenate([truth_classes, present[class_index]]),
            "iscrowd": np.repeat([0, 1], [len(truth), len(region)]),
        }
        self._metric.update(
            *([{key: torch.tensor(v) for key, v in side.items()}] for side in (found, targets))
        )

    def compute(self) -> DetectionScores:
        """The scores of all images so far."""
        if self._empty:
            return _scores(np.zeros(0), np.zeros(0), {})
        result = self._metric.compute()
        present = result["classes"].reshape(-1).tolist()
        # Indexed by IoU, recall, class, size range and detection limit. A class without objects has -1.
        precision, recall = (result[key][..., 0, -1].numpy() for key in ("precision", "recall"))
        labelled = [index for index in range(len(present)) if recall[0, index] >= 0]
        classes = {self.names[present[i]]: _scores(precision[..., [i]], recall[:, [i]], {}) for i in labelled}
        return _scores(precision[..., labelled], recall[:, labelled], classes)


def _scores(precision: Array, recall: Array, classes: dict[str, DetectionScores]) -> DetectionScores:
    if not recall.size:
        return DetectionScores(np.nan, np.nan, np.nan, np.nan, np.full(len(RECALLS), np.nan))
    ap, ap50, ap75, found = (
        float(part.mean()) for part in (precision, precision[0], precision[5], recall[0])
    )
    return DetectionScores(ap, ap50, ap75, found, precision[0].mean(axis=1), classes)
