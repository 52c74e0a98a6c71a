"""What is looked for while nothing is followed: objects to click on, and a raised hand."""

import math
from typing import Any

from zoo.detection import Detector
from zoo.detection.pipeline import Pipeline
from zoo.detection.poses import PoseModel
from zoo.live.gesture import RaisedHand
from zoo.structures.boxes import Array
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame

PERIOD, SURE, MOST = 0.2, 0.3, 50
"""Seconds between detections, their least score, and how many are offered."""


class IdleDetector:
    """Without `poses` it sees no gestures."""

    def __init__(self, detector: Detector, poses: PoseModel | None = None) -> None:
        self._detect = detector.detect_crop if isinstance(detector, Pipeline) else detector
        self._names, self._poses, self._hand = detector.names, poses, RaisedHand()
        self._time, self._found, self.sees_gestures = -math.inf, Detections(), poses is not None

    def detections(self, frame: Frame) -> Detections:
        """Those of this frame, or of one just before it."""
        if not 0 <= frame.time - self._time < PERIOD:
            found = self._detect(frame.image)
            self._time, self._found = frame.time, found[found.scores > SURE].ranked()[:MOST]
        return self._found

    def described(self, found: Detections) -> list[dict[str, Any]]:
        """As JSON values."""
        return [
            {"box": box.round(2).tolist(), "score": round(float(score), 3), "name": self._names[kind]}
            for box, score, kind in zip(found.boxes, found.scores, found.classes, strict=True)
        ]

    def gesture(self, frame: Frame) -> Array | None:
        """The box of the person whose gesture ends in this frame."""
        return self._hand.update(frame.time, self._poses(frame.image)) if self._poses else None
