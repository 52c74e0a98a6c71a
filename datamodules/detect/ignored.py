"""Ignored regions as a mask, which rotates and crops exactly, and as boxes again."""

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array, fill

from .images import LabelledImage

Mask = NDArray[np.uint8]
"""`(height, width)`: 255 where a pixel is ignored, and 0 where it is not."""
BLOCK = 4
"""The pixels to which `mask_boxes` rounds outward. No detector has a finer stride."""


def ignored_mask(source: LabelledImage) -> Mask:
    """The pixels of ignored regions, without those of labelled objects."""
    mask = np.zeros(source.image.shape[:2], np.uint8)
    fill(mask, source.ignored.boxes, 255)
    fill(mask, source.boxes, 0)
    return mask


def mask_boxes(mask: Mask) -> Array:
    """Disjoint boxes that cover a mask whose sides `BLOCK` divides."""
    if not mask.any():
        return np.zeros((0, 4))
    height, width = mask.shape
    blocks = mask.reshape(-1, BLOCK, width).max(axis=1).reshape(height // BLOCK, -1, BLOCK).any(axis=2)
    rows, edges = np.nonzero(np.diff(blocks, axis=1, prepend=False, append=False))
    boxes: list[list[int]] = []
    latest: dict[tuple[int, int], list[int]] = {}
    for row, left, right in zip(rows[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True):
        above = latest.get((left, right))
        if above and above[1] + above[3] == row:
            above[3] += 1
        else:
            latest[left, right] = [left, row, right - left, 1]
            boxes.append(latest[left, right])
    return np.array(boxes, float) * BLOCK
