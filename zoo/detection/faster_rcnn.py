"""A trained Faster R-CNN as a detector."""

from pathlib import Path
from typing import Any

import numpy as np

from zoo.detection.pipeline import Pipeline
from zoo.detection.resizing import fit, pad_to_multiple
from zoo.errors import InputError
from zoo.ops.crops import as_batch
from zoo.runtime import load_network
from zoo.structures.boxes import Image, from_corners
from zoo.structures.detections import Detections


class FasterRcnnDetector(Pipeline):
    """`weights` is a checkpoint, a run folder or an export."""

    def __init__(self, weights: str | Path | None, device: str = "auto", **options: Any) -> None:
        if weights is None:
            raise InputError(
                "no Faster R-CNN is shipped: train one with `aerozoo train task=detect detector=faster_rcnn` "
                "and set detector.weights=RUN"
            )
        # Its check can fail by a tie among proposals, so it is converted only when asked.
        self.network = load_network(weights, "detect", device, convert=False)
        if "strides" in self.network.settings:
            raise InputError(f"{weights}: is a YOLOX model; use detector=yolox")
        super().__init__(self.network.settings["names"], **options)

    def find(self, image: Image) -> Detections:
        side = self.network.settings["max_side"] or max(image.shape)
        image, scale = fit(image, side, side)
        batch = as_batch(pad_to_multiple(image, self.network.settings["multiple"]))
        corners, scores, classes = self.network.run("model", batch)
        return Detections(from_corners(corners), scores.astype(float), classes.astype(np.int64)).moved(scale)
