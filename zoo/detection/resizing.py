"""Bringing an image to the size that a network takes."""

import cv2
import numpy as np

from zoo.ops.crops import block_means
from zoo.structures.boxes import Image

GREY = 114
"""YOLOX's padding."""
MIN_BILINEAR = 2 / 3
"""From this ratio on, bilinear sampling aliases little. It is four times as fast as averaging areas."""


def fit(image: Image, width: int, height: int, enlarge: bool = False) -> tuple[Image, tuple[float, float]]:
    """`image` resized to lie within `width` × `height`, and the x and y factors back to its own pixels."""
    ratio = min(width / image.shape[1], height / image.shape[0])
    if ratio == 1 or (ratio > 1 and not enlarge):
        return image, (1.0, 1.0)
    size = max(1, round(image.shape[1] * ratio)), max(1, round(image.shape[0] * ratio))
    scale = image.shape[1] / size[0], image.shape[0] / size[1]
    if MIN_BILINEAR <= 2 * ratio < 1 and image.shape[0] % 2 == image.shape[1] % 2 == 0:
        image, ratio = block_means(image, 2), 2 * ratio
    method = cv2.INTER_AREA if ratio < MIN_BILINEAR else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8), scale


def pad(image: Image, width: int, height: int, border: int = cv2.BORDER_CONSTANT) -> Image:
    """`image` at the top left of `width` × `height`."""
    below, beside = height - image.shape[0], width - image.shape[1]
    return np.asarray(cv2.copyMakeBorder(image, 0, below, 0, beside, border, value=(GREY,) * 3), np.uint8)


def extend(image: Image, width: int, height: int) -> Image:
    """`image` with its last row and column repeated: a grey edge on the sky could pass for an object."""
    return image if image.shape[:2] == (height, width) else pad(image, width, height, cv2.BORDER_REPLICATE)


def pad_to_multiple(image: Image, multiple: int) -> Image:
    """`image`, extended until `multiple` divides its sides."""
    height, width = (side + -side % multiple for side in image.shape[:2])
    return extend(image, width, height)
