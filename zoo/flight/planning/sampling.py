"""Candidate viewpoints around the subject, and the sectors in which it is visible: equations 13 to 21."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.flight.limits import Limits
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.field import DistanceField
from zoo.structures.boxes import Array
from zoo.validation import check_integer, check_number

_MAX_ELEVATION_SINE = 0.87
"""The sine of the steepest viewing angle. Directly above the subject, the yaw rate would saturate."""
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def fibonacci_sphere(count: int, low: float, high: float, turn: float = 0.0) -> Array:
    """Equation 14 as an equal-area Fibonacci lattice: `(count, 3)` directions, z from `low` to `high`."""
    z = low + (high - low) * (np.arange(count) + 0.5) / count
    level = np.sqrt(1 - z**2) * np.exp(1j * (turn + _GOLDEN_ANGLE * np.arange(count)))
    return np.column_stack([level.real, level.imag, z])


def lowest_altitude(subject: Array, limits: Limits) -> float:
    """The drones' altitude floor: high enough for a subject below them to pass underneath at any time."""
    passing = subject[2] + limits.closest + 0.15 if subject[2] < limits.min_altitude else 0.0
    return min(max(limits.min_altitude + 0.15, passing), limits.max_altitude - 0.5)


def altitude_limit_message(height: float, limits: Limits) -> str | None:
    """Describe the altitude limit, if any, that puts a subject at z = `height` out of every view."""
    reach = _MAX_ELEVATION_SINE * 0.9 * limits.sight - 0.5
    if height > limits.max_altitude + reach:
        side, name, limit = "above", "max_altitude", limits.max_altitude
    elif height < limits.min_altitude - reach:
        side, name, limit = "below", "min_altitude", limits.min_altitude
    else:
        return None
    return f"{abs(height - limit):g} m {side} the altitude limit, limits.{name}={limit:g}"


@dataclass(frozen=True)
class ViewpointSampler:
    """Samples at `distance` from the subject. `base`, `eta` and `attenuation` are the paper's N, η and λ."""

    distance: float
    base: int = 100
    eta: float = 0.5
    attenuation: float = 0.1

    def __post_init__(self) -> None:
        check_number("sampler.distance", self.distance, 0.1, 1000)
        check_integer("sampler.base", self.base, 10, 2000)
        check_number("sampler.eta", self.eta, 0, 10)
        check_number("sampler.attenuation", self.attenuation, 0, 0.5)

    def count(self, centre: Array, field: DistanceField, limits: Limits) -> int:
        """Equation 15, with the occupied cells counted within the whole range of sight."""
        cell = limits.sight / 15
        axis = np.arange(-15, 16) * cell
        offsets = np.stack(np.meshgrid(axis, axis, axis, copy=False), axis=-1).reshape(-1, 3)
        offsets = offsets[(np.square(offsets).sum(axis=1) <= limits.sight**2) & (offsets[:, 2] > -centre[2])]
        occupied = (field.at(centre + offsets) < min(cell, field.max_distance) / 2).sum()
        return round(self.base * (1 + self.eta * occupied * cell**2 / (4 * np.pi * limits.sight**2)))

    def weights(self, free: Array, limits: Limits) -> Array:
        """Equations 20 and 21, as the paper's text describes them: near obstacles lower the probability."""
        weights = np.exp(self.attenuation * np.minimum(free - limits.sight, 0))
        return weights / weights.sum()

    def sample(
        self,
        centre: Array,
        count: int,
        obstacles: Obstacles,
        field: DistanceField,
        limits: Limits,
        rng: Generator,
    ) -> Array:
        """Up to `count` feasible points that see `centre`, each within its own ray's free distance."""
        heights = np.array([lowest_altitude(centre, limits), limits.max_altitude - 0.3])
        nearest, farthest = limits.standoff + 1, 0.9 * limits.sight
        # Exceed the desired range if that is needed to reach the allowed altitudes.
        radius = np.clip(max(self.distance, (heights[0] - centre[2]) / 0.7), nearest, farthest)
        radius = min(max(radius, (centre[2] - heights[1]) / 0.7), farthest)
        band = np.clip((heights - centre[2]) / radius, -_MAX_ELEVATION_SINE, _MAX_ELEVATION_SINE)
        directions = fibonacci_sphere(2 * count, band[0], band[1], rng.uniform(0, 2 * np.pi))
        free = obstacles.cast(centre, directions)[0]
        drawn = rng.choice(2 * count, count, replace=False, p=self.weights(free, limits))
        ranges = np.minimum(radius, free[drawn] - limits.clearance - 0.8)
        points = (centre + ranges[:, None] * directions[drawn])[ranges >= nearest]
        return points[feasible_points(points, centre, field, limits)]


def feasible_points(points: Array, subject: Array, field: DistanceField, limits: Limits) -> NDArray[np.bool_]:
    """Which of `(n, 3)` points have enough clearance and an allowed altitude."""
    level = (points[:, 2] >= lowest_altitude(subject, limits)) & (points[:, 2] <= limits.max_altitude - 0.2)
    return level & (field.at(points) >= limits.clearance + 0.4)


def sectors(azimuths: Array, gap: float) -> Array:
    """Equation 19, from the gaps of over `gap` between visible azimuths: `(n, 2)` starts and widths."""
    ordered = np.sort(azimuths)
    ends = np.flatnonzero(np.diff(ordered, append=ordered[:1] + 2 * np.pi) > gap)
    if not len(ends):
        return np.array([[-np.pi, 2 * np.pi]])[: len(ordered)]
    starts = ordered[(np.roll(ends, 1) + 1) % len(ordered)]
    return np.column_stack([starts, (ordered[ends] - starts) % (2 * np.pi)])
