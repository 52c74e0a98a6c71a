"""How an optimiser's variables become paths.

A curve turns `(drones, size, variables)` into the `(drones, size, HORIZON, 3)` velocities to aim for at each
step. `flyable` then makes B-splines of those that keep to the limits of speed and acceleration.
"""

import math
from typing import Any, Protocol

import numpy as np

from zoo.flight.limits import PERIOD, RATE, USED, Limits
from zoo.flight.planning.dubins import dubins
from zoo.flight.planning.field import kernel
from zoo.flight.prediction import spline_basis
from zoo.structures.boxes import Array

HORIZON = 24
"""The steps of a plan before it brakes."""


class Curve(Protocol):
    """Each variable is a speed, from `-limits.speed` to `limits.speed`, or is scaled to that range."""

    def velocities(self, population: Array, moving: Array, limits: Limits) -> Array:
        """What each individual asks for, of drones that start at the `(drones, 3)` velocities `moving`."""

    def fit(self, velocities: Array) -> Array:
        """The individuals that come close to these velocities."""


class SplineCurve:
    """A cubic B-spline (equation 29). The variables are its velocity's control points, after the first."""

    def __init__(self, controls: int = 4) -> None:
        self._basis = spline_basis(np.arange(1, HORIZON + 1) / HORIZON, controls + 1, 2)
        self._inverse = np.linalg.pinv(self._basis)[1:]

    def velocities(self, population: Array, moving: Array, limits: Limits) -> Array:
        free = self._basis[:, 1:] @ population.reshape(*population.shape[:2], -1, 3)
        return free + self._basis[:, :1] * moving[:, None, None]

    def fit(self, velocities: Array) -> Array:
        return (self._inverse @ velocities).reshape(*velocities.shape[:2], -1)


class DubinsCurve:
    """Algorithm 2's: a Dubins path at an even pace and climb, to an end that it reaches as the plan ends.

    The variables are the end's offset over the plan's duration, and the horizontal velocity on arrival, which
    gives the last heading. The turning radius is the tightest that the pace allows.
    """

    def velocities(self, population: Array, moving: Array, limits: Limits) -> Array:
        start = np.zeros((*population.shape[:2], 3))
        start[..., 2] = np.arctan2(moving[:, 1], moving[:, 0])[:, None]
        heading = np.arctan2(population[..., 4:], population[..., 3:4])
        end = np.concatenate([population[..., :2] * HORIZON * PERIOD, heading], axis=-1)
        pace = np.hypot(population[..., 0], population[..., 1])
        lengths, curvatures = dubins(start, end, np.maximum(pace**2 / limits.acceleration, 0.01))
        total, begins = lengths.sum(axis=-1, keepdims=True), lengths.cumsum(axis=-1) - lengths
        flown = (total * (np.arange(HORIZON) + 0.5) / HORIZON)[..., None] - begins[..., None, :]
        turned = (flown.clip(0, lengths[..., None, :]) * curvatures[..., None, :]).sum(axis=-1)
        level = total * RATE / HORIZON * np.exp(1j * (start[..., 2:] + turned))
        return np.stack(np.broadcast_arrays(level.real, level.imag, population[..., 2:3]), axis=-1)

    def fit(self, velocities: Array) -> Array:
        return np.concatenate([velocities.mean(axis=2), velocities[:, :, -1, :2]], axis=-1)


def path_length(limits: Limits) -> int:
    """The control points of a plan: enough to brake from full speed after the horizon."""
    return HORIZON + math.ceil(limits.speed / limits.acceleration * RATE) + 4


def flyable(starts: Array, velocities: Array, limits: Limits) -> Array:
    """`(drones, size, steps, 3)` control points of `Plan`s that go on from `starts` and then stop."""
    speed, change = USED * limits.speed, USED * limits.acceleration * PERIOD
    paths = np.empty((*velocities.shape[:2], path_length(limits), 3))
    paths[:, :, :2] = starts[:, None, :2]
    _pursue(paths.reshape(-1, *paths.shape[2:]), velocities.reshape(-1, HORIZON, 3), speed, change)
    return paths


@kernel
def _pursue(paths: Any, wanted: Any, speed: float, change: float) -> None:
    for n in range(len(paths)):
        path = paths[n]
        u, v = (path[1, 0] - path[0, 0]) * RATE, (path[1, 1] - path[0, 1]) * RATE
        w = (path[1, 2] - path[0, 2]) * RATE
        for i in range(len(path) - 2):
            x, y, z = (wanted[n, i, 0], wanted[n, i, 1], wanted[n, i, 2]) if i < HORIZON else (0.0, 0.0, 0.0)
            share = speed / max(speed, math.sqrt(x * x + y * y + z * z))
            x, y, z = share * x - u, share * y - v, share * z - w
            share = change / max(change, math.sqrt(x * x + y * y + z * z))
            u, v, w = u + share * x, v + share * y, w + share * z
            path[i + 2, 0], path[i + 2, 1] = path[i + 1, 0] + u * PERIOD, path[i + 1, 1] + v * PERIOD
            path[i + 2, 2] = path[i + 1, 2] + w * PERIOD
