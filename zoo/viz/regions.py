"""Counting lines and zones, with their counts."""

from collections.abc import Sequence

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image
from zoo.viz.drawing import Colour, draw_tag, line_width

CYAN: Colour = (0, 230, 255)


def draw_region(image: Image, points: Array, name: str, counts: Sequence[int]) -> None:
    """Draw a line or a zone in place. A line's two `counts` stand at arrows; a zone's are in and out."""
    stroke, size = line_width(image), np.array(image.shape[1::-1])
    if not np.isfinite(points).all() or (points.min(axis=0) > size).any() or (points.max(axis=0) < 0).any():
        return
    pixels = np.clip(points, -1e6, 1e6).round().astype(np.int32)
    cv2.polylines(image, [pixels], len(points) > 2, CYAN, stroke, cv2.LINE_AA)
    if len(points) > 2:
        x, y = pixels[pixels.sum(axis=1).argmin()].tolist()
        draw_tag(image, f"{name}: {counts[0]} in, {counts[1]} out", (x, y), CYAN)
        return
    visible, first, last = cv2.clipLine((0, 0, *size.tolist()), *pixels.tolist())
    along = np.subtract(last, first)
    if not (visible and along.any()):
        return
    right = np.array([-along[1], along[0]]) / np.hypot(*along)
    middle = np.add(first, last) / 2
    draw_tag(image, name, (first[0], first[1]), CYAN)
    for count, toward in zip(counts, (right, -right), strict=True):
        start, tip, (x, y) = (
            (middle + n * stroke * toward).round().astype(int).tolist() for n in (0, 14, 23)
        )
        cv2.arrowedLine(image, start, tip, CYAN, stroke, cv2.LINE_AA, tipLength=0.35)
        draw_tag(image, str(count), (x, y), CYAN, centred=True)
