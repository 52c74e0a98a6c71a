"""Detections that could be taken for the subject, by their colours."""

from collections.abc import Callable

import numpy as np

from zoo.structures.boxes import Array, Image, iou
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.loop.embedding import ColourEmbedder, log_distance

SAME_OBJECT, MAX_RESIZE = 0.5, 1.7
"""The IoU from which two boxes are one object, and the largest ratio of one object's longer sides."""
RESEMBLANCE, COLOUR_MARGIN = -1.2, 0.5
"""Log colour distances: under which a box resembles the subject, and by which a distractor is worse."""


class LookAlikes:
    """Finds what has the colours of the subject at `box` in `image`, among the boxes from `detect`."""

    def __init__(self, detect: Callable[[Frame], Detections], image: Image, box: Array) -> None:
        self._detect, self._embed = detect, ColourEmbedder()
        self._original = self._embed(image, box[None])

    def resembles(self, image: Image, boxes: Array) -> np.ndarray:
        """Whether each box has the subject's colours."""
        return self._distances(image, boxes) < RESEMBLANCE

    def find(self, frame: Frame) -> Array:
        """The detections that have the subject's colours."""
        found = self._detect(frame).boxes
        return found[self.resembles(frame.image, found)] if len(found) else found

    def around(self, frame: Frame, box: Array) -> tuple[Array, Array]:
        """The detection of `box`, or else itself; and the others that resemble the subject about as much."""
        found = self._detect(frame).boxes
        overlaps = iou(found, box)
        own = found[overlaps.argmax()] if overlaps.max(initial=0) >= SAME_OBJECT else box
        others = found[(iou(found, own) < SAME_OBJECT) & has_size_of(found, own)]
        distance, *distances = self._distances(frame.image, np.vstack([own, others]))
        return own, others[np.less(distances, max(distance + COLOUR_MARGIN, RESEMBLANCE))]

    def _distances(self, image: Image, boxes: Array) -> Array:
        return np.asarray(log_distance(self._original, self._embed(image, boxes))[0])


def has_size_of(boxes: Array, box: Array) -> np.ndarray:
    """Whether `boxes` could show the object at `box`, by their longer sides."""
    return np.asarray(np.abs(np.log(boxes[..., 2:].max(axis=-1) / box[2:].max())) < np.log(MAX_RESIZE))
