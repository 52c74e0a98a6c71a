"""Rendered ground, and sprites pasted on images."""

import cv2
import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from zoo.scenes.figures import Sprite, colour
from zoo.structures.boxes import Array, Image


def mottle(rng: Generator, width: int, height: int, cell: float, channels: int = 1) -> np.ndarray:
    """`(height, width, channels)` value noise of about unit variance, with features of `cell` pixels."""
    grid = rng.standard_normal((round(height / cell) + 2, round(width / cell) + 2, channels), np.float32)
    return cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC).reshape(height, width, channels)


def ground(rng: Generator, width: int, height: int) -> Image:
    """Fields, roads, roofs and bushes, from above."""
    earth = rng.uniform((70, 90, 50), (170, 160, 120)).astype(np.float32)
    canvas = earth + 9 * mottle(rng, width, height, 120, 3)
    places = rng.uniform(0, (width, height), (width * height // 6000 + 8, 2)).astype(int).tolist()
    for start, end in zip(places[:3], places[3:6], strict=True):
        far = (np.array(start) + 9 * np.subtract(end, start) * [[-1], [1]]).tolist()
        cv2.line(canvas, far[0], far[1], [rng.uniform(70, 150)] * 3, int(rng.integers(14, 50)), cv2.LINE_AA)
        cv2.line(canvas, far[0], far[1], [215.0] * 3, 1, cv2.LINE_AA)
    for place in places[6:]:
        if rng.random() < 0.25:
            roof = cv2.boxPoints((place, rng.uniform(8, 50, 2).tolist(), rng.uniform(0, 90)))
            cv2.fillConvexPoly(canvas, roof.astype(np.int32), colour(rng).tolist())
        else:
            cv2.circle(canvas, place, int(rng.integers(2, 12)), (earth * rng.uniform(0.4, 1.2)).tolist(), -1)
    canvas += 8 * mottle(rng, width, height, 20) + 6 * mottle(rng, width, height, 3)
    return np.clip(cv2.GaussianBlur(canvas, (3, 3), 0.7), 0, 255).astype(np.uint8)


@numba.njit(cache=True)
def _blend(behind: Image, front: np.ndarray, gains: np.ndarray, opacity: np.float32) -> None:
    one, half, white = np.float32(1), np.float32(0.5), np.float32(255)
    for row in range(front.shape[0]):
        for column in range(front.shape[1]):
            kept = one - front[row, column, 3] * opacity / white
            for channel in range(3):
                added = front[row, column, channel] * opacity * gains[channel]
                behind[row, column, channel] = min(behind[row, column, channel] * kept + added + half, white)


def paste(
    image: Image, sprite: Sprite, box: ArrayLike, light: ArrayLike = 1.0, opacity: float = 1.0
) -> Array:
    """Alpha-blend `sprite` over `box` in place, with the gain `light`. Returns the box in whole pixels."""
    x, y, w, h = np.round(np.asarray(box, dtype=float)).astype(int).tolist()
    w, h = max(1, w), max(1, h)
    left, top, right, bottom = max(0, x), max(0, y), min(image.shape[1], x + w), min(image.shape[0], y + h)
    if left < right and top < bottom:
        fitted = cv2.resize(
            sprite, (w, h), interpolation=cv2.INTER_AREA if w < sprite.shape[1] else cv2.INTER_LINEAR
        )
        part, gains = fitted[top - y : bottom - y, left - x : right - x], np.full(3, light, np.float32)
        _blend(image[top:bottom, left:right], part, gains, np.float32(opacity))
    return np.array([x, y, w, h], dtype=float)
