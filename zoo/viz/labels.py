"""Boxes with captions that hide neither each other nor other boxes."""

from collections.abc import Sequence

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image, mean_sides, to_corners
from zoo.structures.detections import Detections
from zoo.structures.track_table import class_name
from zoo.viz.drawing import Colour, line_width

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
_FONT = cv2.FONT_HERSHEY_SIMPLEX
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
    scale = 0.25 + 0.11 * stroke
    for (left, top, right, bottom), colour, choices in zip(corners, colours, captions, strict=True):
        for text in choices:
            (w, h), _ = cv2.getTextSize(text, _FONT, scale, 1)
            w, h = w + 2, h + 4
            inside = max(0, min(left, width - w))
            for x, y in ((inside, top - h), (inside, bottom), (right, top), (left - w, top)):
                if (
                    0 <= x <= width - w
                    and 0 <= y <= height - h
                    and not _cells(taken, x, y, x + w, y + h).any()
                ):
                    _cells(taken, x, y, x + w, y + h)[:] = 1
                    cv2.rectangle(image, (x, y), (x + w - 1, y + h - 1), colour, -1)
                    ink = (0, 0, 0) if colour[1] > 100 else (255, 255, 255)
                    cv2.putText(image, text, (x + 1, y + h - 3), _FONT, scale, ink, 1, cv2.LINE_AA)
                    break
            else:
                continue
            break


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
