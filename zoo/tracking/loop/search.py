"""Places where the subject may be: a detector's boxes on crops, and patches that resemble it."""

import cv2
import numpy as np

from zoo.detection import Detector
from zoo.detection.base import BaseDetector
from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres, from_centres, mean_sides
from zoo.structures.detections import Detections
from zoo.tracking.single.steering import image_size

NEAR, WIDE, SIMILAR = (192, 52), (352, 34), (320, 11)
"""For each search: the side of its window and the subject's `√(w·h)`, in the pixels that it works on."""
FAINTEST, PEAKS = 0.1, 6
ZOOMS = (1, 0.7, 1, 1.4)
GOLDEN = np.array([0.7548776662466927, 0.5698402909980532])
"""Multiples of this pair, modulo 1, fill a square evenly, however many are taken."""


def _view(image: Image, centre: Array, step: float, side: int) -> tuple[Image, Array]:
    """Up to `side` pixels square, each `step` of the image's, moved to lie within it; and its corner."""
    picture = image_size(image)
    pixels = np.clip(np.ceil(picture / step), 1, side).astype(int)
    corner = np.clip(centre - pixels * step / 2, 0, np.maximum(picture - pixels * step, 0))
    view = crop(image, corner + step * pixels.max() / 2, step * pixels.max(), int(pixels.max()))
    return view[: pixels[1], : pixels[0]], corner


def _lab(image: Image) -> np.ndarray:
    return (cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32) - 128) * np.array([1, 2, 2], np.float32)


class Search:
    """Each search works at the subject's own scale, so its cost does not depend on the image's size."""

    def __init__(self, detector: Detector) -> None:
        self._detect = detector.detect_crop if isinstance(detector, BaseDetector) else detector
        self._has_detector = bool(detector.names)

    def start(self, image: Image, box: Array) -> None:
        """Forget any earlier subject."""
        self._sweeps = 0
        self.remember(image, box)
        self._first = self._latest

    def remember(self, image: Image, box: Array) -> None:
        """The subject is at `box`."""
        size = np.clip(box[2:] / mean_sides(box) * SIMILAR[1] * 1.2, 2, 64).round().astype(int)
        patch = crop(image, centres(box), 1.2 * box[2:], int(size.max()))
        self._latest = _lab(np.asarray(cv2.resize(patch, size.tolist(), interpolation=cv2.INTER_AREA)))

    def near(self, image: Image, box: Array) -> Detections:
        """The detections right around `box`."""
        return self._detections(image, centres(box), box, *NEAR)

    def wider(self, image: Image, expected: Array, detect: bool, roam: bool) -> tuple[Detections, Array]:
        """Detections and similar patches around the `expected` box.

        With `roam`, every other call looks at another part of the image, and some for another size.
        """
        self._sweeps += 1
        centre, turn = centres(expected), self._sweeps // 2
        if roam and self._sweeps % 2:
            centre = turn * GOLDEN % 1 * image_size(image)
        if roam:
            expected = from_centres(centre, expected[2:] * ZOOMS[turn % len(ZOOMS)])
        found = self._detections(image, centre, expected, *WIDE) if detect else Detections()
        patch = self._first if self._sweeps % 3 == 0 else self._latest
        return found, self._similar(image, centre, expected, patch)

    def _detections(self, image: Image, centre: Array, box: Array, side: int, unit: int) -> Detections:
        if not self._has_detector:
            return Detections()
        step = max(float(mean_sides(box)) / unit, 1.3 * box[2:].max() / side)
        view, corner = _view(image, centre, step, side)
        found = self._detect(view)
        return found[found.scores > FAINTEST].moved((step, step), corner.tolist())

    def _similar(self, image: Image, centre: Array, box: Array, patch: np.ndarray) -> Array:
        step = float(mean_sides(box)) / SIMILAR[1]
        view, corner = _view(image, centre, step, SIMILAR[0])
        height, width = patch.shape[:2]
        if view.shape[0] < height or view.shape[1] < width:
            return np.zeros((0, 4))
        misfit, places = cv2.matchTemplate(_lab(view), patch, cv2.TM_SQDIFF), []
        for _ in range(min(PEAKS, misfit.size)):
            x, y = cv2.minMaxLoc(misfit)[2]
            places.append((x + width / 2, y + height / 2))
            top, left = max(0, y - height // 2), max(0, x - width // 2)
            misfit[top : y + height // 2 + 1, left : x + width // 2 + 1] = 1e30
        return from_centres(corner + step * np.array(places), np.tile(box[2:], (len(places), 1)))
