"""The base class of association methods, which link detections into tracks one frame at a time."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from zoo.datasets.mot.motchallenge import MAX_PER_FRAME
from zoo.errors import InputError
from zoo.ops.matching import UNMATCHED, assign, compiled, overlapping
from zoo.structures.boxes import Array, Image
from zoo.structures.checks import check_image, check_numbers
from zoo.structures.detections import Detections
from zoo.structures.rows import Integers
from zoo.structures.tracks import NO_DETECTION, Tracks
from zoo.tracking.cuts import SceneCuts

Size = tuple[int, int]
"""An image's width and height."""
SMALLEST, LARGEST = 1e-2, 1e7
"""The limits of a box's sides, in pixels; `LARGEST` also bounds its position."""


class Association(ABC):
    """Links detections over time. A subclass implements `step`, and extends `reset`.

    At a scene cut the subclass is reset, and its IDs are offset from then on, so that none is reused.
    """

    threshold: float | None = None
    """If set, the detection score that starts a track. `step` gets scores in which it is `birth_score`."""
    _names: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget everything; IDs start from 1 again."""
        self._time: float | None = None
        self._cuts, self._id_offset, self._highest_id = SceneCuts(), 0, 0
        self._names = ()

    def update(
        self, detections: Detections, time: float, image: Image | None = None, size: Size | None = None
    ) -> Tracks:
        """The tracks at `time`, in seconds. `size` tells where the image ends when there is no `image`.

        Detections that are not finite or have no area are ignored.
        """
        if not math.isfinite(time) or (self._time is not None and time < self._time):
            raise InputError(f"time {time} does not follow {self._time}; call reset() between videos")
        usable, rows = _usable(detections)
        names = self._names
        if detections.names and detections.names != names:
            # A frame may name only its own classes, and a predicted track still needs its name.
            names = tuple(new or old for new, old in zip_longest(detections.names, names, fillvalue=""))
        if image is not None and self._cuts(check_image(image)):
            cuts, used = self._cuts, self._highest_id
            self.reset()
            self._cuts, self._id_offset, self._highest_id = cuts, used, used
        elapsed, self._time = (0.0 if self._time is None else time - self._time), time
        tracks = self._rescaled_step(
            usable, elapsed, image, size if image is None else (image.shape[1], image.shape[0])
        )
        ids = tracks.ids + self._id_offset if self._id_offset else tracks.ids
        self._highest_id, self._names = int(np.maximum.reduce(ids, initial=self._highest_id)), names
        indices = _detection_indices(tracks, usable, rows)
        return Tracks(
            ids, tracks.boxes, tracks.scores, tracks.classes, tracks.seen, indices, tracks.names or names
        )

    def _rescaled_step(
        self, found: Detections, elapsed: float, image: Image | None, size: Size | None
    ) -> Tracks:
        """A monotonic map of the scores moves all of a method's thresholds. Tracks report the given ones."""
        if self.threshold is None:
            return self.step(found, elapsed, image, size)
        given, assumed = (0, self.threshold, 1), (0, min(max(self.birth_score, 0.01), 0.99), 1)
        tracks = self.step(
            replace(found, scores=np.interp(found.scores, given, assumed)), elapsed, image, size
        )
        scores, rows = np.interp(tracks.scores, assumed, given), tracks.detection_indices
        scores[rows != NO_DETECTION] = found.scores[rows[rows != NO_DETECTION]]
        return replace(tracks, scores=scores)

    @abstractmethod
    def step(self, detections: Detections, elapsed: float, image: Image | None, size: Size | None) -> Tracks:
        """One frame of checked detections, `elapsed` seconds after the previous one.

        The result's `detection_indices` count within these `detections`. If they are left out, each `seen`
        track gets the detection that overlaps it best.
        """

    @property
    def birth_score(self) -> float:
        """The score from which `step` starts tracks."""
        return 0.5

    @property
    def idle(self) -> bool:
        """Whether there are no tracks, so that a caller may skip frames without detections."""
        return False


def trackable(boxes: Array, scores: Array) -> NDArray[np.bool_]:
    """Which detections have a finite score, and a box between `SMALLEST` and `LARGEST`."""
    return _trackable(np.ascontiguousarray(boxes, float), np.ascontiguousarray(scores, float))


@compiled
def _trackable(boxes: Array, scores: Array) -> NDArray[np.bool_]:
    """Compiled, since on a few boxes NumPy's reductions cost a twentieth of a whole update."""
    kept = np.empty(len(scores), np.bool_)
    for i in range(len(scores)):
        bounded = abs(boxes[i, 0]) < LARGEST and abs(boxes[i, 1]) < LARGEST and math.isfinite(scores[i])
        kept[i] = bounded and SMALLEST < boxes[i, 2] < LARGEST and SMALLEST < boxes[i, 3] < LARGEST
    return kept


def _detection_indices(tracks: Tracks, usable: Detections, rows: Integers) -> Integers:
    """Each track's row in the caller's detections, where `usable` holds those `rows` of them."""
    indices = tracks.detection_indices
    if not len(rows):
        return np.full(len(indices), NO_DETECTION)
    missing = indices == NO_DETECTION
    if not (count := np.count_nonzero(missing)):
        return rows[indices]
    if count == len(indices) and len(seen := np.flatnonzero(tracks.seen)):
        left, right, ious = overlapping(np.asarray(tracks.boxes, float)[seen], usable.boxes)
        pairs = assign(left, right, ious, len(seen), len(usable))
        indices = np.array(indices)
        indices[seen[pairs != UNMATCHED]] = right[pairs[pairs != UNMATCHED]]
        missing = indices == NO_DETECTION
    return np.where(missing, NO_DETECTION, rows[indices])


def _usable(detections: Detections) -> tuple[Detections, Integers]:
    """The trackable detections by descending score, and their rows in `detections`."""
    if not isinstance(detections, Detections):
        raise InputError(
            f"detections must be a zoo.Detections, not {type(detections).__name__}; "
            "convert them with Detections.from_xyxy, from_supervision and from_ultralytics"
        )
    boxes, scores = check_numbers("boxes", detections.boxes), check_numbers("scores", detections.scores)
    classes, count = np.asarray(detections.classes, np.int64), scores.size
    if not count and not boxes.size:
        return Detections(names=detections.names), np.zeros(0, np.int64)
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
    scores = np.minimum(np.maximum(scores[order], 0), 1)
    return Detections(boxes[order], scores, classes[order], detections.names), order
