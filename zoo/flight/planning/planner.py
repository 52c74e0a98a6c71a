"""One replanning cycle: viewpoints, their assignment, paths, and the check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from zoo.errors import InputError
from zoo.flight.cameras import bearing, interpolate, unit
from zoo.flight.limits import PERIOD, RATE, Limits
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.check import fault
from zoo.flight.planning.cost import PathProblem, Weights
from zoo.flight.planning.curves import HORIZON, Curve, path_length
from zoo.flight.planning.detour import compile_detour, detour
from zoo.flight.planning.field import distance_field
from zoo.flight.planning.forecast import Forecast, forecast
from zoo.flight.planning.optimisers import Optimiser
from zoo.flight.planning.plan import Plan
from zoo.flight.planning.sampling import Sampler, beyond_altitudes, flyable_points, lowest_altitude, sectors
from zoo.flight.planning.viewpoints import Choice, choose, pair_costs
from zoo.structures.boxes import Array

AHEAD = 10
"""Viewpoints are chosen for where the subject will be this many steps into a plan."""
_WATCHED = np.array([[0, 2], [0, 16], [0, 23], [1, 18], [2, 18], [3, 18], [4, 18]])
"""The forecast's ways, and the steps, from which a viewpoint should also be visible."""
_GAP = np.radians(20)


@dataclass(frozen=True)
class Cycle:
    """What one cycle decided, by drone. A drone without a new plan keeps its last, which ends in a hover."""

    plans: dict[int, Plan]
    outcomes: dict[int, str]
    centre: Array
    sectors: Array
    viewpoints: Array


