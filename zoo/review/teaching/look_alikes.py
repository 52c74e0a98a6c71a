"""Places that resemble the checked objects, for a class that no detector knows and that may not move.

Linear discriminant templates on gradient and contrast features (Hariharan, Malik and Ramanan, 2012). Their
background model is the mean and covariance of all windows, which a few unlabelled objects hardly change.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from zoo.detection.cells import suppress
from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.structures.detections import Detections

CELL, CELLS, BINS = 4, 7, 6
OBJECT = 20
"""An object's longer side in a window of `CELLS` × `CELL` pixels."""
ANGLES = range(0, 180, 30)
MAX_PIXELS = 2**20
"""Of the image at one scale. It bounds the time, at the cost of the smallest objects in large frames."""
MAX_BOXES = 300
MIN_RESPONSE = 0.4
"""As a fraction of the checked objects' mean response. tools/benchmarks/teaching.py shows the trade."""


class LookAlikes:
    """Learns from `examples`: images, each with the boxes of some of its objects."""

    def __init__(self, examples: Sequence[tuple[Image, Array]], min_response: float = MIN_RESPONSE) -> None:
        sides = np.concatenate([boxes[:, 2:].max(axis=1) for _, boxes in examples])
        low, high = np.percentile(sides, (10, 90)) * (1 / 1.3, 1.3)
        self._sides = np.geomspace(low, high, min(6, 2 + int(np.log(high / low) / np.log(1.4))))
        self._min_response, rng = min_response, np.random.default_rng(0)
        share = 6000 // len(examples) + 1
        windows = np.concatenate(
            [_random_windows(_features(image, np.median(sides))[0], share, rng) for image, _ in examples]
        )
        mean, covariance = windows.mean(axis=0), np.cov(windows.T)
        covariance += (0.3 * covariance.diagonal().mean() + 1e-6) * np.eye(len(mean))
        views = [_views(image, box) for image, boxes in examples for box in boxes]
        offsets = np.mean(views, axis=0) - mean
        templates = np.linalg.solve(covariance, offsets.T)
        templates /= np.einsum("ij,ji->i", offsets, templates) + 1e-9
        self._bias = (mean @ templates).astype(np.float32)
        self._templates = templates.astype(np.float32).reshape(CELLS, CELLS, -1, len(ANGLES))

    def __call__(self, image: Image) -> Array:
        """A square box on each of the highest peaks of the response."""
        found = []
        for side in self._sides:
            features, cell = _features(image, side)
            rows, columns = (size - CELLS + 1 for size in features.shape[:2])
            responses = sum(
                (features[y : y + rows, x : x + columns] @ self._templates[y, x] for y, x in _OFFSETS),
                -self._bias,
            )
            best = responses.max(axis=2)
            peaks = (best >= self._min_response) & (best == cv2.dilate(best, np.ones((3, 3), np.uint8)))
            points = (np.argwhere(peaks)[:, ::-1] + 0.5) * cell
            boxes = from_centres(points, np.full_like(points, side))
            found.append(Detections(boxes, best[peaks].astype(float), np.zeros(len(boxes), np.int64)))
        return suppress(Detections.joined(found).ranked()[: 4 * MAX_BOXES], 0.4, MAX_BOXES).boxes


_OFFSETS = list(np.ndindex(CELLS, CELLS))


def _features(image: Image, side: float) -> tuple[np.ndarray, Array]:
    """The cells of `image` for objects of this `side`, with a window around each, and a cell's pixels."""
    size = np.array(image.shape[1::-1])
    scale = min(OBJECT / side, np.sqrt(MAX_PIXELS / size.prod()))
    cells = np.maximum((size * scale / CELL).round().astype(int), 1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    resized = cv2.resize(image, (cells * CELL).tolist(), interpolation=method)
    margin = CELLS // 2 * CELL
    return _cells(cv2.copyMakeBorder(resized, *(margin,) * 4, cv2.BORDER_REPLICATE)), size / cells


def _cells(image: np.ndarray) -> np.ndarray:
    """`(rows, columns, channels)`. No channel has a sign, so a dark object resembles a bright one."""
    colours = cv2.cvtColor(image, cv2.COLOR_RGB2LAB).astype(np.float32)
    dx, dy = (cv2.Sobel(colours[..., 0], cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    magnitude, angle = cv2.cartToPolar(dx, dy)
    magnitude = cv2.divide(magnitude, cv2.blur(magnitude, (OBJECT, OBJECT)) + 10)
    bins = (angle * (BINS / np.pi) + 0.5).astype(np.uint8) % BINS
    contrast = np.sqrt(np.linalg.norm(colours - cv2.blur(colours, (OBJECT, OBJECT)), axis=2)) / 6
    size = image.shape[1] // CELL, image.shape[0] // CELL
    channels = [*(magnitude * (bins == one) for one in range(BINS)), contrast]
    return np.dstack([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in channels])


def _random_windows(features: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    windows = sliding_window_view(features, (CELLS, CELLS), (0, 1))
    rows, columns = rng.integers(0, windows.shape[:2], (count, 2)).T
    return windows[rows, columns].transpose(0, 2, 3, 1).reshape(count, -1)


def _views(image: Image, box: Array) -> np.ndarray:
    """`(angles, features)` of the object at `box`: at each of `ANGLES`, its mean with its mirror images."""
    side, size = box[2:].max() * (CELLS + 4) * CELL / OBJECT, (CELLS + 4) * CELL
    patch = cv2.getRectSubPix(image, (max(1, round(side)),) * 2, (centres(box) - 0.5).tolist())
    patch = cv2.resize(patch, (size, size), interpolation=cv2.INTER_AREA)
    if box[2] > box[3]:  # all lie along one axis, or their mean would have no direction
        patch = np.ascontiguousarray(np.rot90(patch))
    views = []
    for angle in ANGLES:
        matrix = cv2.getRotationMatrix2D(((size - 1) / 2,) * 2, angle, 1)
        turned = (
            cv2.warpAffine(one, matrix, (size, size), borderMode=cv2.BORDER_REPLICATE)
            for one in (patch, patch[::-1], patch[:, ::-1], patch[::-1, ::-1])
        )
        views.append(np.mean([_cells(one)[2:-2, 2:-2].ravel() for one in turned], axis=0))
    return np.array(views)
