"""The ground station. Beyond the map and the subject's start, it knows only what the radio brings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.flight.cameras import Intrinsics
from zoo.flight.limits import PERIOD, RATE
from zoo.flight.planning.plan import Plan
from zoo.flight.planning.planner import Cycle, Planner
from zoo.flight.prediction import Kalman
from zoo.flight.simulation.link import Orders, Radio, Ray, Telemetry
from zoo.flight.simulation.search import ParticleSearch
from zoo.flight.triangulation import Rays, RobustEstimate, Sight
from zoo.structures.boxes import Array

_GATE = 5.0
_SILENCE = RATE
"""A drone that has not been heard for this many steps gets no new plans, and the others take its place."""
_COASTING = 5
"""An unseen subject is taken to keep its course for this many steps."""
_UNSURE = np.diag([25.0, 25.0, 0.01])


@dataclass(frozen=True)
class SubjectEstimate:
    """The subject at one step: its position, the root of its covariance's trace, and the rays behind it."""

    point: Array
    spread: float
    views: int
    outcome: str


class Station:
    """Estimates the subject, and plans for drones whose answers come late or never.

    For each drone it keeps a chain of plans: the last one that the drone confirmed, and those sent since.
    The drone is on one of them, whatever was lost, so a new plan must be clear of every plan in the other
    drones' chains.
    """

    def __init__(
        self,
        planner: Planner,
        lens: Intrinsics,
        starts: Array,
        subject: Array,
        radio: Radio,
        agility: Array,
        origin_noise: float,
    ) -> None:
        self._planner, self._delay, self._origin_noise = planner, radio.steps, origin_noise
        # One period to plan in, and over a lossy link one more, so that each plan is sent twice in time.
        self._lead = 1 + radio.steps + (radio.loss > 0)
        self._chains = [[Plan.hover(start)] for start in starts]
        self._heard, self._seen = [0] * len(starts), 0
        self._filter = Kalman(0.0, subject, 1e-4 * np.eye(3), agility, 2 * agility)
        self._lens, self._agility, self._height = lens, agility, subject[2]
        self._search: ParticleSearch | None = None

    def hear(self, step: int, packets: Sequence[Telemetry]) -> SubjectEstimate:
        """Take in what the drones sent at `step`."""
        for packet in packets:
            self._heard[packet.drone] = step
            chain = [plan for plan in self._chains[packet.drone] if plan.number >= packet.plan]
            # A plan that was not taken up in time never will be, nor will any that branches from it.
            self._chains[packet.drone] = chain[:1] if chain[1:] and chain[1].start <= step else chain
        self._filter.advance(step * PERIOD)
        views, outcome = self._see([packet.ray for packet in packets if packet.ray])
        if views > 1 and outcome == Sight.LOCATED:
            self._height += 0.3 * (self._filter.point[2] - self._height)
        else:
            # One ray tells no distance, so the subject is taken to keep its height.
            self._filter.see_height(self._height, self._agility[2] / 2)
        if views:
            self._seen = step
        else:
            self._look_for(packets, step - self._seen)
        spread = float(np.sqrt(self._filter.covariance[:3, :3].trace()))
        return SubjectEstimate(self._filter.point.copy(), spread, views, outcome)

    def plan(self, step: int) -> tuple[Cycle | None, list[Orders]]:
        """This step's cycle, unless no drone is in touch, and the packets to send."""
        known, start = max(0, step - self._delay), step + self._lead
        point, velocity = self._filter.point.copy(), self._filter.velocity.copy()
        drones = [drone for drone, heard in enumerate(self._heard) if known - heard <= _SILENCE]
        cycle = None
        if drones:
            cycle = self._planner.cycle(start, point, velocity, start - known, self._chains, drones)
            for drone, plan in cycle.plans.items():
                self._chains[drone].append(plan)
        return cycle, [
            Orders(i, tuple(chain), known, point, velocity) for i, chain in enumerate(self._chains)
        ]

    def _see(self, found: Sequence[Ray]) -> tuple[int, str]:
        if not found:
            return 0, Sight.NO_VIEW
        origins, directions, noise = (np.array([column]) for column in zip(*found, strict=True))
        rays = Rays(origins, directions, noise, self._origin_noise)
        fix = RobustEstimate(_GATE)(rays)
        views = int(self._filter.see_rays(rays, _GATE).sum())
        if fix.located[0] and fix.used.sum() > max(1, 2 * views):
            # Most rays agree with one another and not with the prediction, so it was wrong.
            self._filter.covariance += np.eye(6) * np.square(fix.points[0] - self._filter.point).sum()
            self._filter.see_point(fix.points[0], fix.covariances[0])
            views = int(fix.used.sum())
        return views, str(fix.outcomes[0])

    def _look_for(self, packets: Sequence[Telemetry], unseen: int) -> None:
        """Coast through a short loss. In a longer one, take the search's guess, with little faith."""
        if unseen == 1:
            self._search = ParticleSearch(
                self._filter.point.copy(), self._filter.velocity, self._planner, self._lens
            )
        elif self._search:
            guess = self._search.advance(packets)
            if unseen > _COASTING:
                self._filter = Kalman(self._filter.time, guess[0], _UNSURE, self._agility, 2 * self._agility)
                self._filter.state[3:] = guess[1]
