"""The box of the object under a click, by SAM 2 on windows of several scales."""

import math
from collections.abc import Iterator

import numpy as np

from zoo.ops.crops import crop
from zoo.runtime.sam2 import Sam2Network
from zoo.structures.boxes import Array, Image, centres, mean_sides
from zoo.tracking.single.sam2_masks import segment, window_around
from zoo.tracking.single.steering import image_size

FIRST_SPAN, SPAN_FACTOR = 160.0, 3
"""The windows' sides in pixels: the smallest, and the factor to the next, up to the whole image."""
SIZE_WEIGHT = 0.25
"""A mask's score is its predicted IoU plus this times the log of its size, so a whole beats its parts."""
EDGE = 0.02
"""A mask within this fraction of a window's side from its edge touches that edge."""


def box_at_point(network: Sam2Network, side: int, image: Image, point: Array) -> Array | None:
    """The best box around `point`, from a `network` for inputs of `side` pixels. None if there is none."""
    best, best_score = None, -math.inf
    for window in _windows(image, point):
        encoded = network.run("encode", crop(image, centres(window), window[2:], side))
        click = ((point - window[:2]) * side / window[2:]).astype(np.float32)
        masks, ious, _, _ = network.run("prompt", *encoded, click[None], np.ones(1, np.int64))
        for mask, quality in zip(masks[1:], ious[1:], strict=True):  # the first is for unambiguous prompts
            found = segment(mask, window, side)
            if found is not None and _is_object(found.box, point, window, image_size(image)):
                score = quality + SIZE_WEIGHT * math.log(mean_sides(found.box))
                if score > best_score:
                    best, best_score = found.box, score
    return best


def _windows(image: Image, point: Array) -> Iterator[Array]:
    span = FIRST_SPAN
    while span < max(image.shape[:2]):
        yield window_around(image, point, span)
        span *= SPAN_FACTOR
    yield window_around(image, point, span)


def _is_object(box: Array, point: Array, window: Array, limits: Array) -> bool:
    """Whether `box` holds `point`, and neither fills `window` nor is cut by it inside the image."""
    corners, edges = np.array([box[:2], box[:2] + box[2:]]), np.array([window[:2], window[:2] + window[2:]])
    touches = np.abs(corners - edges) < EDGE * window[2:]
    is_cut = touches & ~np.isclose(edges, [np.zeros(2), limits])
    return bool(
        (corners[0] <= point).all() and (point <= corners[1]).all() and not (is_cut.any() or touches.all())
    )
