"""Searches for the subject and its neighbours: detections on crops, and patches that resemble it."""

import cv2
import numpy as np

from zoo.detection import Detector
from zoo.detection.base import on_crops
from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres, from_centres, mean_sides
from zoo.structures.detections import Detections
from zoo.tracking.single.steering import image_size

Window = tuple[int, int]
NEAR, CROWDED, WIDE, SWEEP, SIMILAR = (192, 52), (256, 38), (320, 38), (384, 34), (320, 11)
"""For each search: the side of its window and the subject's `√(w·h)`, in the pixels that it works on."""
MAX_ZOOM = 2.5
"""A window that the image cuts short is magnified to the same number of pixels, by this factor at most."""
MIN_SCORE, PEAKS = 0.1, 6
SWEEP_SCALES = (1, 0.7, 1, 1.4)
R2 = np.array([0.7548776662466927, 0.5698402909980532])
"""Multiples of this pair, modulo 1, are a low-discrepancy sequence: they fill a square evenly."""


def _view(image: Image, centre: Array, span: Array, step: float) -> tuple[Image, Array]:
    """A window of `span`, moved to lie within the image, in pixels of `step`; and its corner."""
    pixels = np.maximum(np.ceil(span / step - 1e-6), 1).astype(int)
    corner = np.clip(centre - pixels * step / 2, 0, np.maximum(image_size(image) - pixels * step, 0))
    view = crop(image, corner + step * pixels.max() / 2, step * pixels.max(), int(pixels.max()))
    return view[: pixels[1], : pixels[0]], corner


def _lab(image: Image) -> np.ndarray:
    return (cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32) - 128) * np.array([1, 2, 2], np.float32)


def detect_around(detector: Detector, image: Image, box: Array, window: Window) -> Detections:
    """The detections in a `window` around `box`."""
    if not detector.names:
        return Detections()
    side, unit = window
    step = max(float(mean_sides(box)) / unit, 1.3 * box[2:].max() / side)
    span = np.minimum(side * step, image_size(image))
    step = max(float(np.sqrt(span.prod())) / side, step / MAX_ZOOM)
    view, corner = _view(image, centres(box), span, step)
    found = on_crops(detector)(view)
    return found[found.scores > MIN_SCORE].moved((step, step), corner.tolist())


class Search:
    """Each search works at the subject's own scale, so its cost does not depend on the image's size."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector

    def start(self, image: Image, box: Array) -> None:
        """Forget any earlier subject."""
        self._sweeps = self._matches = 0
        self.learn(image, box)
        self._first = self._latest

    def learn(self, image: Image, box: Array) -> None:
        """The subject is at `box`."""
        size = np.clip(box[2:] / mean_sides(box) * SIMILAR[1] * 1.2, 2, 64).round().astype(int)
        patch = crop(image, centres(box), 1.2 * box[2:], int(size.max()))
        self._latest = _lab(np.asarray(cv2.resize(patch, size.tolist(), interpolation=cv2.INTER_AREA)))

    def sweep(self, image: Image, expected: Array) -> Array:
        """The next box to search around: every other one is elsewhere, and some have another size."""
        self._sweeps += 1
        turn = self._sweeps // 2
        centre = turn * R2 % 1 * image_size(image) if self._sweeps % 2 else centres(expected)
        return from_centres(centre, expected[2:] * SWEEP_SCALES[turn % len(SWEEP_SCALES)])

    def detect(self, image: Image, box: Array, window: Window) -> Detections:
        """The detections in a `window` around `box`."""
        return detect_around(self.detector, image, box, window)

    def similar(self, image: Image, box: Array) -> Array:
        """Boxes of the size of `box`, around it, that match the subject's latest or first patch best."""
        self._matches += 1
        patch = self._latest if self._matches % 3 else self._first
        step = float(mean_sides(box)) / SIMILAR[1]
        view, corner = _view(image, centres(box), np.minimum(SIMILAR[0] * step, image_size(image)), step)
        height, width = patch.shape[:2]
        if view.shape[0] < height or view.shape[1] < width:
            return np.zeros((0, 4))
        errors, places = cv2.matchTemplate(_lab(view), patch, cv2.TM_SQDIFF), []
        for _ in range(min(PEAKS, errors.size)):
            x, y = cv2.minMaxLoc(errors)[2]
            places.append((x + width / 2, y + height / 2))
            top, left = max(0, y - height // 2), max(0, x - width // 2)
            errors[top : y + height // 2 + 1, left : x + width // 2 + 1] = 1e30
        return from_centres(corner + step * np.array(places), np.tile(box[2:], (len(places), 1)))
