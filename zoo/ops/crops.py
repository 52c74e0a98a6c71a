"""Square windows of an image, resampled alike for training and for tracking."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from zoo.structures.boxes import Image

BORDER = (124, 116, 104)
"""The colour beyond an image's edge: ImageNet's mean, which the networks' input scaling turns into zero."""


def block_means(image: np.ndarray, block: int) -> np.ndarray:
    """The mean of each `block` × `block` pixels. The image's sides are multiples of `block`."""
    while block > 1:
        step = block if block % 2 else 2  # OpenCV halves several times faster than it divides by 4 or 6
        size = image.shape[1] // step, image.shape[0] // step
        image, block = cv2.resize(image, size, interpolation=cv2.INTER_AREA), block // step
    return image


def crop(
    image: Image, centre: ArrayLike, span: ArrayLike, size: int, border: tuple[int, int, int] = BORDER
) -> Image:
    """The window of `span` pixels (one number, or width and height) around `centre`, at `size` × `size`."""
    # Plain floats: a loop crops a dozen windows a frame, and NumPy's overhead would outweigh the pixels.
    spans, limits = np.full(2, span, float).tolist(), image.shape[1::-1]
    corner = [middle - length / 2 for middle, length in zip(np.ravel(centre).tolist(), spans, strict=True)]
    # Bilinear sampling aliases when it skips pixels, so whole blocks are averaged first.
    block = max(1, min(int(min(spans) / size + 0.4), *limits))
    lows, counts, to_source = [], [], np.zeros((2, 3))
    for axis, (start, length, limit) in enumerate(zip(corner, spans, limits, strict=True)):
        low = min(max(math.floor(start) - block, 0), limit)
        lows.append(low)
        counts.append((min(math.ceil(start + length) + 2 * block, limit) - low) // block)
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        step = length / size
        to_source[axis, axis], to_source[axis, 2] = step / block, (start - low + step / 2) / block - 0.5
    if min(counts) < 1:
        return np.full((size, size, 3), border, np.uint8)
    part: np.ndarray = image[lows[1] : lows[1] + counts[1] * block, lows[0] : lows[0] + counts[0] * block]
    part = block_means(part, block)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(part, to_source, (size, size), flags=flags, borderValue=border), np.uint8
    )


def cut_out(image: Image, box: ArrayLike, margin: float = 0.25, limit: int = 384) -> Image | None:
    """A copy of a box's pixels and a `margin` of its longer side, reduced to at most `limit` pixels.

    None if that lies outside the image.
    """
    x, y, w, h = np.ravel(box).tolist()
    pad = max(margin * max(w, h), 8)
    rows = slice(max(round(y - pad), 0), max(round(y + h + pad), 0))
    part = image[rows, max(round(x - pad), 0) : max(round(x + w + pad), 0)]
    if not part.size:
        return None
    scale = min(limit / max(part.shape[:2]), 1)
    size = [max(1, round(side * scale)) for side in part.shape[1::-1]]
    return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_AREA), np.uint8)


def as_batch(*images: Image) -> np.ndarray:
    """Images of one size as a network takes them: `(batch, 3, height, width)` floats from 0 to 255."""
    # Contiguous, since ONNX Runtime would otherwise make that copy itself, and far more slowly.
    return np.array(images).transpose(0, 3, 1, 2).astype(np.float32, "C")
