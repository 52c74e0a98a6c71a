"""Labels of people and vehicles in training footage, from two COCO detectors. These are a model's labels."""

from dataclasses import replace

import numpy as np

import zoo
from zoo.datamodules.aerial.sources import NAMES
from zoo.datamodules.detect.images import LabelledImage
from zoo.datasets.detection.clip import box_rows
from zoo.detection.base import on_crops
from zoo.detection.cells import suppress
from zoo.detection.resizing import fit
from zoo.structures.boxes import Image, iou
from zoo.structures.detections import Detections

CLASSES = {"person": "person", "car": "vehicle", "bus": "vehicle", "truck": "vehicle"}
SIDES = (416, 832, 1664)
"""The longer sides at which the small detector sees an image."""
CERTAIN, POSSIBLE, SAME_IOU = 0.85, 0.5, 0.4
"""DETR's scores for a label and for a region to ignore, and the IoU at which two boxes are one object."""
SMALL_POSSIBLE, SMALL_SUPPORT = 0.25, 0.1
"""The small detector's scores for a region to ignore, and for supporting a label."""


class Teachers:
    """DETR proposes, and YOLOX must find the same object in the next frame. What is in doubt is ignored."""

    def __init__(self, yolox: str) -> None:
        self._large = zoo.detector("detr", threshold=POSSIBLE, classes=list(CLASSES))
        self._small = on_crops(zoo.detector(yolox, threshold=SMALL_SUPPORT, classes=list(CLASSES)))

    def label(self, image: Image, following: Image) -> LabelledImage:
        """`image` with the objects on which both agree."""
        proposed, support = suppress(_renamed(self._large(image)), 0.6, 1000), self._at_all_sides(following)
        agree = iou(proposed.boxes[:, None], support.boxes[None]) > SAME_IOU
        agree &= proposed.classes[:, None] == support.classes[None]
        kept = proposed[certain := (proposed.scores >= CERTAIN) & agree.any(axis=1)]
        doubtful = np.concatenate([proposed.boxes[~certain], support.boxes[support.scores >= SMALL_POSSIBLE]])
        doubtful = doubtful[~(iou(doubtful[:, None], kept.boxes[None]) > SAME_IOU).any(axis=1)]
        return LabelledImage(image, kept.boxes, kept.classes, box_rows(1, doubtful))

    def background(self, image: Image) -> LabelledImage:
        """`image` with no objects, and anything that may be one ignored."""
        found = self._at_all_sides(image)
        doubtful = found.boxes[found.scores >= SMALL_POSSIBLE]
        return LabelledImage(image, doubtful[:0], found.classes[:0], box_rows(1, doubtful))

    def _at_all_sides(self, image: Image) -> Detections:
        views = (fit(image, side, side, enlarge=True) for side in SIDES if side <= 2 * max(image.shape))
        return Detections.joined([_renamed(self._small(view)).moved(scale) for view, scale in views])


def _renamed(found: Detections) -> Detections:
    classes = [NAMES.index(CLASSES[found.names[index]]) for index in found.classes]
    return replace(found, classes=np.array(classes, np.int64), names=NAMES)
