"""Detection while nothing is followed: objects for the user to click on, and the start gesture."""

import math
from typing import Any

import numpy as np

from zoo.detection import Detector
from zoo.detection.base import on_crops
from zoo.detection.poses import PoseModel, TopDownPoseModel
from zoo.errors import InputError
from zoo.live.gesture import RaisedHandDetector
from zoo.structures.boxes import Array
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame

PERIOD, MIN_SCORE, MAX_DETECTIONS = 0.2, 0.3, 50
"""Seconds between detector runs, the minimum score, and the maximum number of detections."""
PERSON_NAMES = ("person", "people", "pedestrian")
"""The class names that COCO and VisDrone give to people."""


class IdleDetector:
    """Runs a detector at a reduced rate and, if a pose model is given, detects the start gesture."""

    def __init__(self, detector: Detector, poses: PoseModel | TopDownPoseModel | None = None) -> None:
        self._people = [index for index, name in enumerate(detector.names) if name.lower() in PERSON_NAMES]
        if isinstance(poses, TopDownPoseModel) and not self._people:
            raise InputError(
                "this pose model needs a detector with a person class, such as detector=yolox_nano"
            )
        self._detect = on_crops(detector)
        self._names, self._poses, self._hand = detector.names, poses, RaisedHandDetector()
        self._found, self.detects_gestures = Detections(), poses is not None
        self._latest: tuple[Frame, Detections] | None = None
        self.time = -math.inf
        """The time of the frame in which the detector last ran."""

    def detections(self, frame: Frame) -> Detections:
        """This frame's detections, or cached ones from less than `PERIOD` seconds before."""
        if not 0 <= frame.time - self.time < PERIOD:
            self.time, self._found = frame.time, self.detect_now(frame)
        return self._found

    def forget(self) -> None:
        """Drop the cached detections, as when the next frame is another source's."""
        self.time = -math.inf

    def detect_now(self, frame: Frame) -> Detections:
        """This frame's own detections. The detector runs once for each frame."""
        if self._latest is None or self._latest[0] is not frame:
            found = self._detect(frame.image)
            self._latest = frame, found[found.scores > MIN_SCORE].ranked()[:MAX_DETECTIONS]
        return self._latest[1]

    def to_json(self, found: Detections) -> list[dict[str, Any]]:
        """The detections as JSON values."""
        return [
            {"box": box.round(2).tolist(), "score": round(float(score), 3), "name": self._names[kind]}
            for box, score, kind in zip(found.boxes, found.scores, found.classes, strict=True)
        ]

    def gesture(self, frame: Frame) -> Array | None:
        """The box of the person whose gesture ends in this frame."""
        if isinstance(self._poses, TopDownPoseModel):
            found = self.detect_now(frame)
            people = found.boxes[np.isin(found.classes, self._people)]
            return self._hand.update(frame.time, self._poses.in_boxes(frame.image, people))
        return self._hand.update(frame.time, self._poses(frame.image)) if self._poses else None
