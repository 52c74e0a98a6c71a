"""OpenCV's camera model: x right, y down, z forward. In the world z is up."""

from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation, Slerp

from zoo.structures.boxes import Array
from zoo.validation import check_number

_LEVEL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""Camera to world, for a camera that looks along +x."""


def unit(vectors: Array) -> Array:
    """`(..., 3)` vectors at length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def attitude(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike = 0.0) -> Array:
    """`(..., 3, 3)` camera to world. Yaw is from +x toward +y, pitch is up, roll lowers the right side."""
    angles = np.stack(np.broadcast_arrays(yaw, np.negative(pitch), roll), axis=-1)
    return Rotation.from_euler("ZYX", angles).as_matrix() @ _LEVEL


def bearing(offsets: Array) -> Array:
    """The `(..., 2)` yaw and pitch that look along `(..., 3)` offsets."""
    x, y, z = np.moveaxis(offsets, -1, 0)
    return np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1)


@dataclass(frozen=True)
class Intrinsics:
    """An image's width and height, its 3×3 camera matrix and OpenCV's distortion coefficients."""

    resolution: tuple[int, int]
    matrix: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))

    @classmethod
    def ideal(cls, width: float, height: float, view_degrees: float) -> Self:
        """Square pixels, no distortion, and this horizontal field of view."""
        check_number("camera.width", width, 64, 8192)
        check_number("camera.height", height, 64, 8192)
        check_number("camera.view_degrees", view_degrees, 1, 170)
        focal = width / 2 / np.tan(np.radians(view_degrees) / 2)
        return cls(
            (round(width), round(height)),
            np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]),
        )

    @property
    def focal(self) -> float:
        """Pixels to a radian, at the image's centre."""
        return float(np.sqrt(self.matrix[0, 0] * self.matrix[1, 1]))

    def project(self, points: Array) -> Array:
        """`(n, 3)` points in the camera's frame to `(n, 2)` pixels. Those behind it are `NaN`."""
        pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0]
        return np.where(points[:, 2:] > 0, pixels.reshape(-1, 2), np.nan)

    def shows(self, pixels: Array) -> NDArray[np.bool_]:
        """Which of `(n, 2)` pixels are in the image."""
        return np.asarray(((pixels >= 0) & (pixels <= self.resolution)).all(axis=-1))

    def directions(self, pixels: Array) -> Array:
        """`(n, 2)` pixels to unit vectors in the camera's frame: `NaN` where the lens model has none."""
        found, rest = np.full((len(pixels), 3), np.nan), np.arange(len(pixels))
        matrix, distortion = self.matrix, self.distortion
        flat = (pixels - matrix[:2, 2]) / matrix.diagonal()[:2]
        # Newton's method: OpenCV's own fixed-point iteration stalls near the corners of a wide lens.
        for _ in range(20 if len(pixels) else 0):
            points = np.column_stack([flat, np.ones(len(flat))])
            shown, slopes = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, distortion)
            miss, slopes = pixels[rest] - shown.reshape(-1, 2), slopes[:, 3:5].reshape(-1, 2, 2)
            # Beyond the radius at which the polynomial turns back, it describes no lens.
            sound = (np.linalg.det(slopes) > 1e-6) & (slopes[:, 0, 0] > 0)
            done = np.abs(miss).max(axis=1) < 1e-6
            found[rest[sound & done]] = unit(points[sound & done])
            going = sound & ~done
            if not going.any():
                break
            flat = flat[going] + np.linalg.solve(slopes[going], miss[going, :, None])[..., 0]
            rest = rest[going]
        return found


@dataclass(frozen=True)
class CameraPoses:
    """Where a camera was at rising `times`, and its camera-to-world rotations. One pose holds for ever."""

    times: Array
    positions: Array
    rotations: Rotation

    def covers(self, times: Array, max_gap: float) -> NDArray[np.bool_]:
        """Which times are logged, or lie between poses that are at most `max_gap` apart."""
        return np.ones(len(times), bool) if len(self.times) == 1 else bridged(self.times, times, max_gap)

    def at(self, times: Array) -> tuple[Array, Rotation]:
        """The interpolated positions and rotations."""
        if len(self.times) == 1:
            return np.tile(self.positions, (len(times), 1)), self.rotations[0]
        turning = Slerp(self.times, self.rotations)
        return interpolate(self.times, self.positions, times), turning(np.clip(times, *self.times[[0, -1]]))


def interpolate(known: Array, values: Array, times: Array) -> Array:
    """`(n, k)` values at `known` times, linearly at other `times`."""
    return np.column_stack([np.interp(times, known, column) for column in values.T])


def bridged(known: Array, times: Array, max_gap: float) -> NDArray[np.bool_]:
    """Which times are `known`, to a microsecond, or lie between known ones at most `max_gap` apart."""
    before, after = known.searchsorted(times + 1e-6, "right") - 1, known.searchsorted(times - 1e-6)
    inside = (before >= 0) & (after < len(known))
    return inside & (known.take(after, mode="clip") - known.take(before, mode="clip") <= max_gap)