class Planner:
    """Keeps drones in sight of a subject. It is told the map, the subject's estimate and the plans."""

    def __init__(
        self,
        obstacles: Obstacles,
        limits: Limits,
        sampler: Sampler,
        optimiser: Optimiser,
        curve: Curve,
        rng: Generator,
        weights: Weights = Weights(),  # noqa: B008 (a tuple)
    ) -> None:
        self.obstacles, self.limits, self.sampler, self.rng = obstacles, limits, sampler, rng
        self.optimiser, self.curve, self.weights = optimiser, curve, weights
        self.field = distance_field(obstacles, limits)
        self._held: dict[int, Array] = {}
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
                if beyond := beyond_altitudes(subject[2], self.limits):
                    raise InputError(
                        f"the subject starts at {where}, {beyond}, so there is no visible viewpoint; "
                        "z is the height above the ground: shift the route or change the limit"
                    )
                room = f"room for only {placed} of {drones} drones" if placed else "no visible viewpoint"
                raise InputError(f"the subject starts at {where}, where there is {room} within the limits")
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
        flying: Sequence[Sequence[Plan]],
        drones: Sequence[int],
    ) -> Cycle:
        """New plans for `drones` from step `start`, by which the subject's estimate is `age` steps old.

        `flying` lists, for every drone, the plans that it may be on; a new one branches from the last.
        """
        self._cycles += 1
        count = path_length(self.limits)
        subject = forecast(point, velocity, age, count, self.field)
        last = [flying[drone][-1] for drone in drones]
        windows = np.array([plan.window(start, HORIZON + 2) for plan in last])
        viewpoints, visible = self._viewpoints(subject, drones, windows[:, 1], windows[:, AHEAD])
        led = [self._goal(window, there, subject) for window, there in zip(windows, viewpoints, strict=True)]

        owned = [(drone, plan) for drone, plans in enumerate(flying) for plan in plans]
        # The oldest and newest plans of a drone bracket the rest well enough for a cost. The check takes all.
        ends = [(drone, plan) for drone, plan in owned if plan in (flying[drone][0], flying[drone][-1])]
        problem = PathProblem(
            np.ascontiguousarray(windows[:, :3]),
            np.array([goal for goal, _ in led]),
            np.array([plan.window(start, count) for _, plan in ends]),
            np.array([drones.index(drone) if drone in drones else -1 for drone, _ in ends]),
            subject,
            self.curve,
            self.field,
            self.limits,
            self.weights,
        )
        # A plan's last step brakes, which is no guide to the next plan's.
        paces = np.diff(windows[:, 1:], axis=1) * RATE
        paces[:, -1] = paces[:, -2]
        first = problem.first_population(paces, self.optimiser.population, self.rng)
        paths = problem.paths(self.optimiser.minimise(problem, first, self.rng)[:, None])[:, 0]

        plans, outcomes = {}, {}
        for drone, parent, path, (_, reachable) in zip(drones, last, paths, led, strict=True):
            plan = Plan(start, path, self._cycles, parent.number)
            others = [other for owner, other in owned if owner != drone]
            if broken := fault(plan, parent, others, subject.ways[0, :AHEAD], self.obstacles, self.limits):
                outcomes[drone] = f"kept the last plan: {broken}"
                continue
            plans[drone] = plan
            owned.append((drone, plan))
            outcomes[drone] = "planned" if reachable else "unreachable goal"
            if not len(visible):
                outcomes[drone] = "no visible viewpoint"
        return Cycle(plans, outcomes, subject.ways[0, AHEAD], visible, viewpoints)

    def _samples(self, centre: Array, count: int) -> Array:
        """At the wanted range, and half as many from afar, where a low drone sees under roofs and crowns."""
        far = replace(self.sampler, distance=max(self.sampler.distance, 0.7 * self.limits.sight))
        scene = (self.obstacles, self.field, self.limits, self.rng)
        return np.concatenate(
            [self.sampler.sample(centre, count, *scene), far.sample(centre, count // 2, *scene)]
        )

    def _viewpoints(
        self, subject: Forecast, drones: Sequence[int], here: Array, soon: Array
    ) -> tuple[Array, Array]:
        """Each drone's viewpoint, and the visible sectors. With none, drones keep their place beside it."""
        centre, limits = subject.ways[0, AHEAD], self.limits
        if self._cycles % RATE == 1:
            self._count = self.sampler.count(centre, self.field, limits)
        points = self._samples(centre, self._count)
        held = np.array(
            [self._held.get(drone, place - centre) for drone, place in zip(drones, soon, strict=True)]
        )
        visible = sectors(bearing(points - centre)[:, 0], _GAP)
        if not len(points):
            return np.column_stack([(centre + held)[:, :2], here[:, 2]]), visible
        again = centre + held
        usable = flyable_points(again, centre, self.field, limits) & self.obstacles.visible(centre, again)
        usable &= np.array([drone in self._held for drone in drones])
        points = np.concatenate([points, again[usable]])

        watched, chances = subject.ways[*_WATCHED.T], subject.chances[_WATCHED[:, 0]]
        clear = self.obstacles.visible(np.concatenate([watched, here])[:, None], points)
        hidden = chances @ ~clear[: len(watched)] / chances.sum()
        cramped = np.maximum(limits.clearance + 1.2 - self.field.at(points), 0)
        travel = cdist(soon, points) / limits.speed
        alone = 2 * hidden + 0.5 * cramped + 0.4 * travel + 0.3 * travel**2 + 0.8 * ~clear[len(watched) :]
        alone += np.maximum(np.linalg.norm(points - centre, axis=1) - self.sampler.distance, 0) / limits.sight
        alone[usable, np.arange(len(points) - usable.sum(), len(points))] -= 0.15
        together = pair_costs(points, centre, limits.separation + 1.2, len(drones))
        viewpoints = points[
            choose(Choice(unit(points - centre), alone, together), visible, unit(held), self.rng)
        ]
        self._held = dict(zip(drones, viewpoints - centre, strict=True))
        return viewpoints, visible

    def _goal(self, window: Array, viewpoint: Array, subject: Forecast) -> tuple[Array, bool]:
        """Where a drone would best be at each step, and whether there is a way to its viewpoint."""
        drift = subject.ways[0] - subject.ways[0, AHEAD]
        way = detour(
            window[1], viewpoint, lowest_altitude(subject.ways[0, 0], self.limits), self.field, self.limits
        )
        if way is None or len(way) == 2:
            return viewpoint + drift, way is not None
        lengths = np.linalg.norm(np.diff(way, axis=0, prepend=way[:1]), axis=1).cumsum()
        steps = np.arange(len(drift))
        # No faster than the drone can be, or the way's later corners would draw it into a wall.
        paces = np.linalg.norm(window[1] - window[0]) + self.limits.acceleration * PERIOD**2 * steps
        flown = np.minimum(paces, min(self.limits.speed * PERIOD, lengths[-1] / AHEAD)).cumsum() - paces[0]
        arrival = (flown < lengths[-1] - 1e-9).sum()
        onward = subject.ways[0] - subject.ways[0, np.minimum(steps, arrival)]
        return interpolate(lengths, way, flown) + onward, True
