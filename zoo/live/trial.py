"""A whole simulated flight on a simulated clock, with a simulated pilot, and its metrics."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo.errors import InputError
from zoo.live.control import VelocityCommand
from zoo.live.session import LiveSession
from zoo.live.simulation import INTRINSICS, RATE, START_DISTANCE, SimulatedDrone
from zoo.scenes.encounters import Encounters
from zoo.structures.boxes import Array, centres, clip, has_area, iou
from zoo.structures.frame import Frame, FrameLike
from zoo.tracking.single.base import Result

TICKS_PER_FRAME = 4
TICK = 1 / (TICKS_PER_FRAME * RATE)
CONFIRM_TIME, PICK_TIME = 1.5, 4.0
"""Seconds that the pilot takes to confirm the right candidate, and to pick the subject again otherwise."""
ON_PERSON, OFF_PERSON = 0.3, 0.1
"""The IoU from which a box is on a person, and under which it is not."""
_IMAGE = (0, 0, *INTRINSICS.resolution)


@dataclass
class ManualClock:
    """A clock that moves only when `now` is set."""

    now: float = 0.0

    def __call__(self) -> float:
        return self.now


@dataclass(frozen=True)
class TrialMetrics:
    """Per frame, the truth; and how often the pilot confirmed a candidate, or picked the subject again."""

    offsets: Array
    """The subject's offset from the image's centre, in image sizes. NaN out of view."""
    metres: Array
    """Its distance."""
    round_trips: Array
    after_other: NDArray[np.bool_]
    """Whether the drone was commanded to move by a box on another person, and not on the subject."""
    confirmations: int
    picks: int

    @property
    def distances(self) -> Array:
        """The subject's distance over that at the start."""
        return np.asarray(self.metres / self.metres[0])

    @property
    def held(self) -> float:
        """The fraction of frames in the image's middle half and within 25% of the starting distance."""
        return float(
            np.mean((np.abs(self.offsets) <= 0.25).all(axis=1) & (np.abs(self.distances - 1) <= 0.25))
        )

    @property
    def nearest(self) -> float:
        """The smallest distance in metres while the subject was in view."""
        return float(self.metres[np.isfinite(self.offsets[:, 0])].min())


class TrueBoxes:
    """A follower that reads the subject's box from the simulation, to test the controller alone."""

    def __init__(self, drone: SimulatedDrone) -> None:
        self._drone = drone

    def start(self, frame: FrameLike, box: ArrayLike, *, time: float | None = None) -> Result:
        return self.update(frame)

    def update(self, frame: FrameLike, *, time: float | None = None) -> Result:
        assert isinstance(frame, Frame)
        box = clip(self._drone.boxes[frame.time][0], _IMAGE)
        return Result("tracking", box, 1.0) if has_area(box) else Result("lost", None, 0.0)


class _Pilot:
    """Picks the subject by its true box, and after a loss confirms nobody else. It never stops the drone."""

    def __init__(self, session: LiveSession) -> None:
        self._session, self.confirmations, self.picks = session, 0, -1
        self._followed_at, self._candidate = -math.inf, (-1, 0.0)

    def look(self, state: dict, subject: Array) -> None:
        now, candidate = self._session.clock(), state["candidate"]
        if state["state"] in ("tracking", "starting"):
            self._followed_at = now
        elif candidate and iou(candidate["box"], subject) > ON_PERSON:
            if candidate["id"] != self._candidate[0]:
                self._candidate = candidate["id"], now
            elif now - self._candidate[1] >= CONFIRM_TIME:
                self._session.confirm(candidate["id"])
                self.confirmations += 1
        elif now - self._followed_at >= PICK_TIME:
            self._followed_at = now
            try:
                self._session.start(subject, state["time"])
                self.picks += 1
            except InputError:  # out of view, or too near
                if self.picks < 0:
                    raise


def fly(
    session: LiveSession,
    seed: int,
    seconds: float = 120.0,
    distance: float = START_DISTANCE,
    encounters: bool = False,
    true_boxes: bool = False,
) -> TrialMetrics:
    """Follow the simulated walker from `distance` metres behind. Models take no time on the `ManualClock`.

    `encounters` adds approaches and a twin. `true_boxes` replaces the follower, and renders nothing.
    """
    clock, drone = session.clock, SimulatedDrone(session, seed, distance, blank=true_boxes)
    assert isinstance(clock, ManualClock)
    session.follower = TrueBoxes(drone) if true_boxes else session.follower
    script, pilot = Encounters(drone.park, seed) if encounters else None, _Pilot(session)
    rows, after_other = [], []
    for tick in range(round(seconds / TICK)):
        clock.now += TICK
        if script:
            script.direct(tick * TICK, drone.place)
        drone.advance()
        while session.step():
            state = session.state()[0]
            people = drone.boxes[state["time"]]
            pilot.look(state, people[0])
            after_other.append(session.command() != VelocityCommand() and _is_on_other(state["box"], people))
        if tick % TICKS_PER_FRAME == 0:
            box = clip([*drone.boxes.values()][-1][0], _IMAGE)
            offset = centres(box) / INTRINSICS.resolution - 0.5 if has_area(box) else (np.nan, np.nan)
            rows.append(
                [*offset, np.linalg.norm(drone.park.subject.position - drone.position), drone.round_trip]
            )
    table = np.array(rows)
    return TrialMetrics(
        table[:, :2], table[:, 2], table[:, 3], np.array(after_other), pilot.confirmations, pilot.picks
    )


def _is_on_other(box: list[float], people: Array) -> bool:
    subject, *others = iou(people, box)
    return bool(subject < OFF_PERSON and max(others) > ON_PERSON)
