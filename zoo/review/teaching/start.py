"""The weights from which teaching starts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.detection.base import Detector, NoDetector
from zoo.detection.yolox import YoloxDetector
from zoo.hub.checkpoints import shipped_for
from zoo.structures.boxes import Array, Image, iou

THRESHOLD = 0.1
"""The score from which a detection makes its place unknown."""
PREFERRED = "aerial"
"""Its features are the most general, so it is the start for a class that no shipped detector finds."""
MIN_FIT = 0.1
"""A mean score below this counts as not finding the class."""


def load_detector(weights: str) -> Detector:
    """The detector with these weights. Megvii's `.pth` files can be trained, but not run."""
    if Path(weights).suffix.lower() == ".pth":
        return NoDetector()
    return YoloxDetector(weights, threshold=THRESHOLD)  # not through Hydra, whose state threads share


def best_start(examples: Sequence[tuple[Image, Array]]) -> str:
    """The shipped detector that gives the boxes of `examples` the highest mean score, as any class."""

    def fit(name: str) -> float:
        model, scores = load_detector(name), []
        for image, boxes in examples:
            found = model(image)
            scores.append(((iou(boxes[:, None], found.boxes[None]) > 0.5) * found.scores).max(1, initial=0))
        return max(float(np.concatenate(scores).mean()), MIN_FIT)

    return max(shipped_for("detect"), key=lambda name: (fit(name), name == PREFERRED))
