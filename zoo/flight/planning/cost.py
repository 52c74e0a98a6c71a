"""The cost of a path: equations 22 to 25, and how well it keeps the subject in sight."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.flight.limits import RATE, Limits
from zoo.flight.planning.curves import HORIZON, Curve, flyable
from zoo.flight.planning.field import Field, distance, kernel
from zoo.flight.planning.forecast import Forecast
from zoo.flight.planning.sampling import lowest_altitude
from zoo.structures.boxes import Array

_LOOKS = np.array([[0, 4], [0, 8], [0, 12], [0, 17], [0, 22], [1, 12], [2, 12], [1, 20], [2, 20]])
"""The forecast's ways, and the steps, at which sight is priced."""


class Weights(NamedTuple):
    """What each term of the cost counts for."""

    goal: float = 0.7
    length: float = 0.02
    effort: float = 0.015
    change: float = 0.03
    shade: float = 6.0
    last_view: float = 14.0
    parallel: float = 2.0
    margin: float = 1.0
    violation: float = 100.0


class _Bounds(NamedTuple):
    floor: float
    ceiling: float
    clearance: float
    separation: float
    standoff: float
    sight: float


@dataclass(frozen=True)
class PathProblem:
    """Each drone's path, with the others on their last plans. Arrays over steps are like `Plan.window`."""

    starts: Array
    """`(drones, 3, 3)`: how the last plans go on."""
    goals: Array
    """`(drones, steps, 3)`: where each would best be."""
    others: Array
    """`(plans, steps, 3)`: every plan that may be in flight."""
    owners: NDArray[np.int64]
    """`(plans,)`: the index of each plan's drone in this problem, or -1."""
    subject: Forecast
    curve: Curve
    field: Field
    limits: Limits
    weights: Weights

    @property
    def bound(self) -> float:
        return self.limits.speed

    def paths(self, population: Array) -> Array:
        """`(drones, size, steps, 3)` control points."""
        moving = (self.starts[:, 1] - self.starts[:, 0]) * RATE
        return flyable(self.starts, self.curve.velocities(population, moving, self.limits), self.limits)

    def first_population(self, last: Array, size: int, rng: Generator) -> Array:
        """The `(drones, HORIZON, 3)` velocities `last`, ways to the goals, a stop, and variations."""
        goals = self.goals[:, 1 : HORIZON + 2]
        along, behind = np.diff(goals, axis=1) * RATE, (goals[:, :1] - self.starts[:, 1:2])
        seconds = np.arange(HORIZON)[:, None] / RATE
        closing = [along + behind * np.exp(-seconds / lag) / lag for lag in (0.8, 2.0)]
        guesses = self.curve.fit(np.stack([last, *closing, 0 * last], axis=1))
        population = guesses[:, [0, 1, 2, 3, *np.resize([0, 0, 1, 0, 2], size - 4)]]
        gusts = rng.normal(size=(len(last), size - 4, 1, 3)) * np.ones((HORIZON, 1))
        noise = self.curve.fit(gusts) + rng.normal(size=population[:, 4:].shape)
        population[:, 4:] += noise * np.geomspace(0.01, 0.3, size - 4)[:, None] * self.bound
        return population.clip(-self.bound, self.bound)

    def cost(self, population: Array) -> Array:
        costs = np.empty(population.shape[:2])
        scene = (
            self.others,
            self.owners,
            self.subject.ways,
            self._stakes,
            self.field,
            self._bounds,
            self.weights,
        )
        _price(costs, self.paths(population), self.starts, self.goals, *scene)
        return costs

    @cached_property
    def _bounds(self) -> _Bounds:
        limits = self.limits
        floor, ceiling = lowest_altitude(self.subject.ways[0, 0], limits), limits.max_altitude - 0.1
        spaces = (limits.clearance, limits.separation, limits.standoff, limits.sight)
        return _Bounds(*map(float, (floor, ceiling, *spaces)))

    @cached_property
    def _stakes(self) -> Array:
        """`(drones, looks)`: a look counts for more when the others miss it, so drones move in turns."""
        ways, sight, chances = self.subject.ways, self._bounds.sight, self.subject.chances[_LOOKS[:, 0]]
        dark = np.empty((len(self.others), len(_LOOKS)))
        _darkness(dark, self.field, self.others, ways, sight)
        rest = np.arange(len(self.starts))[:, None, None] != self.owners[:, None]
        alone = np.where(rest & (self.owners[:, None] >= 0), dark, 1).min(axis=1)
        return chances / chances.sum() * (self.weights.shade + self.weights.last_view * alone)

    def threat(self, population: Array) -> Array:
        """Algorithm 2's ΔX: away from the obstacle that a path comes nearest to, if that is too near."""
        paths = self.paths(population)
        lack = np.maximum(self.limits.clearance + 1 - self.field.at(paths), 0)
        worst = np.take_along_axis(paths, lack.argmax(axis=2)[..., None, None], axis=2)
        push = self.field.away(worst) * lack.max(axis=2)[..., None, None]
        return self.curve.fit(push * np.ones((HORIZON, 1)))


