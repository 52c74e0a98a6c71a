"""OpenCV's camera model: x right, y down, z forward. In the world z is up."""

from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation, Slerp

from zoo.structures.boxes import Array
from zoo.validation import check_integer, check_number

_LEVEL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""The camera-to-world rotation of a level camera that faces +x."""


def unit(vectors: Array) -> Array:
    """Normalise `(..., 3)` vectors. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def attitude(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike = 0.0) -> Array:
    """`(..., 3, 3)` camera-to-world rotations from Euler angles in radians.

    Yaw is from +x toward +y, positive pitch is up, and positive roll lowers the right side.
    """
    angles = np.stack(np.broadcast_arrays(yaw, np.negative(pitch), roll), axis=-1)
    return Rotation.from_euler("ZYX", angles).as_matrix() @ _LEVEL


def bearing(offsets: Array) -> Array:
    """The `(..., 2)` yaw and pitch of `(..., 3)` direction vectors."""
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
        """A pinhole camera with square pixels, no distortion, and this horizontal field of view."""
        check_integer("camera.width", width, 64, 8192)
        check_integer("camera.height", height, 64, 8192)
        check_number("camera.view_degrees", view_degrees, 1, 170)
        focal = width / 2 / np.tan(np.radians(view_degrees) / 2)
        return cls(
            (round(width), round(height)),
            np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]),
        )

    @property
    def focal(self) -> float:
        """The focal length in pixels, which is the pixels per radian at the image's centre."""
        return float(np.sqrt(self.matrix[0, 0] * self.matrix[1, 1]))

    def project(self, points: Array) -> Array:
        """`(n, 3)` points in the camera's frame to `(n, 2)` pixels. Those behind it are `NaN`."""
        pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), self.matrix, self.distortion)[0]
        return np.where(points[:, 2:] > 0, pixels.reshape(-1, 2), np.nan)

    def in_image(self, pixels: Array) -> NDArray[np.bool_]:
        """Which of `(n, 2)` pixels are in the image."""
        return np.asarray(((pixels >= 0) & (pixels <= self.resolution)).all(axis=-1))

    def directions(self, pixels: Array) -> Array:
        """Unproject `(n, 2)` pixels to unit rays in the camera's frame; `NaN` if undistortion fails."""
        rays, pending = np.full((len(pixels), 3), np.nan), np.arange(len(pixels))
        matrix, distortion = self.matrix, self.distortion
        normalised = (pixels - matrix[:2, 2]) / matrix.diagonal()[:2]
        # Newton's method: OpenCV's own fixed-point iteration stalls near the corners of a wide lens.
        for _ in range(20 if len(pixels) else 0):
            points = np.column_stack([normalised, np.ones(len(normalised))])
            projected, jacobians = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, distortion)
            residual = pixels[pending] - projected.reshape(-1, 2)
            jacobians = jacobians[:, 3:5].reshape(-1, 2, 2)
            # Beyond the radius at which the distortion polynomial stops being monotonic, it is invalid.
            valid = (np.linalg.det(jacobians) > 1e-6) & (jacobians[:, 0, 0] > 0)
            done = np.abs(residual).max(axis=1) < 1e-6
            rays[pending[valid & done]] = unit(points[valid & done])
            active = valid & ~done
            if not active.any():
                break
            normalised = (
                normalised[active] + np.linalg.solve(jacobians[active], residual[active, :, None])[..., 0]
            )
            pending = pending[active]
        return rays


@dataclass(frozen=True)
class CameraPoses:
    """A camera's positions and camera-to-world rotations at increasing `times`. One pose is static."""

    times: Array
    positions: Array
    rotations: Rotation

    def covers(self, times: Array, max_gap: float) -> NDArray[np.bool_]:
        """Which times are logged, or lie between poses that are at most `max_gap` apart."""
        return np.ones(len(times), bool) if len(self.times) == 1 else within_gaps(self.times, times, max_gap)

    def at(self, times: Array) -> tuple[Array, Rotation]:
        """The interpolated positions and rotations."""
        if len(self.times) == 1:
            return np.tile(self.positions, (len(times), 1)), self.rotations[0]
        slerp = Slerp(self.times, self.rotations)
        return interpolate(self.times, self.positions, times), slerp(np.clip(times, *self.times[[0, -1]]))


@dataclass(frozen=True)
class Camera:
    """A calibrated camera. `time_offset` is added to its observations' times to give the common clock's."""

    intrinsics: Intrinsics
    poses: CameraPoses
    time_offset: float = 0.0


def interpolate(known: Array, values: Array, times: Array) -> Array:
    """Linearly interpolate `(n, k)` values from the `known` times to other `times`."""
    return np.column_stack([np.interp(times, known, column) for column in values.T])


def within_gaps(known: Array, times: Array, max_gap: float) -> NDArray[np.bool_]:
    """Which times are `known`, to a microsecond, or lie between known ones at most `max_gap` apart."""
    before, after = known.searchsorted(times + 1e-6, "right") - 1, known.searchsorted(times - 1e-6)
    inside = (before >= 0) & (after < len(known))
    return inside & (known.take(after, mode="clip") - known.take(before, mode="clip") <= max_gap)
