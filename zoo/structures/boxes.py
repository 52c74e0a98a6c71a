"""Box geometry. Inside the library a box is `x, y, w, h` in float pixels, from the top-left corner."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Image = NDArray[np.uint8]
"""RGB, `(height, width, 3)`."""


def centres(boxes: ArrayLike) -> Array:
    """`(..., 4)` boxes to their `(..., 2)` centres."""
    array = np.asarray(boxes, dtype=float)
    return array[..., :2] + array[..., 2:] / 2


def from_centres(centre: ArrayLike, size: ArrayLike) -> Array:
    """`(..., 2)` centres and sizes to `(..., 4)` boxes."""
    extent = np.asarray(size, dtype=float)
    return np.concatenate([np.asarray(centre) - extent / 2, extent], axis=-1)


def mean_sides(boxes: ArrayLike) -> Array:
    """The geometric mean `√(w·h)` of `(..., 4)` boxes, which normalises motion and search windows."""
    array = np.asarray(boxes, dtype=float)
    return np.sqrt(array[..., 2] * array[..., 3])


def to_corners(boxes: ArrayLike) -> Array:
    """`(..., 4)` boxes to `left, top, right, bottom`."""
    array = np.asarray(boxes, dtype=float)
    return np.concatenate([array[..., :2], array[..., :2] + array[..., 2:]], axis=-1)


def from_corners(corners: ArrayLike) -> Array:
    """`(..., 4)` of `left, top, right, bottom` to boxes."""
    array = np.asarray(corners, dtype=float)
    return np.concatenate([array[..., :2], array[..., 2:] - array[..., :2]], axis=-1)


def fill(image: np.ndarray, boxes: ArrayLike, value: ArrayLike) -> None:
    """Set the pixels of `(n, 4)` boxes, with their edges rounded, to `value`.

    >>> fill(image := np.zeros((2, 4), int), [(-3, 0.2, 4.6, 1), (3, 1, 5, 5), (-5, 0, 2, 2)], 7)
    >>> image.tolist()
    [[7, 7, 0, 0], [0, 0, 0, 7]]
    """
    for left, top, right, bottom in np.maximum(to_corners(boxes), 0).round().astype(int):
        image[top:bottom, left:right] = value


def enclose_rotated(boxes: ArrayLike, degrees: ArrayLike) -> Array:
    """The axis-aligned boxes around `(..., 4)` boxes rotated about their centres by `(...)` degrees."""
    array, angles = np.asarray(boxes, dtype=float), np.radians(np.asarray(degrees, dtype=float))[..., None]
    sizes = array[..., 2:]
    # Rounding makes right angles exact.
    enclosing = sizes * np.abs(np.cos(angles)).round(15) + sizes[..., ::-1] * np.abs(np.sin(angles)).round(15)
    return np.concatenate([array[..., :2] + (sizes - enclosing) / 2, enclosing], axis=-1)


def clip(boxes: ArrayLike, windows: ArrayLike) -> Array:
    """The part of each box that lies inside its window, broadcast like `intersection`."""
    limits = to_corners(windows)
    return from_corners(np.clip(to_corners(boxes), limits[..., [0, 1, 0, 1]], limits[..., [2, 3, 2, 3]]))


def intersection(a: ArrayLike, b: ArrayLike) -> Array:
    """The area that boxes share. Shapes broadcast: `a[:, None]` and `b[None]` give every pair."""
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    sides = np.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def iou(a: ArrayLike, b: ArrayLike) -> Array:
    """Intersection over union, broadcast like `intersection`. An empty or NaN box gives 0."""
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    shared = intersection(first, second)
    union = first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - shared
    return np.minimum(np.divide(shared, union, out=np.zeros_like(union), where=union > 0), 1)


def has_area(boxes: ArrayLike) -> NDArray[np.bool_]:
    """Which of `(..., 4)` boxes are finite with a positive width and height."""
    array = np.asarray(boxes, dtype=float)
    return np.isfinite(array).all(axis=-1) & (array[..., 2:] > 0).all(axis=-1)
