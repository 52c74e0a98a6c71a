"""OpenCV's multiple-instance learning tracker (Babenko, Yang and Belongie, 2009)."""

import cv2
import numpy as np

from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import Steered

PATCH, PATCH_RATE = 24, 0.05


class _OpenCvMil:
    """OpenCV gives no confidence, so it is the box's correlation with a running mean of the earlier ones."""

    def start(self, image: Image, box: Array) -> None:
        self._tracker = cv2.TrackerMIL.create()
        self._tracker.init(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), box.round().astype(int).tolist())
        self._box, self._patch = box, _patch(image, box)

    def update(self, image: Image) -> Estimate:
        found, result = self._tracker.update(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        if not found:
            return Estimate(self._box, 0.0)
        # The result is in whole pixels; the start's fractions are kept.
        self._box = self._box + np.array([*(result[:2] - self._box[:2].round()), 0, 0])
        patch = _patch(image, self._box)
        similarity = patch @ self._patch / (np.linalg.norm(self._patch) + 1e-9)
        self._patch += PATCH_RATE * (patch - self._patch)
        return Estimate(self._box, float(np.clip(similarity, 0, 1)))


def _patch(image: Image, box: Array) -> Array:
    values = crop(image, centres(box), box[2:], PATCH).astype(float).ravel()
    values -= values.mean()
    return values / (np.linalg.norm(values) + 1e-9)


class Mil(Steered):
    """On a canvas at a fixed scale, since OpenCV's cannot start on a tiny box or at the image's edge."""

    def __init__(self) -> None:
        super().__init__(_OpenCvMil())
