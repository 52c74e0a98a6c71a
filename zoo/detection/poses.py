"""People's keypoints. A `pose=` node finds them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2

from zoo.detection.ultralytics import open_model, warm_up
from zoo.errors import InputError
from zoo.hub.registry import YOLO11N_POSE
from zoo.structures.boxes import Array, Image, from_corners
from zoo.structures.checks import check_image
from zoo.validation import check_integer, check_number

KEYPOINTS = 17


@dataclass(frozen=True)
class Poses:
    """`(n, 4)` boxes, and `(n, 17, 3)` keypoints in COCO's order: x, y and confidence."""

    boxes: Array
    keypoints: Array


class PoseModel(Protocol):
    """Finds the people in an RGB image."""

    def __call__(self, image: Image) -> Poses: ...


class TopDownPoseModel(ABC):
    """Finds the keypoints of people whom a detector has found."""

    @abstractmethod
    def in_boxes(self, image: Image, boxes: Array) -> Poses:
        """The poses in the `(n, 4)` boxes of an RGB image, without the boxes in which it finds none."""


class UltralyticsPoses:
    """`weights` is a pose model that `ultralytics.YOLO` opens, run at a longer side of `size`."""

    def __init__(
        self,
        weights: str | Path = YOLO11N_POSE.name,
        size: int = 640,
        threshold: float = 0.3,
        device: str = "auto",
    ) -> None:
        size = check_integer("pose.model.size", size, 1)
        threshold = check_number("pose.model.threshold", threshold, 0, 1)
        self.model = open_model(weights)
        if self.model.task != "pose":
            raise InputError(f"{weights}: is a {self.model.task} model, and a gesture needs a pose model")
        device_argument = warm_up(self.model, "pose", device, size)
        self._arguments = {"imgsz": size, "conf": threshold, "device": device_argument}

    def __call__(self, image: Image) -> Poses:
        bgr = cv2.cvtColor(check_image(image), cv2.COLOR_RGB2BGR)
        found = self.model.predict(bgr, verbose=False, **self._arguments)[0]
        points = found.keypoints.cpu().numpy().data.astype(float)
        if points.size and points.shape[1:] != (KEYPOINTS, 3):
            raise InputError(f"the pose model must give COCO's {KEYPOINTS} keypoints, with their confidence")
        return Poses(from_corners(found.boxes.cpu().numpy().xyxy), points.reshape(-1, KEYPOINTS, 3))
