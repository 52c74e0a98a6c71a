"""The trajectory cost: equations 22 to 25, plus an occlusion term that keeps the subject visible."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.flight.limits import RATE, Limits
from zoo.flight.planning.curves import HORIZON, Curve, feasible_paths
from zoo.flight.planning.field import DistanceField, distance_at, kernel
from zoo.flight.planning.forecast import Forecast
from zoo.flight.planning.sampling import lowest_altitude
from zoo.structures.boxes import Array

_VISIBILITY_SAMPLES = np.array(
    [[0, 4], [0, 8], [0, 12], [0, 17], [0, 22], [1, 12], [2, 12], [1, 20], [2, 20]]
)
"""The (motion hypothesis, step) pairs of the forecast at which occlusion is evaluated."""


class CostWeights(NamedTuple):
    """The weight of each cost term."""

    goal: float = 0.7
    length: float = 0.02
    effort: float = 0.015  # squared acceleration
    change: float = 0.03  # deviation from the last plan's next control point
    occlusion: float = 6.0
    last_view: float = 14.0  # occlusion where no other drone sees the subject
    parallel: float = 2.0  # viewing rays that are near parallel, and so triangulate badly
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
    """Optimises each drone's path with the others fixed. Arrays over steps align with `FlightPlan.window`."""

    starts: Array
    """`(drones, 3, 3)`: the next control points of the last plans."""
    goals: Array
    """`(drones, steps, 3)`: each drone's reference position."""
    others: Array
    """`(plans, steps, 3)`: every plan that may be in flight."""
    owners: NDArray[np.int64]
    """`(plans,)`: the index of each plan's drone in this problem, or -1."""
    subject: Forecast
    curve: Curve
    field: DistanceField
    limits: Limits
    weights: CostWeights

    @property
    def bound(self) -> float:
        return self.limits.speed

    def paths(self, population: Array) -> Array:
        """`(drones, size, steps, 3)` control points."""
        initial_velocity = (self.starts[:, 1] - self.starts[:, 0]) * RATE
        return feasible_paths(
            self.starts, self.curve.velocities(population, initial_velocity, self.limits), self.limits
        )

    def initial_population(self, last: Array, size: int, rng: Generator) -> Array:
        """Seeds and their perturbations: the `(drones, HORIZON, 3)` velocities `last`, goals, a stop."""
        goals = self.goals[:, 1 : HORIZON + 2]
        along, error = np.diff(goals, axis=1) * RATE, (goals[:, :1] - self.starts[:, 1:2])
        seconds = np.arange(HORIZON)[:, None] / RATE
        closing = [along + error * np.exp(-seconds / lag) / lag for lag in (0.8, 2.0)]
        seeds = self.curve.fit(np.stack([last, *closing, 0 * last], axis=1))
        population = seeds[:, [0, 1, 2, 3, *np.resize([0, 0, 1, 0, 2], size - 4)]]
        offsets = rng.normal(size=(len(last), size - 4, 1, 3)) * np.ones((HORIZON, 1))
        noise = self.curve.fit(offsets) + rng.normal(size=population[:, 4:].shape)
        population[:, 4:] += noise * np.geomspace(0.01, 0.3, size - 4)[:, None] * self.bound
        return population.clip(-self.bound, self.bound)

    def cost(self, population: Array) -> Array:
        costs = np.empty(population.shape[:2])
        scene = (
            self.others,
            self.owners,
            self.subject.hypotheses,
            self._occlusion_weights,
            self.field,
            self._bounds,
            self.weights,
        )
        _path_costs(costs, self.paths(population), self.starts, self.goals, *scene)
        return costs

    @cached_property
    def _bounds(self) -> _Bounds:
        limits = self.limits
        floor, ceiling = lowest_altitude(self.subject.hypotheses[0, 0], limits), limits.max_altitude - 0.1
        spaces = (limits.clearance, limits.separation, limits.standoff, limits.sight)
        return _Bounds(*map(float, (floor, ceiling, *spaces)))

    @cached_property
    def _occlusion_weights(self) -> Array:
        """`(drones, samples)`. A sample weighs more if no other drone sees it, so drones move in turn."""
        hypotheses = self.subject.hypotheses
        sight = self._bounds.sight
        probabilities = self.subject.probabilities[_VISIBILITY_SAMPLES[:, 0]]
        occlusions = np.empty((len(self.others), len(_VISIBILITY_SAMPLES)))
        _occlusions(occlusions, self.field, self.others, hypotheses, sight)
        rest = np.arange(len(self.starts))[:, None, None] != self.owners[:, None]
        unseen_by_others = np.where(rest & (self.owners[:, None] >= 0), occlusions, 1).min(axis=1)
        return (
            probabilities
            / probabilities.sum()
            * (self.weights.occlusion + self.weights.last_view * unseen_by_others)
        )

    def repulsion(self, population: Array) -> Array:
        """Algorithm 2's ΔX: a step away from the path's nearest obstacle, if that is too near."""
        paths = self.paths(population)
        deficit = np.maximum(self.limits.clearance + 1 - self.field.at(paths), 0)
        worst = np.take_along_axis(paths, deficit.argmax(axis=2)[..., None, None], axis=2)
        push = self.field.gradient(worst) * deficit.max(axis=2)[..., None, None]
        return self.curve.fit(push * np.ones((HORIZON, 1)))


