"""An Ultralytics model as a detector. That library is AGPL-3.0, so it is an extra and is imported late."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from zoo import notices
from zoo.detection.base import BaseDetector
from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.hub.registry import YOLO11N
from zoo.runtime import devices
from zoo.structures.boxes import Image, from_corners
from zoo.structures.detections import Detections
from zoo.validation import check_integer


def import_yolo() -> Any:
    """`ultralytics.YOLO`, set to install nothing and to send no usage reports."""
    os.environ.setdefault("YOLO_AUTOINSTALL", "false")
    os.environ.setdefault("YOLO_VERBOSE", "false")  # it logs to standard output, where results go
    threads = cv2.getNumThreads()
    with importing("ultralytics", "an Ultralytics model", "pip install 'aerozoo[ultralytics]'"):
        from ultralytics import YOLO
        from ultralytics.utils.events import events
    events.enabled = False
    cv2.setNumThreads(threads)
    return YOLO


def open_model(weights: str | Path) -> Any:
    """A trained `ultralytics.YOLO`."""
    if Path(str(weights)).suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{weights}: describes an untrained network; name trained weights")
    yolo = import_yolo()
    try:
        model = yolo(str(Path(str(weights)).expanduser()))
        len(model.names)  # an export is opened only when these are read
    except Exception as error:  # a download, pickle and each export format fail in their own ways
        raise InputError(f"{weights}: Ultralytics cannot open it ({first_line(error)})") from None
    return model


def warm_up(model: Any, role: str, device: str, size: int) -> str | None:
    """Run `model` once on `device`, record where that really was, and return `predict`'s argument."""
    argument = None if device == "auto" else device
    try:
        model.predict(np.zeros((size, size, 3), np.uint8), verbose=False, imgsz=size, device=argument)
    except Exception as error:  # each export format's runtime fails in its own way
        raise InputError(f"the {role} model cannot run on device {device}: {first_line(error)}") from None
    used = str(model.predictor.device)
    if used == "cpu" and devices.split(device)[0] != "cpu" and devices.has_gpu():
        notices.fallback(f"the {role} model runs on the CPU: Ultralytics cannot use this GPU for it")
    notices.device(role, f"{used} (Ultralytics)")
    return argument


class UltralyticsDetector(BaseDetector):
    """`weights` is what `ultralytics.YOLO` opens. Images are resized to a longer side of `size`."""

    def __init__(
        self,
        weights: str | Path = YOLO11N.name,
        size: int = 640,
        device: str = "auto",
        *,
        threshold: float = 0.05,
        nms: float | None = 0.7,
        **options: Any,
    ) -> None:
        size = check_integer("detector.size", size, 1)
        self.model = open_model(weights)
        names = self.model.names
        if self.model.task not in ("detect", "segment", "pose"):
            raise InputError(f"{weights}: is a {self.model.task} model, which gives no axis-aligned boxes")
        super().__init__([names[index] for index in sorted(names)], threshold, nms=nms, **options)
        self._arguments = {
            "imgsz": size,
            "conf": self.threshold,
            "iou": self.nms or 1.0,
            "max_det": self.limit,
            "device": warm_up(self.model, "detector", device, size),
        }

    def _suppress(self, found: Detections) -> Detections:
        # Ultralytics suppresses within each class, but ignores `iou` for a model trained without NMS.
        backend = self.model.predictor.model
        is_rtdetr = type(self.model.predictor).__name__.startswith("RTDETR")
        return super()._suppress(found) if is_rtdetr or getattr(backend, "end2end", False) else found

    def predict(self, image: Image) -> Detections:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        found = self.model.predict(bgr, verbose=False, **self._arguments)[0].boxes.cpu().numpy()
        return Detections(from_corners(found.xyxy), found.conf.astype(float), found.cls.astype(np.int64))
