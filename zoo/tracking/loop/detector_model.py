"""How the detector sees this subject: how reliably, and how its boxes differ from the user's."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array, centres, from_centres, intersection, iou
from zoo.structures.detections import Detections
from zoo.tracking.loop.tuning import Tuning
from zoo.tracking.selection.windows import enclose

RATE, OFFSET_FRAMES = 0.05, 3
CONTAINED, CONFIDENT = 0.7, 0.4
MIN_UNION_IOU, MIN_SHARED = 0.65, 0.2
"""A subject has two parts if their union has this IoU with it. Parts share this much of the smaller."""


def _pairs(found: Detections) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """The overlapping detections of two different classes, and the box around each pair."""
    areas = found.boxes[:, 2:].prod(axis=1)
    shared = intersection(found.boxes[:, None], found.boxes[None]) / np.minimum(areas[:, None], areas)
    a, b = np.nonzero((shared > MIN_SHARED) & (found.classes[:, None] < found.classes))
    return a, b, enclose(found.boxes[a], found.boxes[b])


class DetectorModel:
    """`reliability` is the running mean of the root of the subject's score: 0 if it is never detected."""

    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning

    def start(self, found: Detections, box: Array) -> None:
        """`found` are the detections around the user's `box`."""
        self.reliability, self._frames, self._hits, self._offset = 0.0, 0, 0, np.zeros(4)
        self._parts: NDArray[np.int64] | None = None
        a, b, unions = _pairs(found)
        overlaps = iou(unions, box)
        if overlaps.max(initial=0) > max(MIN_UNION_IOU, iou(found.boxes, box).max(initial=0)):
            self._parts = found.classes[[a[overlaps.argmax()], b[overlaps.argmax()]]]
        self.learn(found, box)

    def aligned(self, found: Detections) -> Detections:
        """With the boxes that the user would have drawn around the same objects."""
        found = self._merged(found)
        size = found.boxes[:, 2:]
        centre = centres(found.boxes) + self._offset[:2] * size
        return replace(found, boxes=from_centres(centre, size * np.exp(self._offset[2:])))

    def match(self, aligned: Detections, box: Array) -> int | None:
        """The index of the detection that shows the object at `box`."""
        overlaps = iou(aligned.boxes, box)
        # A tracker's box that has taken in a shadow still contains its object's detection.
        contained = intersection(aligned.boxes, box) > CONTAINED * aligned.boxes[:, 2:].prod(axis=1)
        contained &= (aligned.scores > CONFIDENT) & (self._parts is None)
        matched = overlaps > np.where(contained, self.tuning.contained_iou, self.tuning.match_iou)
        return (
            int((matched * overlaps * aligned.scores**self.tuning.score_power).argmax())
            if matched.any()
            else None
        )

    def fuse(self, box: Array, detected: Array, score: float, boost: float = 1.0) -> Array:
        """A tracker's `box`, drawn toward the `detected` one."""
        weight = boost * np.sqrt(score) * self.reliability
        move, resize = (min(1, weight * gain) for gain in (self.tuning.centre_gain, self.tuning.size_gain))
        centre = centres(box) + move * (centres(detected) - centres(box))
        return from_centres(centre, box[2:] * (detected[2:] / box[2:]) ** resize)

    def evidence(self, found: Detections) -> dict[str, Array]:
        """What each score says for a box, and what its shortfall says against it."""
        roots = np.sqrt(found.scores)
        return {"detected": roots * self.reliability, "undetected": np.maximum(self.reliability - roots, 0)}

    def learn(self, found: Detections, box: Array) -> None:
        """The subject is at `box`, which the user or the tracker gave. `found` are not aligned."""
        best, found = self.match(self.aligned(found), box), self._merged(found)
        self._frames += 1
        root = 0 if best is None else np.sqrt(found.scores[best])
        self.reliability += max(RATE, 1 / self._frames) * (root - self.reliability)
        if best is None:
            return
        if self._frames <= OFFSET_FRAMES:
            self._hits += 1
            detected = found.boxes[best]
            limit = self.tuning.max_offset * np.array([0.5, 0.5, 1, 1])
            offset = [*(centres(box) - centres(detected)) / detected[2:], *np.log(box[2:] / detected[2:])]
            self._offset += (
                np.clip(self.tuning.offset_gain * np.array(offset), -limit, limit) - self._offset
            ) / self._hits

    def _merged(self, found: Detections) -> Detections:
        """For a subject of two parts, such as a rider and a bicycle, each such pair becomes one detection."""
        if self._parts is None:
            return found
        a, b, unions = _pairs(found)
        kept = (found.classes[a] == self._parts[0]) & (found.classes[b] == self._parts[1])
        a, b = a[kept], b[kept]
        pairs = Detections(unions[kept], np.sqrt(found.scores[a] * found.scores[b]), found.classes[a])
        return Detections.joined([pairs.ranked(), found[np.setdiff1d(np.arange(len(found)), [a, b])]])
