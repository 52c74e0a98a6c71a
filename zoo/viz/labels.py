"""Boxes with captions that hide neither each other nor other boxes."""

from collections.abc import Sequence

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image, mean_sides, to_corners
from zoo.structures.detections import Detections
from zoo.structures.track_table import class_name
from zoo.viz.drawing import Colour, draw_tag, line_width, tag_size

PALETTE: tuple[Colour, ...] = (
    (255, 50, 30),
    (255, 200, 0),
    (255, 40, 220),
    (130, 255, 0),
    (255, 130, 0),
    (170, 50, 255),
    (0, 255, 170),
    (255, 130, 170),
    (200, 0, 70),
)
"""Warm hues come first, since they show on both sky and ground, and there is no blue."""
_CELL = 4  # pixels: the resolution at which free space is kept


def draw_boxes(
    image: Image, boxes: Array, colours: Sequence[Colour], captions: Sequence[Sequence[str]]
) -> None:
    """Draw in place. Each box gets the first of its `captions` that finds free space beside it, if any does.

    Earlier boxes are served first.
    """
    stroke, (height, width) = line_width(image), image.shape[:2]
    corners = np.clip(to_corners(boxes), -1e6, 1e6).round().astype(int).tolist()
    strokes = np.clip(mean_sides(boxes) // 12, 1, stroke).astype(int).tolist()
    taken = np.zeros((height // _CELL + 1, width // _CELL + 1), np.uint8)
    for (left, top, right, bottom), colour, thickness in zip(corners, colours, strokes, strict=True):
        cv2.rectangle(image, (left, top), (right, bottom), colour, thickness)
        if (right - left) * (bottom - top) < width * height / 50:  # a caption hides little of a large object
            _cells(taken, left + _CELL, top + _CELL, right - _CELL, bottom - _CELL)[:] = 1
    for box, colour, choices in zip(corners, colours, captions, strict=True):
        for text in choices:
            if corner := _reserve(taken, box, tag_size(image, text), (width, height)):
                draw_tag(image, text, corner, colour)
                break


def _reserve(
    taken: np.ndarray, box: Sequence[int], size: tuple[int, int], limits: tuple[int, int]
) -> tuple[int, int] | None:
    """Take the first free place of `size` above, below, beside or in a box, and return its corner."""
    (left, top, right, bottom), (w, h) = box, size
    inside = max(0, min(left, limits[0] - w))
    for x, y in ((inside, top - h), (inside, bottom), (right, top), (left - w, top), (inside, max(top, 0))):
        cells = _cells(taken, x, y, x + w, y + h)
        if 0 <= x <= limits[0] - w and 0 <= y <= limits[1] - h and not cells.any():
            cells[:] = 1
            return x, y
    return None


def _cells(grid: np.ndarray, left: int, top: int, right: int, bottom: int) -> np.ndarray:
    rows = slice(max(top, 0) // _CELL, max(bottom - 1, -1) // _CELL + 1)
    return grid[rows, max(left, 0) // _CELL : max(right - 1, -1) // _CELL + 1]


def draw_detections(image: Image, found: Detections) -> Image:
    """A copy of `image` with each detection's number, class and score, in its class's colour."""
    drawn, classes = image.copy(), found.classes.tolist()
    captions = [
        (f"{number} {class_name(found.names, label)} {score:.2f}", str(number))
        for number, (label, score) in enumerate(zip(classes, found.scores.tolist(), strict=True), start=1)
    ]
    draw_boxes(drawn, found.boxes, [PALETTE[label % len(PALETTE)] for label in classes], captions)
    return drawn
