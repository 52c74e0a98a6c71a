"""Bundle adjustment of the cameras' clocks and poses, with the subject's positions as the only points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zoo.flight.cameras import unit
from zoo.flight.locating.views import CLOCK, DRIFT, FOCAL, PARAMETERS, POSITION, RADIAL, ROTATION, View
from zoo.flight.triangulation import MIN_ANGLE, Rays
from zoo.structures.boxes import Array

MIN_SAMPLES = 10
_MAX_RAYS = 6000
_ITERATIONS = 40
_HALF_STEP = 0.1  # seconds, for the rays' rates of change
_CORRELATION = 0.5  # seconds over which a tracker's error stays the same, and so counts once
_CLOCK_ERROR, _DRIFT_ERROR = 2.0, 5e-4
_TAIL = 4.0  # the degrees of freedom of the Student distributions of residuals and rotations


@dataclass(frozen=True)
class Adjustment:
    """Corrections, and how well the rays meet with them at a sample of times."""

    corrections: Array
    """`(cameras, PARAMETERS)`."""
    cost: float
    """The negative log evidence, up to a constant: the lower of two adjustments is the more probable."""
    times: Array
    points: Array
    information: Array
    """`(times, 3, 3)` inverse covariances of the `points`."""
    misses: Array
    """`(times, cameras)` angles between each ray and the subject's position; `NaN` where unseen."""
    ranges: Array
    seconds: Array
    """For how long each camera's rays cross another's."""
    covariance: Array
    """Of the flattened corrections."""
    sensitivity: Array
    """`(times, 3, cameras × PARAMETERS)`: how the positions move with the corrections."""

    def variances(self) -> Array:
        """`(times, 3)`: what the corrections' uncertainty adds to that of the positions."""
        return (self.sensitivity @ self.covariance * self.sensitivity).sum(axis=-1)


def prior_errors(view: View) -> Array:
    """The standard deviation of each of a view's corrections."""
    e, errors = view.errors, np.empty(PARAMETERS)
    errors[[CLOCK, DRIFT, FOCAL, RADIAL]] = _CLOCK_ERROR, _DRIFT_ERROR, e.focal, e.focal
    errors[ROTATION], errors[POSITION] = (e.tilt, e.tilt, e.heading), (e.horizontal, e.horizontal, e.vertical)
    return errors


def adjust(
    views: Sequence[View],
    start: Array,
    free: NDArray[np.bool_],
    pixels: float,
    max_gap: float,
    steps: int = _ITERATIONS,
) -> Adjustment | None:
    """Gauss-Newton on the `free` corrections, from `start`. `None` if too few rays cross.

    The positions are eliminated by their Schur complement, and residuals have a Student distribution whose
    scale shrinks with them, down to `pixels`.
    """
    times, duration = _sample_times(views, start, max_gap)
    errors = np.array([prior_errors(view) for view in views]) * free
    floor = pixels / np.array([view.focal for view in views])
    centre = np.zeros_like(start)
    centre[:, CLOCK] = start[:, CLOCK]
    corrections, independent = start.copy(), max(duration / _CORRELATION, 2 * MIN_SAMPLES)
    remaining = steps if free.any() else 0
    while True:
        crossing = _Crossing.of(views, corrections, times, floor, max_gap)
        if crossing is None:
            return None
        share = min(independent / len(crossing.times), 1.0)
        matrix, gradient, sensitivity = crossing.normal_equations()
        # In units of the priors. A rotation's prior has heavy tails: a compass can be far off.
        scale, whitened = errors.ravel(), np.divide(corrections - centre, errors, out=0 * errors, where=free)
        prior, penalty = np.ones_like(whitened), whitened**2 / 2
        prior[:, ROTATION] = (_TAIL + 1) / (_TAIL + whitened[:, ROTATION] ** 2)
        penalty[:, ROTATION] = (_TAIL + 1) / 2 * np.log1p(whitened[:, ROTATION] ** 2 / _TAIL)
        hessian = share * matrix * np.outer(scale, scale) + np.diag(prior.ravel())
        step = -np.linalg.solve(hessian, share * gradient * scale + (prior * whitened).ravel())
        if not remaining or step @ hessian @ step < 0.02:
            break
        remaining -= 1
        step = (step * scale).reshape(corrections.shape)
        corrections += step / max(
            1, np.abs(step[:, CLOCK]).max() / 0.5, np.abs(step[:, ROTATION]).max() / 0.2
        )
    occam = (np.linalg.slogdet(hessian)[1] - np.log(prior).sum()) / 2
    return Adjustment(
        corrections,
        crossing.loss + (penalty.sum() + occam) / independent,
        crossing.times,
        crossing.points,
        crossing.information(),
        crossing.misses,
        crossing.ranges,
        np.isfinite(crossing.misses).sum(axis=0) * duration / len(times),
        np.linalg.inv(hessian) * np.outer(scale, scale),
        sensitivity,
    )


