"""A whole simulated flight on a simulated clock, and its scores."""

from dataclasses import dataclass

import numpy as np

from zoo.live.session import Session
from zoo.live.simulation import LENS, RATE, SimulatedDrone
from zoo.structures.boxes import Array, centres

TICK = 1 / (8 * RATE)


@dataclass
class Clock:
    """A clock that stands until `now` is moved."""

    now: float = 0.0

    def __call__(self) -> float:
        return self.now


@dataclass(frozen=True)
class Trial:
    """For each frame: the subject's offset in image sizes, its distance over the first, and the delay."""

    offsets: Array
    distances: Array
    round_trips: Array

    @property
    def held(self) -> float:
        """The share of the time in the image's middle half, and within 25% of the starting distance."""
        return float(
            np.mean((np.abs(self.offsets) <= 0.25).all(axis=1) & (np.abs(self.distances - 1) <= 0.25))
        )


def fly(session: Session, seed: int, seconds: float = 120.0) -> Trial:
    """Follow the simulated walker from its true box. Models take no time on the session's `Clock`."""
    clock, drone, rows = session.clock, SimulatedDrone(session, seed), []
    assert isinstance(clock, Clock)
    first = np.linalg.norm(drone.park.subject.position - drone.position)
    for tick in range(round(seconds / TICK)):
        clock.now += TICK
        drone.advance()
        if session.step() and session.view and not session.has_started:
            session.start(drone.boxes[session.view.incoming.time], session.view.incoming.time)
        if tick % 8 == 0:
            offset = centres([*drone.boxes.values()][-1]) / LENS.resolution - 0.5
            distance = np.linalg.norm(drone.park.subject.position - drone.position) / first
            rows.append([*offset, distance, drone.round_trip])
    table = np.array(rows)
    return Trial(table[:, :2], table[:, 2], table[:, 3])
