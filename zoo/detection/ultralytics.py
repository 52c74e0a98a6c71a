"""An Ultralytics model as a detector. That library is AGPL-3.0, so it is an extra and is imported late."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from zoo.boxes import Image, from_corners
from zoo.detection.base import Detections
from zoo.detection.pipeline import Pipeline
from zoo.errors import InputError, first_line


def import_yolo() -> Any:
    """`ultralytics.YOLO`, set to install nothing and to send no usage reports."""
    os.environ.setdefault("YOLO_AUTOINSTALL", "false")
    os.environ.setdefault("YOLO_VERBOSE", "false")  # it logs to standard output, where results go
    threads = cv2.getNumThreads()
    try:
        from ultralytics import YOLO
        from ultralytics.utils.events import events
    except ImportError:
        raise InputError("an Ultralytics model needs its extra: pip install 'aerozoo[ultralytics]'") from None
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


class UltralyticsDetector(Pipeline):
    """`weights` is what `ultralytics.YOLO` opens. Pictures are resized to a longer side of `size`."""

    def __init__(
        self, weights: str | Path, size: int, nms: float, device: str = "auto", **options: Any
    ) -> None:
        self.model = open_model(weights)
        names = self.model.names
        if self.model.task not in ("detect", "segment", "pose"):
            raise InputError(f"{weights}: is a {self.model.task} model, which gives no upright boxes")
        super().__init__([names[index] for index in sorted(names)], **options)
        self._arguments = {
            "imgsz": size,
            "conf": self.threshold,
            "iou": nms,
            "max_det": self.limit,
            "device": None if device == "auto" else device,
        }

    def find(self, image: Image) -> Detections:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        found = self.model.predict(bgr, verbose=False, **self._arguments)[0].boxes.cpu().numpy()
        return Detections(from_corners(found.xyxy), found.conf.astype(float), found.cls.astype(np.int64))