def _sample_times(views: Sequence[View], corrections: Array, max_gap: float) -> tuple[Array, float]:
    """Times spread over those at which two cameras saw the subject, and how many seconds those last."""
    tick = max(_HALF_STEP / 2, *(float(np.median(np.diff(view.times))) for view in views))
    ticks = [
        np.unique(np.round((v.times + c[CLOCK]) / tick)) for v, c in zip(views, corrections, strict=True)
    ]
    found, counts = np.unique(np.concatenate(ticks), return_counts=True)
    shared = found[counts > 1] * tick
    return shared[:: len(shared) * len(views) // _MAX_RAYS + 1], len(shared) * tick


@dataclass(frozen=True)
class _Crossing:
    """The rays at the times when two or more cross, linearised. Arrays are `(times, cameras, ...)`."""

    times: Array
    points: Array
    misses: Array
    ranges: Array
    loss: float
    weights: Array
    residuals: Array
    by_point: Array
    by_correction: Array

    @classmethod
    def of(
        cls, views: Sequence[View], corrections: Array, times: Array, floor: Array, max_gap: float
    ) -> "_Crossing | None":
        parts = [
            _linearised(v, c, times, f, max_gap) for v, c, f in zip(views, corrections, floor, strict=True)
        ]
        origins, directions, by_origin, by_direction = (np.stack(p, axis=1) for p in zip(*parts, strict=True))
        seen = np.isfinite(directions[..., 0])
        directions = np.nan_to_num(directions)
        sines = np.linalg.norm(np.cross(directions, unit(directions.sum(axis=1))[:, None]), axis=-1)
        rows = (seen.sum(axis=1) > 1) & (sines.max(axis=1, initial=0) > MIN_ANGLE / 2)
        if rows.sum() < MIN_SAMPLES:
            return None
        seen, origins, directions = seen[rows], origins[rows], directions[rows]
        rays, weights, ranges = Rays(origins, directions, floor), seen * 1.0, np.ones(seen.shape)
        for _ in range(5):
            matrix, vector = rays.normal_equations(weights / ranges**2)
            ridge = 1e-12 * np.trace(matrix, axis1=1, axis2=2)[:, None, None] * np.eye(3)
            points = np.linalg.solve(matrix + ridge, vector[..., None])[..., 0]
            offsets = points[:, None] - origins
            ranges = np.maximum(np.linalg.norm(offsets, axis=-1), 0.1)
            sights = offsets / ranges[..., None]
            misses = np.linalg.norm(sights - directions, axis=-1)
            squares = np.square(misses / floor)
            spread = max(1.0, 2 * np.median(squares[seen]))
            weights = seen / floor**2 * (_TAIL + 2) / (_TAIL * spread + squares)
        views_at = seen.sum(axis=1, keepdims=True)
        # n rays leave 2n - 3 residuals free.
        freedom = seen * (2 * views_at - 3) / views_at
        loss = (freedom * np.log1p(squares / np.where(seen, freedom, 1))).sum(axis=1).mean() / 2
        by_point = (np.eye(3) - sights[..., None] * sights[..., None, :]) / ranges[..., None, None]
        by_correction = -by_point @ by_origin[rows] - by_direction[rows]
        return cls(
            times[rows],
            points,
            np.where(seen, misses, np.nan),
            ranges,
            float(loss),
            weights,
            sights - directions,
            by_point,
            by_correction,
        )

    def information(self) -> Array:
        """Each point's Gauss-Newton matrix."""
        matrices = (self.by_point * self.weights[..., None, None] @ self.by_point).sum(axis=1)
        return matrices + 1e-9 * np.trace(matrices, axis1=1, axis2=2)[:, None, None] * np.eye(3)

    def normal_equations(self) -> tuple[Array, Array, Array]:
        """The corrections' Gauss-Newton matrix and gradient without the points, and the points' response."""
        count, cameras = self.weights.shape
        weighted_point = self.by_point * self.weights[..., None, None]
        weighted = self.by_correction * self.weights[..., None, None]
        mixed = (weighted_point @ self.by_correction).swapaxes(1, 2).reshape(count, 3, -1)
        sensitivity = -np.linalg.inv(self.information()) @ mixed
        matrix = mixed.reshape(3 * count, -1).T @ sensitivity.reshape(3 * count, -1)
        for camera in range(cameras):
            block = slice(camera * PARAMETERS, (camera + 1) * PARAMETERS)
            left, right = (part[:, camera].reshape(-1, PARAMETERS) for part in (weighted, self.by_correction))
            matrix[block, block] += left.T @ right
        gradient = np.einsum("tcip,tci->cp", weighted, self.residuals).ravel()
        gradient += np.einsum(
            "tip,ti->p", sensitivity, np.einsum("tcij,tcj->ti", weighted_point, self.residuals)
        )
        return matrix, gradient, sensitivity


def _linearised(
    view: View, correction: Array, times: Array, noise: float, max_gap: float
) -> tuple[Array, ...]:
    """A view's origins and directions, and their `(times, 3, PARAMETERS)` derivatives by its corrections."""
    origins, directions, rotations = view.rays(times, correction, max_gap)
    nudge = _HALF_STEP * np.eye(PARAMETERS)[CLOCK]
    later, earlier = (view.rays(times, correction + sign * nudge, max_gap) for sign in (1, -1))
    change = later[1] - earlier[1]
    # An outlier among the three would pass for a fast motion, which pins the clock.
    bend = np.linalg.norm(later[1] + earlier[1] - 2 * directions, axis=1)
    smooth = bend < np.maximum(10 * noise, np.linalg.norm(change, axis=1) / 2)
    if not smooth.all() and np.isfinite(bend).any():
        smooth |= bend < 3 * np.nanmedian(bend)
    directions[~smooth] = np.nan
    by_origin, by_direction = np.zeros((2, len(times), 3, PARAMETERS))
    for jacobian, difference in ((by_origin, later[0] - earlier[0]), (by_direction, change)):
        jacobian[..., CLOCK] = difference / (2 * _HALF_STEP)
        jacobian[..., DRIFT] = jacobian[..., CLOCK] * (times - correction[CLOCK] - view.middle)[:, None]
    by_origin[..., POSITION] = np.eye(3)
    by_direction[..., ROTATION] = np.cross(view.axes(rotations), directions[..., None], axis=1)
    depth = (rotations[..., 2] * directions).sum(axis=1, keepdims=True)
    by_direction[..., FOCAL] = depth * (rotations[..., 2] - depth * directions)
    by_direction[..., RADIAL] = by_direction[..., FOCAL] * (1 - depth**2)
    return origins, directions, by_origin, np.nan_to_num(by_direction)