@kernel
def _point_distance(a: Any, i: int, b: Any, j: int) -> float:
    return math.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)


@kernel
def _penalty(slack: float, margin: float, weights: Any) -> float:
    """A soft constraint: quadratic as `slack` falls below `margin`, and steeply linear below zero."""
    return weights.margin * max(0.0, 1 - slack / margin) ** 2 + weights.violation * max(0.0, -slack)


@kernel
def _occlusion(field: Any, path: Any, hypotheses: Any, sample: int, sight: float) -> float:
    """From 0, when a cone from the subject to the drone is free, to 1, when blocked or out of range."""
    hypothesis, i = hypotheses[_VISIBILITY_SAMPLES[sample, 0]], _VISIBILITY_SAMPLES[sample, 1]
    x, y, z = hypothesis[i, 0], hypothesis[i, 1], hypothesis[i, 2]
    length, along = _point_distance(path, i, hypothesis, i), 0.5
    dx, dy, dz = path[i, 0] - x, path[i, 1] - y, path[i, 2] - z
    visibility = min(1.0, 3 - 3 * length / sight)
    while along < length and visibility > 0:
        fraction = along / length
        clearance = distance_at(field, x + fraction * dx, y + fraction * dy, z + fraction * dz)
        visibility = min(visibility, (clearance - 0.6 * field.cell) / min(0.3 + 0.25 * along, 1.2))
        along += max(field.cell, 0.7 * clearance)
    return (1 - max(visibility, 0.0)) ** 2


@kernel
def _occlusions(occlusions: Any, field: Any, paths: Any, hypotheses: Any, sight: float) -> None:
    for path in range(len(paths)):
        for sample in range(len(_VISIBILITY_SAMPLES)):
            occlusions[path, sample] = _occlusion(field, paths[path], hypotheses, sample, sight)


@kernel
def _path_costs(
    costs: Any,
    paths: Any,
    starts: Any,
    goals: Any,
    others: Any,
    owners: Any,
    hypotheses: Any,
    occlusion_weights: Any,
    field: Any,
    bounds: Any,
    weights: Any,
) -> None:
    for drone in range(paths.shape[0]):
        goal, subject = goals[drone], hypotheses[0]
        for individual in range(paths.shape[1]):
            path, total = paths[drone, individual], 0.0
            for i in range(2, len(path) - 1, 2):
                x, y, z, stride = path[i, 0], path[i, 1], path[i, 2], _point_distance(path, i, path, i - 1)
                total += _penalty(
                    distance_at(field, x, y, z) - bounds.clearance - 0.1 - stride / 3, 0.7, weights
                )
                total += _penalty(min(z - bounds.floor, bounds.ceiling - z), 0.2, weights)
                nearest, parallel = np.inf, 0.0
                dx, dy, dz = x - subject[i, 0], y - subject[i, 1], z - subject[i, 2]
                subject_range = _point_distance(path, i, subject, i) + 1e-9
                for other in range(len(others)):
                    if owners[other] != drone:
                        separation = _point_distance(path, i, others[other], i)
                        nearest = min(nearest, separation)
                        if i == 12:
                            other_range = _point_distance(others[other], i, subject, i) + 1e-9
                            cosine = (subject_range**2 + other_range**2 - separation**2) / (
                                2 * subject_range * other_range
                            )
                            parallel = max(parallel, cosine**8)
                total += _penalty(nearest - bounds.separation - 0.15 - stride / 3, 1.0, weights)
                total += weights.parallel * parallel * HORIZON / 2
                if i <= HORIZON:
                    total += _penalty(subject_range - bounds.standoff - 0.2, 2.0, weights)
                    total += weights.margin * max(0.0, 1 - math.hypot(dx, dy) / (0.5 * abs(dz) + 1e-9)) ** 2
                    total += weights.goal * (math.hypot(_point_distance(path, i, goal, i), 1.0) - 1)
                    total += weights.length * stride * RATE
                    for axis in range(3):
                        second_difference = (
                            path[i + 1, axis] - path[i, axis] - path[i - 1, axis] + path[i - 2, axis]
                        )
                        total += weights.effort * (second_difference * RATE**2 / 2) ** 2
            total = (
                total / (HORIZON / 2)
                + weights.change * (_point_distance(path, 2, starts[drone], 2) * RATE**2) ** 2
            )
            for sample in range(len(_VISIBILITY_SAMPLES)):
                total += occlusion_weights[drone, sample] * _occlusion(
                    field, path, hypotheses, sample, bounds.sight
                )
            costs[drone, individual] = total
