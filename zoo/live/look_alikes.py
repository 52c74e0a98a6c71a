"""Objects near the subject that could be taken for it, and whether the follower has passed to one of them."""

import math
from collections.abc import Callable

import numpy as np

from zoo.structures.boxes import Array, Image, centres, iou, mean_sides
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.loop.embedding import ColourEmbedder, log_distance

SAME_OBJECT, COLOUR_MARGIN = 0.5, 0.5
"""The IoU from which two boxes are one object, and the log colour distance by which a distractor is worse."""
FORESHORTENING = 2.0
"""The weight of a vertical offset in the image, which stands for a longer one on the ground."""
NEAR, SWAP_MARGIN = 3.0, 0.5
"""In the subject's sizes: the radius that is watched, and the margin by which a swap must fit better."""
PERIOD, IDLE_PERIOD, MEMORY = 0.25, 0.75, 2.5
"""Seconds between detector runs with and without a look-alike near, and for which one is remembered."""


class LookAlikes:
    """Finds what has the colours of the subject at `box` in `image`, among the boxes from `detect`."""

    def __init__(self, detect: Callable[[Frame], Detections], image: Image, box: Array) -> None:
        self._detect, self._embed, self._checked = detect, ColourEmbedder(), -math.inf
        self._original = self._embed(image, box[None])
        self.forget()

    def forget(self) -> None:
        """The follower's box is now another object's, so earlier offsets from it say nothing."""
        self._seen, self._offset, self._speed = -math.inf, np.zeros(2), 0.0

    def find(self, frame: Frame, box: Array) -> Array:
        """The boxes of other objects that resemble the subject about as much as `box` does."""
        found = self._detect(frame).boxes
        others = found[iou(found, box) < SAME_OBJECT]
        if not len(others):
            return others
        embeddings = self._embed(frame.image, np.vstack([box, others]))
        distances = log_distance(self._original, embeddings)[0]
        return np.asarray(others[distances[1:] < distances[0] + COLOUR_MARGIN])

    def has_swapped(self, frame: Frame, box: Array) -> bool:
        """Whether the nearest look-alike and `box` have changed places, which negates its offset.

        One that passes in front stays lower in the image, and one that crosses goes on to the other side.
        """
        since = frame.time - self._seen
        if frame.time - self._checked < (PERIOD if since < MEMORY else IDLE_PERIOD):
            return False
        self._checked = frame.time
        offsets = (_feet(self.find(frame, box)) - _feet(box)) * (1, FORESHORTENING) / mean_sides(box)
        offset = min(offsets, key=np.linalg.norm, default=None)
        # While the box covers both, the offset is about zero, and would erase the side that it came from.
        if offset is None or not SWAP_MARGIN < np.linalg.norm(offset) <= NEAR:
            return False
        last, speed = self._offset, self._speed
        self._seen, self._offset, self._speed = frame.time, offset, 0.0
        if since >= MEMORY:
            return False
        self._speed, predicted = (offset[0] - last[0]) / since, last + np.array([speed * since, 0])
        return bool(np.linalg.norm(offset + predicted) + SWAP_MARGIN < np.linalg.norm(offset - predicted))


def _feet(boxes: Array) -> Array:
    return np.asarray(centres(boxes) + boxes[..., 2:] * (0, 0.5))
