"""One replanning cycle: viewpoint selection, assignment, path optimisation and the safety check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from zoo.errors import InputError
from zoo.flight.cameras import bearing, interpolate, unit
from zoo.flight.limits import PERIOD, RATE, Limits
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.check import find_violation
from zoo.flight.planning.cost import CostWeights, PathProblem
from zoo.flight.planning.curves import HORIZON, Curve, path_length
from zoo.flight.planning.detour import compile_detour, detour
from zoo.flight.planning.field import distance_field
from zoo.flight.planning.forecast import Forecast, forecast
from zoo.flight.planning.optimisers import Optimiser
from zoo.flight.planning.plan import FlightPlan
from zoo.flight.planning.sampling import (
    ViewpointSampler,
    altitude_limit_message,
    feasible_points,
    lowest_altitude,
    sectors,
)
from zoo.flight.planning.viewpoints import ViewpointProblem, pair_costs, select_viewpoints
from zoo.structures.boxes import Array

LOOKAHEAD = 10
"""Viewpoints are chosen for where the subject will be this many steps into a plan."""
_VISIBILITY_SAMPLES = np.array([[0, 2], [0, 16], [0, 23], [1, 18], [2, 18], [3, 18], [4, 18]])
"""The forecast's (motion hypothesis, step) pairs from which a viewpoint should also be visible."""
_GAP = np.radians(20)


@dataclass(frozen=True)
class PlanningResult:
    """One cycle's result, by drone. A drone without a new plan keeps its last, which ends in a hover."""

    plans: dict[int, FlightPlan]
    outcomes: dict[int, str]
    centre: Array
    sectors: Array
    viewpoints: Array


