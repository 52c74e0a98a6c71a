"""Path parameterisations: how an optimiser's variables become paths.

A curve turns `(drones, size, variables)` into `(drones, size, HORIZON, 3)` target velocities, one per step.
`feasible_paths` then turns those into B-splines within the limits of speed and acceleration.
"""

import math
from typing import Any, Protocol

import numpy as np

from zoo.flight.limits import LIMIT_FRACTION, PERIOD, RATE, Limits
from zoo.flight.planning.dubins import dubins
from zoo.flight.planning.field import kernel
from zoo.flight.prediction import spline_basis
from zoo.structures.boxes import Array

HORIZON = 24
"""The steps of a plan before it brakes."""


class Curve(Protocol):
    """Each variable is a speed, from `-limits.speed` to `limits.speed`, or is scaled to that range."""

    def velocities(self, population: Array, initial_velocity: Array, limits: Limits) -> Array:
        """Each individual's target velocities, given the drones' `(drones, 3)` initial velocities."""

    def fit(self, velocities: Array) -> Array:
        """The individuals that approximate these velocities."""


class SplineCurve:
    """A cubic B-spline (equation 29). The variables are its velocity's control points, after the first."""

    def __init__(self, controls: int = 4) -> None:
        self._basis = spline_basis(np.arange(1, HORIZON + 1) / HORIZON, controls + 1, 2)
        self._inverse = np.linalg.pinv(self._basis)[1:]

    def velocities(self, population: Array, initial_velocity: Array, limits: Limits) -> Array:
        free = self._basis[:, 1:] @ population.reshape(*population.shape[:2], -1, 3)
        return free + self._basis[:, :1] * initial_velocity[:, None, None]

    def fit(self, velocities: Array) -> Array:
        return (self._inverse @ velocities).reshape(*velocities.shape[:2], -1)


class DubinsCurve:
    """Algorithm 2's curve: a Dubins path at constant speed and climb rate, over the plan's duration.

    The variables are the end's offset over the plan's duration, and the horizontal velocity on arrival, which
    gives the final heading. The turning radius is the smallest that the speed allows.
    """

    def velocities(self, population: Array, initial_velocity: Array, limits: Limits) -> Array:
        start = np.zeros((*population.shape[:2], 3))
        start[..., 2] = np.arctan2(initial_velocity[:, 1], initial_velocity[:, 0])[:, None]
        heading = np.arctan2(population[..., 4:], population[..., 3:4])
        end = np.concatenate([population[..., :2] * HORIZON * PERIOD, heading], axis=-1)
        speed = np.hypot(population[..., 0], population[..., 1])
        lengths, curvatures = dubins(start, end, np.maximum(speed**2 / limits.acceleration, 0.01))
        total, begins = lengths.sum(axis=-1, keepdims=True), lengths.cumsum(axis=-1) - lengths
        travelled = (total * (np.arange(HORIZON) + 0.5) / HORIZON)[..., None] - begins[..., None, :]
        turned = (travelled.clip(0, lengths[..., None, :]) * curvatures[..., None, :]).sum(axis=-1)
        horizontal = total * RATE / HORIZON * np.exp(1j * (start[..., 2:] + turned))
        return np.stack(np.broadcast_arrays(horizontal.real, horizontal.imag, population[..., 2:3]), axis=-1)

    def fit(self, velocities: Array) -> Array:
        return np.concatenate([velocities.mean(axis=2), velocities[:, :, -1, :2]], axis=-1)


def path_length(limits: Limits) -> int:
    """The number of control points in a plan: enough to brake from full speed after the horizon."""
    return HORIZON + math.ceil(limits.speed / limits.acceleration * RATE) + 4


def feasible_paths(starts: Array, velocities: Array, limits: Limits) -> Array:
    """`(drones, size, steps, 3)` control points of plans that continue from `starts` and then stop."""
    speed, change = LIMIT_FRACTION * limits.speed, LIMIT_FRACTION * limits.acceleration * PERIOD
    paths = np.empty((*velocities.shape[:2], path_length(limits), 3))
    paths[:, :, :2] = starts[:, None, :2]
    _integrate_limited(paths.reshape(-1, *paths.shape[2:]), velocities.reshape(-1, HORIZON, 3), speed, change)
    return paths


@kernel
def _integrate_limited(paths: Any, targets: Any, speed: float, change: float) -> None:
    for n in range(len(paths)):
        path = paths[n]
        u, v = (path[1, 0] - path[0, 0]) * RATE, (path[1, 1] - path[0, 1]) * RATE
        w = (path[1, 2] - path[0, 2]) * RATE
        for i in range(len(path) - 2):
            x, y, z = (
                (targets[n, i, 0], targets[n, i, 1], targets[n, i, 2]) if i < HORIZON else (0.0, 0.0, 0.0)
            )
            fraction = speed / max(speed, math.sqrt(x * x + y * y + z * z))
            x, y, z = fraction * x - u, fraction * y - v, fraction * z - w
            fraction = change / max(change, math.sqrt(x * x + y * y + z * z))
            u, v, w = u + fraction * x, v + fraction * y, w + fraction * z
            path[i + 2, 0], path[i + 2, 1] = path[i + 1, 0] + u * PERIOD, path[i + 1, 1] + v * PERIOD
            path[i + 2, 2] = path[i + 1, 2] + w * PERIOD
