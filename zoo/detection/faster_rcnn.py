"""A trained Faster R-CNN as a detector, or any network with its outputs: corners, scores and classes."""

from pathlib import Path
from typing import Any

import numpy as np

from zoo.detection.base import BaseDetector
from zoo.detection.networks import check_decoder, to_input
from zoo.errors import InputError
from zoo.ops.crops import as_batch
from zoo.runtime import load_network
from zoo.structures.boxes import Image, from_corners
from zoo.structures.detections import Detections


class FasterRcnnDetector(BaseDetector):
    """`weights` is a checkpoint, a run folder or an export. `options` are `BaseDetector`'s."""

    def __init__(
        self,
        weights: str | Path | None = None,
        device: str = "auto",
        *,
        threshold: float = 0.05,
        **options: Any,
    ) -> None:
        if weights is None:
            raise InputError(
                "no Faster R-CNN is shipped: train one with `aerozoo train task=detect detector=faster_rcnn` "
                "and set detector.weights=RUN"
            )
        # A tie among proposals can fail a conversion's check, so it is converted only on request.
        self.network = load_network(weights, "detect", device, convert=False)
        self._size = check_decoder(weights, self.network.metadata, "faster_rcnn")
        super().__init__(self.network.metadata.classes, threshold, **options)

    def predict(self, image: Image) -> Detections:
        image, scale = to_input(image, self._size)
        corners, scores, classes = self.network.run("model", as_batch(image))
        return Detections(from_corners(corners), scores.astype(float), classes.astype(np.int64)).moved(scale)