class Planner:
    """Plans paths that keep a subject visible, from the map, the subject's estimate and current plans."""

    def __init__(
        self,
        obstacles: Obstacles,
        limits: Limits,
        sampler: ViewpointSampler,
        optimiser: Optimiser,
        curve: Curve,
        rng: Generator,
        weights: CostWeights = CostWeights(),  # noqa: B008 (a tuple)
    ) -> None:
        self.obstacles, self.limits, self.sampler, self.rng = obstacles, limits, sampler, rng
        self.optimiser, self.curve, self.weights = optimiser, curve, weights
        self.field = distance_field(obstacles, limits)
        self._previous_offsets: dict[int, Array] = {}
        self._cycles = self._count = 0
        compile_detour(self.field)

    def starts(self, subject: Array, drones: int) -> Array:
        """`(drones, 3)` viewpoints to start from."""
        points = self._samples(subject, 1000)
        costs = np.linalg.norm(points - subject, axis=1) / self.sampler.distance - self.field.at(points) / 2
        chosen = []
        for placed in range(drones):
            if not np.isfinite(costs).any():
                where = ", ".join(f"{value:g}" for value in subject)
                if limit_message := altitude_limit_message(subject[2], self.limits):
                    raise InputError(
                        f"the subject starts at {where}, {limit_message}, so there is no visible viewpoint; "
                        "z is the height above the ground: shift the route or change the limit"
                    )
                problem = f"room for only {placed} of {drones} drones" if placed else "no visible viewpoint"
                raise InputError(f"the subject starts at {where}, where there is {problem} within the limits")
            chosen.append(points[costs.argmin()])
            costs += (unit(points - subject) @ unit(chosen[-1] - subject)) ** 4
            costs[np.linalg.norm(points - chosen[-1], axis=1) < self.limits.separation + 0.5] = np.inf
        return np.array(chosen)

    def cycle(
        self,
        start: int,
        point: Array,
        velocity: Array,
        age: int,
        active_plans: Sequence[Sequence[FlightPlan]],
        drones: Sequence[int],
    ) -> PlanningResult:
        """New plans for `drones` from step `start`, by which the subject's estimate is `age` steps old.

        `active_plans` lists, for every drone, the plans that it may be on; a new one branches from the last.
        """
        self._cycles += 1
        count = path_length(self.limits)
        subject = forecast(point, velocity, age, count, self.field)
        last = [active_plans[drone][-1] for drone in drones]
        windows = np.array([plan.window(start, HORIZON + 2) for plan in last])
        viewpoints, visible = self._viewpoints(subject, drones, windows[:, 1], windows[:, LOOKAHEAD])
        references = [
            self._goal(window, there, subject) for window, there in zip(windows, viewpoints, strict=True)
        ]

        owned = [(drone, plan) for drone, plans in enumerate(active_plans) for plan in plans]
        # A drone's oldest and newest plans bracket the rest well enough for the cost. The check uses all.
        ends = [
            (drone, plan)
            for drone, plan in owned
            if plan in (active_plans[drone][0], active_plans[drone][-1])
        ]
        problem = PathProblem(
            np.ascontiguousarray(windows[:, :3]),
            np.array([goal for goal, _ in references]),
            np.array([plan.window(start, count) for _, plan in ends]),
            np.array([drones.index(drone) if drone in drones else -1 for drone, _ in ends]),
            subject,
            self.curve,
            self.field,
            self.limits,
            self.weights,
        )
        # A plan's last step brakes, so it is a poor warm start for the next plan.
        velocities = np.diff(windows[:, 1:], axis=1) * RATE
        velocities[:, -1] = velocities[:, -2]
        initial = problem.initial_population(velocities, self.optimiser.population, self.rng)
        paths = problem.paths(self.optimiser.minimise(problem, initial, self.rng)[:, None])[:, 0]

        plans, outcomes = {}, {}
        for drone, parent, path, (_, reachable) in zip(drones, last, paths, references, strict=True):
            plan = FlightPlan(start, path, self._cycles, parent.number)
            others = [other for owner, other in owned if owner != drone]
            if violation := find_violation(
                plan, parent, others, subject.hypotheses[0, :LOOKAHEAD], self.obstacles, self.limits
            ):
                outcomes[drone] = f"kept the last plan: {violation}"
                continue
            plans[drone] = plan
            owned.append((drone, plan))
            outcomes[drone] = "planned" if reachable else "unreachable goal"
            if not len(visible):
                outcomes[drone] = "no visible viewpoint"
        return PlanningResult(plans, outcomes, subject.hypotheses[0, LOOKAHEAD], visible, viewpoints)

    def _samples(self, centre: Array, count: int) -> Array:
        """Samples at the desired range, and half as many farther off, which see under roofs and trees."""
        far = replace(self.sampler, distance=max(self.sampler.distance, 0.7 * self.limits.sight))
        scene = (self.obstacles, self.field, self.limits, self.rng)
        return np.concatenate(
            [self.sampler.sample(centre, count, *scene), far.sample(centre, count // 2, *scene)]
        )

    def _viewpoints(
        self, subject: Forecast, drones: Sequence[int], here: Array, upcoming: Array
    ) -> tuple[Array, Array]:
        """Each drone's viewpoint, and the visible sectors. If none is visible, drones keep their offsets."""
        centre, limits = subject.hypotheses[0, LOOKAHEAD], self.limits
        if self._cycles % RATE == 1:
            self._count = self.sampler.count(centre, self.field, limits)
        points = self._samples(centre, self._count)
        previous = np.array(
            [
                self._previous_offsets.get(drone, place - centre)
                for drone, place in zip(drones, upcoming, strict=True)
            ]
        )
        visible = sectors(bearing(points - centre)[:, 0], _GAP)
        if not len(points):
            return np.column_stack([(centre + previous)[:, :2], here[:, 2]]), visible
        repeated = centre + previous
        usable = feasible_points(repeated, centre, self.field, limits) & self.obstacles.visible(
            centre, repeated
        )
        usable &= np.array([drone in self._previous_offsets for drone in drones])
        points = np.concatenate([points, repeated[usable]])

        targets = subject.hypotheses[*_VISIBILITY_SAMPLES.T]
        probabilities = subject.probabilities[_VISIBILITY_SAMPLES[:, 0]]
        clear = self.obstacles.visible(np.concatenate([targets, here])[:, None], points)
        hidden = probabilities @ ~clear[: len(targets)] / probabilities.sum()
        clearance_deficit = np.maximum(limits.clearance + 1.2 - self.field.at(points), 0)
        travel = cdist(upcoming, points) / limits.speed
        unary_costs = (
            2 * hidden
            + 0.5 * clearance_deficit
            + 0.4 * travel
            + 0.3 * travel**2
            + 0.8 * ~clear[len(targets) :]
        )
        unary_costs += (
            np.maximum(np.linalg.norm(points - centre, axis=1) - self.sampler.distance, 0) / limits.sight
        )
        unary_costs[usable, np.arange(len(points) - usable.sum(), len(points))] -= 0.15
        pairwise_costs = pair_costs(points, centre, limits.separation + 1.2, len(drones))
        viewpoints = points[
            select_viewpoints(
                ViewpointProblem(unit(points - centre), unary_costs, pairwise_costs),
                visible,
                unit(previous),
                self.rng,
            )
        ]
        self._previous_offsets = dict(zip(drones, viewpoints - centre, strict=True))
        return viewpoints, visible

    def _goal(self, window: Array, viewpoint: Array, subject: Forecast) -> tuple[Array, bool]:
        """A drone's reference position at each step, and whether its viewpoint is reachable."""
        drift = subject.hypotheses[0] - subject.hypotheses[0, LOOKAHEAD]
        waypoints = detour(
            window[1],
            viewpoint,
            lowest_altitude(subject.hypotheses[0, 0], self.limits),
            self.field,
            self.limits,
        )
        if waypoints is None or len(waypoints) == 2:
            return viewpoint + drift, waypoints is not None
        lengths = np.linalg.norm(np.diff(waypoints, axis=0, prepend=waypoints[:1]), axis=1).cumsum()
        steps = np.arange(len(drift))
        # Limit the reference to a feasible speed, or later waypoints would pull the drone into a wall.
        strides = np.linalg.norm(window[1] - window[0]) + self.limits.acceleration * PERIOD**2 * steps
        travelled = (
            np.minimum(strides, min(self.limits.speed * PERIOD, lengths[-1] / LOOKAHEAD)).cumsum()
            - strides[0]
        )
        arrival = (travelled < lengths[-1] - 1e-9).sum()
        onward = subject.hypotheses[0] - subject.hypotheses[0, np.minimum(steps, arrival)]
        return interpolate(lengths, waypoints, travelled) + onward, True
