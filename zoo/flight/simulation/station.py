"""The ground station. It knows the map, the subject's start, and what it receives over the link."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.flight.cameras import Intrinsics
from zoo.flight.limits import PERIOD, RATE
from zoo.flight.planning.plan import FlightPlan
from zoo.flight.planning.planner import Planner, PlanningResult
from zoo.flight.prediction import ConstantVelocityKalman
from zoo.flight.simulation.link import PlanPacket, RadioLink, Ray, Telemetry
from zoo.flight.simulation.search import ParticleSearch
from zoo.flight.triangulation import Rays, RobustTriangulator, TriangulationStatus
from zoo.structures.boxes import Array

_GATE = 5.0
_TIMEOUT_STEPS = RATE
"""A drone that is silent for this many steps gets no new plans, and the others cover for it."""
_COAST_STEPS = 5
"""An unobserved subject is assumed to keep its velocity for this many steps."""
_SEARCH_COVARIANCE = np.diag([25.0, 25.0, 0.01])


@dataclass(frozen=True)
class SubjectEstimate:
    """The subject at one step: its position, the root of its covariance's trace, and the rays used."""

    point: Array
    std: float
    views: int
    outcome: str


class GroundStation:
    """Estimates the subject's state, and plans for drones over a link with delay and packet loss.

    For each drone it keeps a chain of plans: the last one that the drone confirmed, and those sent since.
    The drone is on one of them, whatever was lost, so a new plan must be clear of every plan in the other
    drones' chains.
    """

    def __init__(
        self,
        planner: Planner,
        intrinsics: Intrinsics,
        starts: Array,
        subject: Array,
        radio: RadioLink,
        process_noise: Array,
        origin_noise: float,
    ) -> None:
        self._planner, self._delay, self._origin_noise = planner, radio.steps, origin_noise
        # One period to plan in, and over a lossy link one more, so that each plan is sent twice in time.
        self._lead_steps = 1 + radio.steps + (radio.loss > 0)
        self._chains = [[FlightPlan.hover(start)] for start in starts]
        self._last_received, self._last_observed = [0] * len(starts), 0
        self._filter = ConstantVelocityKalman(
            0.0, subject, 1e-4 * np.eye(3), process_noise, 2 * process_noise
        )
        self._intrinsics, self._process_noise, self._height = intrinsics, process_noise, subject[2]
        self._search: ParticleSearch | None = None

    def receive(self, step: int, packets: Sequence[Telemetry]) -> SubjectEstimate:
        """Update the estimate and the plan chains with what the drones sent at `step`."""
        for packet in packets:
            self._last_received[packet.drone] = step
            chain = [plan for plan in self._chains[packet.drone] if plan.number >= packet.plan]
            # A plan that was not adopted in time never will be, nor will any that branches from it.
            self._chains[packet.drone] = chain[:1] if chain[1:] and chain[1].start <= step else chain
        self._filter.predict(step * PERIOD)
        views, outcome = self._update([packet.ray for packet in packets if packet.ray])
        if views > 1 and outcome == TriangulationStatus.LOCATED:
            self._height += 0.3 * (self._filter.point[2] - self._height)
        else:
            # One ray does not constrain depth, so the subject is assumed to keep its height.
            self._filter.update_height(self._height, self._process_noise[2] / 2)
        if views:
            self._last_observed = step
        else:
            self._coast_or_search(packets, step - self._last_observed)
        std = float(np.sqrt(self._filter.covariance[:3, :3].trace()))
        return SubjectEstimate(self._filter.point.copy(), std, views, outcome)

    def plan(self, step: int) -> tuple[PlanningResult | None, list[PlanPacket]]:
        """This step's planning result, or None if no drone is connected, and the packets to send."""
        known, start = max(0, step - self._delay), step + self._lead_steps
        point, velocity = self._filter.point.copy(), self._filter.velocity.copy()
        drones = [
            drone for drone, received in enumerate(self._last_received) if known - received <= _TIMEOUT_STEPS
        ]
        cycle = None
        if drones:
            cycle = self._planner.cycle(start, point, velocity, start - known, self._chains, drones)
            for drone, plan in cycle.plans.items():
                self._chains[drone].append(plan)
        return cycle, [
            PlanPacket(i, tuple(chain), known, point, velocity) for i, chain in enumerate(self._chains)
        ]

    def _update(self, found: Sequence[Ray]) -> tuple[int, str]:
        if not found:
            return 0, TriangulationStatus.NO_VIEW
        origins, directions, noise = (np.array([column]) for column in zip(*found, strict=True))
        rays = Rays(origins, directions, noise, self._origin_noise)
        fix = RobustTriangulator(_GATE)(rays)
        views = int(self._filter.update_rays(rays, _GATE).sum())
        if fix.located[0] and fix.used.sum() > max(1, 2 * views):
            # Most rays agree with one another and not with the prediction, so the filter has diverged.
            self._filter.covariance += np.eye(6) * np.square(fix.points[0] - self._filter.point).sum()
            self._filter.update_point(fix.points[0], fix.covariances[0])
            views = int(fix.used.sum())
        return views, str(fix.outcomes[0])

    def _coast_or_search(self, packets: Sequence[Telemetry], unseen: int) -> None:
        """Coast through a short loss. In a longer one, restart from the search with a wide covariance."""
        if unseen == 1:
            self._search = ParticleSearch(
                self._filter.point.copy(), self._filter.velocity, self._planner, self._intrinsics
            )
        elif self._search:
            estimate = self._search.advance(packets)
            if unseen > _COAST_STEPS:
                self._filter = ConstantVelocityKalman(
                    self._filter.time,
                    estimate[0],
                    _SEARCH_COVARIANCE,
                    self._process_noise,
                    2 * self._process_noise,
                )
                self._filter.state[3:] = estimate[1]
