"""One camera's view of the subject, and the corrections to its clock, pose and lens."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from zoo.flight.cameras import Camera, CameraPoses, interpolate, unit, within_gaps
from zoo.structures.boxes import Array

CLOCK, DRIFT, FOCAL, RADIAL, PARAMETERS = 0, 1, 8, 9, 10
ROTATION, POSITION = slice(2, 5), slice(5, 8)
"""A camera's corrections: seconds added to its clock, and more for each second after the middle of its
observations; a rotation vector about `View.axes`; metres added to its position; the logarithm of a factor on
its focal length; and that logarithm's growth with the squared sine of a ray's angle from the axis."""


@dataclass(frozen=True)
class PoseErrors:
    """Standard deviations of the constant errors in a camera's stated pose, in radians and metres."""

    heading: float = float(np.radians(2))
    tilt: float = float(np.radians(2))
    horizontal: float = 0.3
    vertical: float = 0.3
    focal: float = 0.02
    """As a fraction."""


@dataclass(frozen=True)
class View:
    """The subject's `(n, 3)` unit directions in a camera's frame, at increasing times."""

    times: Array
    directions: Array
    poses: CameraPoses
    focal: float
    errors: PoseErrors = PoseErrors()
    shared_clock: bool = False
    """Whether the poses are on the observations' clock, as telemetry is, and not on the common one."""
    clock_known: bool = True
    """False if the clock may be off by any time."""
    dropped: int = 0
    """The observations that had no ray."""

    @classmethod
    def of(cls, camera: Camera, observations: Array) -> Self:
        """From rows of `time, u, v`, without those that the lens model cannot unproject."""
        directions = camera.intrinsics.directions(observations[:, 1:])
        usable = np.isfinite(directions).all(axis=1)
        times = observations[usable, 0] + camera.time_offset
        return cls(
            times, directions[usable], camera.poses, camera.intrinsics.focal, dropped=int((~usable).sum())
        )

    @property
    def moving(self) -> bool:
        """Whether the camera has a pose log."""
        return len(self.poses.times) > 1

    @cached_property
    def middle(self) -> float:
        """The time about which the clock drifts."""
        return float(self.times[0] + self.times[-1]) / 2 if len(self.times) else 0.0

    def axes(self, rotations: Array) -> Array:
        """`(..., 3, 3)` columns right, ahead and up: level axes that turn with a moving camera's heading.

        A gimbal's errors are constant about these. A fixed camera has the world's axes.
        """
        if not self.moving:
            return np.broadcast_to(np.eye(3), rotations.shape)
        heading = np.arctan2(rotations[..., 1, 0], rotations[..., 0, 0])
        cos, sin, zero = np.cos(heading), np.sin(heading), np.zeros_like(heading)
        return np.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], -1).reshape(rotations.shape)

    def rays(self, times: Array, correction: Array, max_gap: float) -> tuple[Array, Array, Array]:
        """The corrected origins, directions and rotations at common `times`; `NaN` directions if unseen."""
        own = self.middle + (times - correction[CLOCK] - self.middle) / (1 + correction[DRIFT])
        posed = own if self.shared_clock else times
        origins, rotations = self._poses_at(posed)
        rotations = self._turned(rotations, correction)
        local = _through_lens(interpolate(self.times, self.directions, own), correction)
        local[~(within_gaps(self.times, own, max_gap) & self.poses.covers(posed, max(1.0, max_gap)))] = np.nan
        return origins + correction[POSITION], np.einsum("nij,nj->ni", rotations, local), rotations

    def corrected(self, correction: Array) -> Self:
        """The view with `correction` applied."""
        if not correction.any():
            return self

        def common(times: Array) -> Array:
            return times + correction[CLOCK] + correction[DRIFT] * (times - self.middle)

        poses = CameraPoses(
            common(self.poses.times) if self.shared_clock else self.poses.times,
            self.poses.positions + correction[POSITION],
            Rotation.from_matrix(self._turned(self._matrices, correction)),
        )
        directions = _through_lens(self.directions, correction)
        return replace(self, times=common(self.times), directions=directions, poses=poses)

    @cached_property
    def _matrices(self) -> Array:
        return self.poses.rotations.as_matrix()

    def _poses_at(self, times: Array) -> tuple[Array, Array]:
        """Matrices are blended linearly, which is much faster than slerp and as good for small steps."""
        known = self.poses.times
        place = np.interp(times, known, np.arange(len(known)))
        before = place.astype(int)
        after, share = np.minimum(before + 1, len(known) - 1), (place - before)[:, None, None]
        rotations = self._matrices[before] * (1 - share) + self._matrices[after] * share
        rotations /= np.maximum(np.linalg.norm(rotations, axis=1, keepdims=True), 1e-9)
        return interpolate(known, self.poses.positions, times), rotations

    def _turned(self, rotations: Array, correction: Array) -> Array:
        if not correction[ROTATION].any():
            return rotations
        axes = self.axes(rotations)
        turn = Rotation.from_rotvec(correction[ROTATION]).as_matrix()
        return axes @ turn @ axes.swapaxes(-1, -2) @ rotations


def _through_lens(directions: Array, correction: Array) -> Array:
    scaled = directions.copy()
    scaled[:, 2] *= np.exp(correction[FOCAL] + correction[RADIAL] * (1 - directions[:, 2] ** 2))
    return unit(scaled)
