"""People's keypoints. A `pose=` node finds them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2

from zoo.detection.ultralytics import open_model, place_model
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, from_corners

KEYPOINTS = 17


@dataclass(frozen=True)
class Poses:
    """`(n, 4)` boxes, and `(n, 17, 3)` keypoints in COCO's order: x, y and confidence."""

    boxes: Array
    keypoints: Array


class PoseModel(Protocol):
    """Finds the people in an RGB image."""

    def __call__(self, image: Image) -> Poses: ...


class UltralyticsPoses:
    """`weights` is a pose model that `ultralytics.YOLO` opens, run at a longer side of `size`."""

    def __init__(self, weights: str | Path, size: int, threshold: float, device: str) -> None:
        self.model = open_model(weights)
        if self.model.task != "pose":
            raise InputError(f"{weights}: is a {self.model.task} model, and a gesture needs a pose model")
        placed = place_model(self.model, "pose", device, size)
        self._arguments = {"imgsz": size, "conf": threshold, "device": placed}

    def __call__(self, image: Image) -> Poses:
        found = self.model.predict(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), verbose=False, **self._arguments)[
            0
        ]
        points = found.keypoints.cpu().numpy().data.astype(float)
        if points.size and points.shape[1:] != (KEYPOINTS, 3):
            raise InputError(f"the pose model must give COCO's {KEYPOINTS} keypoints, with their confidence")
        return Poses(from_corners(found.boxes.cpu().numpy().xyxy), points.reshape(-1, KEYPOINTS, 3))
