"""A whole simulated flight on a simulated clock, and its metrics."""

from dataclasses import dataclass

import numpy as np

from zoo.live.session import LiveSession
from zoo.live.simulation import INTRINSICS, RATE, SimulatedDrone
from zoo.structures.boxes import Array, centres

TICK = 1 / (8 * RATE)


@dataclass
class ManualClock:
    """A clock that moves only when `now` is set."""

    now: float = 0.0

    def __call__(self) -> float:
        return self.now


@dataclass(frozen=True)
class TrialMetrics:
    """Per frame: the subject's offset in image sizes, its distance relative to the start, and the delay."""

    offsets: Array
    distances: Array
    round_trips: Array

    @property
    def held(self) -> float:
        """The fraction of frames in the image's middle half and within 25% of the starting distance."""
        return float(
            np.mean((np.abs(self.offsets) <= 0.25).all(axis=1) & (np.abs(self.distances - 1) <= 0.25))
        )


def fly(session: LiveSession, seed: int, seconds: float = 120.0) -> TrialMetrics:
    """Follow the simulated walker from its true box. Models take no time on the session's `ManualClock`."""
    clock, drone, rows = session.clock, SimulatedDrone(session, seed), []
    assert isinstance(clock, ManualClock)
    first = np.linalg.norm(drone.park.subject.position - drone.position)
    for tick in range(round(seconds / TICK)):
        clock.now += TICK
        drone.advance()
        if session.step() and session.view and not session.has_started:
            session.start(drone.boxes[session.view.incoming.time], session.view.incoming.time)
        if tick % 8 == 0:
            offset = centres([*drone.boxes.values()][-1]) / INTRINSICS.resolution - 0.5
            distance = np.linalg.norm(drone.park.subject.position - drone.position) / first
            rows.append([*offset, distance, drone.round_trip])
    table = np.array(rows)
    return TrialMetrics(table[:, :2], table[:, 2], table[:, 3])
