"""Decoding YOLOX's grid cells into boxes, and non-maximum suppression."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from zoo.structures.boxes import Array, from_centres
from zoo.structures.detections import Detections

CANDIDATES = 10_000
"""The most cells that enter suppression, whose time grows with their square."""
MAX_LOG_SIZE = 10.0


@lru_cache(maxsize=16)
def grid(height: int, width: int, strides: tuple[int, ...]) -> Array:
    """`(cells, 3)`: each cell's column, row and stride, in the order of the network's output."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((height // stride, width // stride)).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full(len(rows), stride)]))
    return np.concatenate(levels).astype(float)


def decode(cells: np.ndarray, shape: Sequence[int], strides: Sequence[int], threshold: float) -> Detections:
    """The boxes that reach `threshold`, ranked, from the `(cells, 5 + classes)` of a `shape` image."""
    likely = np.flatnonzero(cells[:, 4] >= threshold)
    scores = cells[likely, 4] * cells[likely, 5:].max(axis=1)
    order = np.argsort(-scores, kind="stable")[: min(CANDIDATES, int((scores >= threshold).sum()))]
    chosen, positions = (
        cells[likely[order]].astype(float),
        grid(shape[0], shape[1], tuple(strides))[likely[order]],
    )
    sizes = np.exp(np.minimum(chosen[:, 2:4], MAX_LOG_SIZE)) * positions[:, 2:]
    boxes = from_centres((chosen[:, :2] + positions[:, :2]) * positions[:, 2:], sizes)
    return Detections(boxes, scores[order].astype(float), chosen[:, 5:].argmax(axis=1))


def suppress(found: Detections, iou_threshold: float, limit: int) -> Detections:
    """Greedy non-maximum suppression of ranked boxes. It is class-agnostic, so one object gets one box."""
    kept = cv2.dnn.NMSBoxes(found.boxes.tolist(), range(len(found), 0, -1), 0, iou_threshold)
    return found[np.asarray(kept, np.int64)[:limit]]