@kernel
def _gap(a: Any, i: int, b: Any, j: int) -> float:
    return math.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)


@kernel
def _crowding(spare: float, margin: float, weights: Any) -> float:
    """Grows gently as the `spare` room falls below `margin`, and steeply once there is none."""
    return weights.margin * max(0.0, 1 - spare / margin) ** 2 + weights.violation * max(0.0, -spare)


@kernel
def _shade(field: Any, path: Any, ways: Any, look: int, sight: float) -> float:
    """From 0, when a cone from the subject to the drone is free, to 1, when it is blocked or too long."""
    way, i = ways[_LOOKS[look, 0]], _LOOKS[look, 1]
    x, y, z, length, along = way[i, 0], way[i, 1], way[i, 2], _gap(path, i, way, i), 0.5
    dx, dy, dz = path[i, 0] - x, path[i, 1] - y, path[i, 2] - z
    light = min(1.0, 3 - 3 * length / sight)
    while along < length and light > 0:
        share = along / length
        room = distance(field, x + share * dx, y + share * dy, z + share * dz)
        light = min(light, (room - 0.6 * field.cell) / min(0.3 + 0.25 * along, 1.2))
        along += max(field.cell, 0.7 * room)
    return (1 - max(light, 0.0)) ** 2


@kernel
def _darkness(dark: Any, field: Any, paths: Any, ways: Any, sight: float) -> None:
    for path in range(len(paths)):
        for look in range(len(_LOOKS)):
            dark[path, look] = _shade(field, paths[path], ways, look, sight)


@kernel
def _price(
    costs: Any,
    paths: Any,
    starts: Any,
    goals: Any,
    others: Any,
    owners: Any,
    ways: Any,
    stakes: Any,
    field: Any,
    bounds: Any,
    weights: Any,
) -> None:
    for drone in range(paths.shape[0]):
        goal, subject = goals[drone], ways[0]
        for individual in range(paths.shape[1]):
            path, total = paths[drone, individual], 0.0
            for i in range(2, len(path) - 1, 2):
                x, y, z, stride = path[i, 0], path[i, 1], path[i, 2], _gap(path, i, path, i - 1)
                total += _crowding(
                    distance(field, x, y, z) - bounds.clearance - 0.1 - stride / 3, 0.7, weights
                )
                total += _crowding(min(z - bounds.floor, bounds.ceiling - z), 0.2, weights)
                nearest, parallel = np.inf, 0.0
                dx, dy, dz = x - subject[i, 0], y - subject[i, 1], z - subject[i, 2]
                away = _gap(path, i, subject, i) + 1e-9
                for other in range(len(others)):
                    if owners[other] != drone:
                        apart = _gap(path, i, others[other], i)
                        nearest = min(nearest, apart)
                        if i == 12:
                            theirs = _gap(others[other], i, subject, i) + 1e-9
                            cosine = (away**2 + theirs**2 - apart**2) / (2 * away * theirs)
                            parallel = max(parallel, cosine**8)
                total += _crowding(nearest - bounds.separation - 0.15 - stride / 3, 1.0, weights)
                total += weights.parallel * parallel * HORIZON / 2
                if i <= HORIZON:
                    total += _crowding(away - bounds.standoff - 0.2, 2.0, weights)
                    total += weights.margin * max(0.0, 1 - math.hypot(dx, dy) / (0.5 * abs(dz) + 1e-9)) ** 2
                    total += weights.goal * (math.hypot(_gap(path, i, goal, i), 1.0) - 1)
                    total += weights.length * stride * RATE
                    for axis in range(3):
                        bend = path[i + 1, axis] - path[i, axis] - path[i - 1, axis] + path[i - 2, axis]
                        total += weights.effort * (bend * RATE**2 / 2) ** 2
            total = total / (HORIZON / 2) + weights.change * (_gap(path, 2, starts[drone], 2) * RATE**2) ** 2
            for look in range(len(_LOOKS)):
                total += stakes[drone, look] * _shade(field, path, ways, look, bounds.sight)
            costs[drone, individual] = total
