"""Parts of an image at a fixed resolution, so that a search costs the same in an image of any size."""

from dataclasses import dataclass

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image, from_corners, to_corners

SIDE = 192
"""The longer side of a window's pixels."""


def bounds(image: Image) -> Array:
    """The whole image, as a box."""
    return np.array([0, 0, image.shape[1], image.shape[0]], float)


def resize(image: Image, width: int, height: int) -> Image:
    """Resample without aliasing."""
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), np.uint8)


def to_lab(image: Image) -> np.ndarray:
    """CIELAB from 0 to 255, with chroma doubled so that a colour counts for more than a shadow."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2Lab) * np.array([1, 2, 2], np.float32)


@dataclass(frozen=True)
class Window:
    """The `pixels` that show `box` of an image."""

    box: Array
    pixels: Image

    @staticmethod
    def around(image: Image, centre: Array, size: Array | float, square: bool = False) -> "Window":
        """Moved and cut to lie within the image. With `square`, its pixels are stretched to a square."""
        limits = bounds(image)[2:]
        extent = np.clip(np.ceil(size), 1, limits)
        corner = np.clip(np.round(centre - extent / 2), 0, limits - extent)
        (left, top), (width, height) = corner.astype(int), extent.astype(int)
        shape = np.full(2, SIDE) if square else np.ceil(extent * SIDE / extent.max()).astype(int)
        part = image[top : top + height, left : left + width]
        # Averaging every pixel of a 4K window would take longer than all the rest.
        if (extent >= 4 * shape).any():
            sampled = cv2.resize(part, (2 * shape).tolist(), interpolation=cv2.INTER_LINEAR)
            part = np.asarray(sampled, np.uint8)
        return Window(np.concatenate([corner, extent]), resize(part, *shape.tolist()))

    def to_image(self, boxes: Array, pixels: np.ndarray) -> Array:
        """`(..., 4)` boxes in `pixels`, this window at any resolution, as boxes in the image."""
        return boxes * np.tile(self.box[2:] / pixels.shape[1::-1], 2) + [*self.box[:2], 0, 0]

    def from_image(self, boxes: Array, pixels: np.ndarray) -> Array:
        """The inverse of `to_image`."""
        return (boxes - [*self.box[:2], 0, 0]) * np.tile(pixels.shape[1::-1] / self.box[2:], 2)

    def cuts(self, boxes: Array, image: Image, margin: float) -> np.ndarray:
        """Which boxes reach an edge of the window that is not the image's, within a `margin` of its side."""
        corners = to_corners(self.box)
        gaps = (to_corners(boxes) - corners) * [1, 1, -1, -1]
        inner = corners != to_corners(bounds(image))
        return np.asarray(((gaps < margin * self.box[2:].max()) & inner).any(axis=-1))


def enclose(first: Array, second: Array) -> Array:
    """The smallest boxes around both, broadcast over `(..., 4)`."""
    a, b = to_corners(first), to_corners(second)
    low, high = np.minimum(a, b)[..., :2], np.maximum(a, b)[..., 2:]
    return from_corners(np.concatenate([low, high], axis=-1))
