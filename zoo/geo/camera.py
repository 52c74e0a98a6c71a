"""A camera on a gimbal: its orientation, its lens, and its pose over the ground in each view.

Angles are in radians and in a gimbal's order: heading clockwise from north, then roll about the level axis
along that heading, then pitch. Unlike yaw, pitch and roll, this order is not singular straight down.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zoo.flight.cameras import Intrinsics, attitude, interpolate
from zoo.geo.geodesy import LocalFrame, wrap
from zoo.structures.boxes import Array

STATE = 10
X, Y, Z, HEADING, PITCH, ROLL, FOCAL, LEVEL, SLOPE_X, SLOPE_Y = range(STATE)
"""The columns of a view's state. `FOCAL` is the logarithm of the focal length over that of the intrinsics.
The ground is the plane that has the height `LEVEL` below the camera, and rises by the slopes."""
ANGLES = slice(HEADING, ROLL + 1)
_CHUNK = 50_000


def rotations(angles: Array) -> Array:
    """`(..., 3, 3)` camera-to-world rotations from `(..., 3)` heading, pitch and roll."""
    (sh, sp, sr), (ch, cp, cr) = np.moveaxis(np.sin(angles), -1, 0), np.moveaxis(np.cos(angles), -1, 0)
    right, ahead, up = [cr, -sr * cp, sr * sp], [0.0, sp, cp], [-sr, -cr * cp, cr * sp]
    east = [ch * r + sh * a for r, a in zip(right, ahead, strict=True)]
    north = [ch * a - sh * r for r, a in zip(right, ahead, strict=True)]
    return np.stack([*east, *north, *up], axis=-1).reshape(*angles.shape[:-1], 3, 3)


def tilt(up: Array) -> tuple[Array, Array]:
    """The pitch and roll of a camera in whose frame the vertical is the `(..., 3)` vector `up`."""
    x, y, z = np.moveaxis(up, -1, 0)
    return np.arctan2(z, -y), np.arctan2(-x, np.hypot(y, z))


def gimbal_angles(heading: Array, pitch: Array, roll: Array) -> Array:
    """`(n, 3)` radians in a gimbal's order, from logged degrees, whose roll is about the optical axis.

    An unknown heading or pitch stays NaN, and an unknown roll is 0.
    """
    logged = np.radians(np.column_stack([heading, pitch, roll]))
    yaw, tipped, rolled = np.nan_to_num(logged).T
    matrices = attitude(np.pi / 2 - yaw, tipped, np.where(np.isnan(logged[:, 1]), 0, rolled))
    pitch, roll = tilt(matrices[:, 2])
    ahead = matrices[:, :2, 1] * np.sin(pitch)[:, None] + matrices[:, :2, 2] * np.cos(pitch)[:, None]
    return np.column_stack([np.arctan2(*ahead.T) + 0 * logged[:, 0], pitch + 0 * logged[:, 1], roll])


def pinhole(size: tuple[int, int], focal_35mm: float, pixel_aspect: float = 1.0) -> Intrinsics:
    """A distortion-free lens of a 35 mm equivalent focal length.

    The equivalence is by the diagonal. An image that is wider than 3:2 is taken to be cut from a 3:2 one.
    """
    width, height = size
    long, short = sorted((width * pixel_aspect, height), reverse=True)
    focal = focal_35mm * np.hypot(long, max(short, long / 1.5)) / np.hypot(36, 24)
    return Intrinsics(
        size, np.array([[focal / pixel_aspect, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    )


def normalised(intrinsics: Intrinsics, pixels: Array) -> Array:
    """`(..., 2)` pixels as undistorted points on the plane z = 1; NaN outside the lens model's range."""
    if not intrinsics.distortion.any() or not pixels.size:
        return (pixels - intrinsics.matrix[:2, 2]) / intrinsics.matrix.diagonal()[:2]
    flat = pixels.reshape(-1, 2)
    rays = np.concatenate([intrinsics.directions(flat[i : i + _CHUNK]) for i in range(0, len(flat), _CHUNK)])
    return (rays[:, :2] / rays[:, 2:]).reshape(pixels.shape)


def rays(states: Array, points: Array) -> Array:
    """The `(n, k, 3)` world directions of `(n, k, 2)` normalised points in `n` views. Not of unit length."""
    depth = np.broadcast_to(np.exp(states[:, FOCAL])[:, None, None], (*points.shape[:2], 1))
    return np.concatenate([points, depth], axis=-1) @ rotations(states[:, ANGLES]).transpose(0, 2, 1)


def with_ground(states: Array, others: Array) -> Array:
    """`states`, each over the ground plane of one of `others`."""
    rise = np.nan_to_num((others[:, SLOPE_X:] * (states[:, :2] - others[:, :2])).sum(axis=1))
    return np.column_stack([states[:, :LEVEL], others[:, LEVEL] + rise, others[:, SLOPE_X:]])


@dataclass(frozen=True)
class Views:
    """A camera's `(n, STATE)` states in a local frame, and their covariances. What is unknown is NaN."""

    frame: LocalFrame
    times: Array
    states: Array
    covariances: Array

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "Views":
        return Views(self.frame, self.times[rows], self.states[rows], self.covariances[rows])

    def errors(self) -> Array:
        """`(n, STATE)` standard deviations."""
        return np.sqrt(self.covariances.diagonal(axis1=1, axis2=2))

    def at(self, times: Array) -> "Views":
        """The poses interpolated at other times, each with the ground and the covariance of the next view."""
        states = self.states.copy()
        known = np.isfinite(states[:, HEADING])
        states[known, HEADING] = np.unwrap(states[known, HEADING])
        states = interpolate(self.times, states, times)
        states[:, HEADING] = wrap(states[:, HEADING])
        following = self.times.searchsorted(times).clip(max=len(self) - 1)
        return Views(
            self.frame, times, with_ground(states, self.states[following]), self.covariances[following]
        )
