"""Detection while nothing is followed: objects for the user to click on, and the start gesture."""

import math
from typing import Any

from zoo.detection import Detector
from zoo.detection.base import BaseDetector
from zoo.detection.poses import PoseModel
from zoo.live.gesture import RaisedHandDetector
from zoo.structures.boxes import Array
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame

PERIOD, MIN_SCORE, MAX_DETECTIONS = 0.2, 0.3, 50
"""Seconds between detector runs, the minimum score, and the maximum number of detections."""


class IdleDetector:
    """Runs a detector at a reduced rate and, if a pose model is given, detects the start gesture."""

    def __init__(self, detector: Detector, poses: PoseModel | None = None) -> None:
        self._detect = detector.detect_crop if isinstance(detector, BaseDetector) else detector
        self._names, self._poses, self._hand = detector.names, poses, RaisedHandDetector()
        self._time, self._found, self.detects_gestures = -math.inf, Detections(), poses is not None

    def detections(self, frame: Frame) -> Detections:
        """This frame's detections, or cached ones from less than `PERIOD` seconds before."""
        if not 0 <= frame.time - self._time < PERIOD:
            found = self._detect(frame.image)
            self._time, self._found = frame.time, found[found.scores > MIN_SCORE].ranked()[:MAX_DETECTIONS]
        return self._found

    def to_json(self, found: Detections) -> list[dict[str, Any]]:
        """The detections as JSON values."""
        return [
            {"box": box.round(2).tolist(), "score": round(float(score), 3), "name": self._names[kind]}
            for box, score, kind in zip(found.boxes, found.scores, found.classes, strict=True)
        ]

    def gesture(self, frame: Frame) -> Array | None:
        """The box of the person whose gesture ends in this frame."""
        return self._hand.update(frame.time, self._poses(frame.image)) if self._poses else None
