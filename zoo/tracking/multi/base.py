"""What every association method is: detections in, identities out, one frame at a time."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from zoo.datasets.mot.motchallenge import MAX_PER_FRAME
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image
from zoo.structures.detections import Detections
from zoo.structures.tracks import Tracks
from zoo.tracking.cuts import SceneCuts

Size = tuple[int, int]
"""An image's width and height."""
SMALLEST, LARGEST = 1e-2, 1e7
"""The pixels that a box's sides may measure; `LARGEST` also bounds its position."""


class Association(ABC):
    """Links detections over time. A subclass writes `step`, and extends `reset`.

    At a scene cut the subclass is reset, and the IDs that it gives from then on are moved past the used ones.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget everything; IDs start from 1 again."""
        self._time: float | None = None
        self._cuts, self._id_offset, self._highest_id = SceneCuts(), 0, 0

    def update(
        self, detections: Detections, time: float, image: Image | None = None, size: Size | None = None
    ) -> Tracks:
        """The tracks at `time`, in seconds. `size` tells where the image ends when there is no `image`.

        Detections that are not finite or have no area are passed over.
        """
        if not math.isfinite(time) or (self._time is not None and time < self._time):
            raise InputError(f"time {time} does not follow {self._time}; call reset() between videos")
        usable = _usable(detections)
        if image is not None and self._cuts(image):
            cuts, used = self._cuts, self._highest_id
            self.reset()
            self._cuts, self._id_offset, self._highest_id = cuts, used, used
        elapsed, self._time = (0.0 if self._time is None else time - self._time), time
        tracks = self.step(
            usable, elapsed, image, size if image is None else (image.shape[1], image.shape[0])
        )
        if self._id_offset:
            tracks = replace(tracks, ids=tracks.ids + self._id_offset)
        self._highest_id = int(np.max(tracks.ids, initial=self._highest_id))
        return tracks

    @abstractmethod
    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        """One frame of checked detections, `elapsed` seconds after the one before."""

    @property
    def idle(self) -> bool:
        """Whether no track is held, so that a caller may leave out frames without detections."""
        return False


def trackable(boxes: Array, scores: Array) -> NDArray[np.bool_]:
    """Which detections have a finite score, and a box between `SMALLEST` and `LARGEST`."""
    return (np.abs(boxes).max(axis=1) < LARGEST) & (boxes[:, 2:].min(axis=1) > SMALLEST) & np.isfinite(scores)


def _usable(detections: Detections) -> Detections:
    boxes, scores = np.asarray(detections.boxes, float), np.asarray(detections.scores, float)
    classes, count = np.asarray(detections.classes, np.int64), scores.size
    if not count and not boxes.size:
        return Detections()
    if classes.size == 0:
        classes = np.zeros(count, np.int64)
    if (boxes.shape, scores.shape, classes.shape) != ((count, 4), (count,), (count,)):
        raise InputError(
            f"detections need boxes (n, 4), scores (n,) and classes (n,), "
            f"not {boxes.shape}, {scores.shape} and {classes.shape}"
        )
    if count > MAX_PER_FRAME:
        raise InputError(f"{count:,} detections in a frame are over the limit of {MAX_PER_FRAME:,}")
    # A fixed order, so that neither IDs nor ties depend on the order of the input.
    order = np.lexsort((boxes[:, 1], boxes[:, 0], -scores))
    order = order[trackable(boxes, scores)[order]]
    return Detections(boxes[order], np.minimum(np.maximum(scores[order], 0), 1), classes[order])
