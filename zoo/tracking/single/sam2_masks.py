"""From a box to SAM 2's search window, and from its mask logits back to a box."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image, centres, from_centres, mean_sides
from zoo.structures.masks import Mask
from zoo.tracking.single.steering import image_size

MIN_SPAN = 64.0
"""The smallest window, in pixels. A closer view of a tiny subject shows nothing more, and loses it sooner."""
MIN_MARGIN = 1.5
"""The window is at least this many times the subject's longer side."""
SPECK = 0.15
"""A connected part of a mask is dropped if it is under this fraction of the main part's area."""
MAX_SPREAD = 1.5
"""Separate parts of one object span at most this many times its expected width and height."""
CERTAIN = 10.0
"""The logit of a pixel whose label is known."""


@dataclass(frozen=True)
class Segment:
    """One of SAM's masks: its logits at the input size, what is left without specks, and the box of that."""

    logits: np.ndarray
    mask: Mask
    box: Array


def window_around(image: Image, centre: Array, span: float) -> Array:
    """A square of `span` pixels as `x, y, w, h`, moved into the image, and cut to it where it is larger."""
    limits = image_size(image)
    size = np.minimum(span, limits)
    return np.concatenate([np.clip(centre - size / 2, 0, limits - size), size])


def search_window(image: Image, box: Array, context: float) -> Array:
    """The window of `context` subject sizes around `box`."""
    span = max(context * float(mean_sides(box)), MIN_MARGIN * box[2:].max(), MIN_SPAN)
    return window_around(image, centres(box), span)


def segment(logits: np.ndarray, window: Array, side: int, expected: Array | None = None) -> Segment | None:
    """Low-resolution `logits` over `window`, upsampled to `side`. None if the mask is empty.

    SAM may mark several look-alikes at once. With an `expected` box, the main part is the largest near that
    box, and another is kept only if both can belong to one object of that size.
    """
    logits = cv2.resize(logits, (side, side), interpolation=cv2.INTER_LINEAR)
    count, labels, stats, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    if count < 2:
        return None
    step, areas = window[2:] / side, stats[1:, cv2.CC_STAT_AREA]
    boxes = np.hstack([window[:2] + stats[1:, :2] * step, stats[1:, 2:4] * step])
    lows, highs = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    if expected is None:
        kept = areas >= SPECK * areas.max()
    else:
        distances = (centres(boxes) - centres(expected)) / mean_sides(expected)
        main = np.argmax(np.log(areas) - np.square(distances).sum(axis=1) / 2)
        joined = np.maximum(highs, highs[main]) - np.minimum(lows, lows[main])
        fits = (joined <= np.maximum(MAX_SPREAD * expected[2:], highs[main] - lows[main])).all(axis=1)
        kept = fits & (areas >= SPECK * areas[main])
    low, high = lows[kept].min(axis=0), highs[kept].max(axis=0)
    bitmap = np.concatenate([[False], kept])[np.asarray(labels, np.intp)]
    # What was dropped must not enter a memory either.
    logits[(labels > 0) & ~bitmap] = -CERTAIN
    return Segment(logits, Mask(bitmap, window), np.concatenate([low, high - low]))


def filled(box: Array, window: Array, side: int) -> Segment:
    """The mask that fills `box`, with at least one pixel."""
    left, top = ((box[:2] - window[:2]) * side / window[2:]).clip(0, side - 1).astype(int)
    width, height = (math.ceil(length) for length in box[2:] * side / window[2:])
    bitmap = np.zeros((side, side), bool)
    bitmap[top : top + height, left : left + width] = True
    return Segment(np.where(bitmap, CERTAIN, -CERTAIN).astype(np.float32), Mask(bitmap, window), box)


@dataclass(frozen=True)
class BoxOffset:
    """How the user's box lies around the mask's box: a ratio of sizes, and a shift in mask sizes."""

    ratio: Array
    shift: Array

    @classmethod
    def between(cls, mask_box: Array, box: Array, weight: float) -> "BoxOffset":
        """The offset that takes `mask_box` to `box` at a `weight` of 1, and leaves it as it is at 0."""
        shift = (centres(box) - centres(mask_box)) / mask_box[2:]
        return cls((box[2:] / mask_box[2:]) ** weight, weight * shift)

    def apply(self, mask_box: Array) -> Array:
        """The user's box for a later mask."""
        return from_centres(centres(mask_box) + self.shift * mask_box[2:], self.ratio * mask_box[2:])
