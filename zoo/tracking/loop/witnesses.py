"""Everything that the default loop knows of its subject, and what that says about a box."""

from dataclasses import dataclass

import numpy as np

from zoo.structures.boxes import Array, Image, iou
from zoo.structures.detections import Detections
from zoo.tracking.loop.course import Course
from zoo.tracking.loop.framing import SAME, Framing
from zoo.tracking.loop.identity import Identity
from zoo.tracking.loop.judge import Judge

LEADS = 3
"""The most boxes of one search that the embedder looks at."""
MOST_RESIZE = 3
CERTAIN = 5
"""Looks give no higher log odds than this: a twin would have them too."""


@dataclass(frozen=True)
class Verdicts:
    """For each of `boxes`: its look, the log odds by that alone, and the log odds by all evidence."""

    boxes: Array
    looks: np.ndarray
    identity: Array
    logits: Array


@dataclass
class Witnesses:
    """The subject's looks, its course and the detector's view of it, and the `judge` who weighs them."""

    identity: Identity
    course: Course
    framing: Framing
    judge: Judge

    def hear(self, image: Image, boxes: Array, scores: Array, **more: float) -> Verdicts:
        """`scores` are the detector's, or 0. `more` is further evidence for the judge."""
        looks = self.identity.looks(image, boxes)
        identity = self.identity(looks)
        return Verdicts(boxes, looks, identity, self._weigh(boxes, identity, scores, **more))

    def leads(self, image: Image, found: Detections, similar: Array, taken: Array | None) -> Verdicts | None:
        """The few detections and `similar` boxes, but for the `taken` one, that are likeliest by colour."""
        boxes = np.vstack([self.framing.boxes(found), similar])
        scores = np.concatenate([found.scores, np.zeros(len(similar))])
        usable = np.abs(np.log(boxes[:, 2:] / self.course.size)).max(axis=1) < np.log(MOST_RESIZE)
        if taken is not None:
            usable &= iou(boxes, taken) < SAME
        if not usable.any():
            return None
        boxes, scores = boxes[usable], scores[usable]
        chosen: list[int] = []
        for index in np.argsort(-self._weigh(boxes, self.identity.by_colour(image, boxes), scores)):
            if len(chosen) < LEADS and not (iou(boxes[chosen], boxes[index]) > SAME).any():
                chosen.append(index)
        return self.hear(image, boxes[chosen], scores[chosen])

    def _weigh(self, boxes: Array, identity: Array, scores: Array, **more: float) -> Array:
        evidence = self.framing.support(scores) | self.course.surprise(boxes)
        return self.judge(identity=np.minimum(identity, CERTAIN), **evidence, **more)
