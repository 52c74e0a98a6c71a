"""A simulated drone with a rendered camera, which flies a session's commands over the paper's link."""

import math
from collections import deque
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from zoo.flight.cameras import Intrinsics, attitude
from zoo.live.control import VelocityCommand
from zoo.live.session import IncomingFrame, LiveSession
from zoo.scenes.park import MIDDLE, Park
from zoo.structures.boxes import Array
from zoo.video.stream import Timeline

SOURCE = "simulated drone"
RATE, INTRINSICS = 15, Intrinsics.ideal(960, 540, 70)
START_DISTANCE, ALTITUDE, TIME_CONSTANT = 15.0, 6.0, 0.4
"""Its starting distance and altitude in metres, and the time constant of its response to a command."""
DOWNLINK_DELAY, UPLINK_DELAY = (0.387, 0.065), (0.377, 0.085)
"""Mean and standard deviation of each delay: the paper's Table 1 stages, and the rest of 764 ± 107 ms."""
CORRELATION_TIME = 2.0
"""The correlation time of a link's delay, in seconds."""

T = TypeVar("T")


class _Link(Generic[T]):
    """Delivers in order, after a delay that follows a first-order Gauss-Markov process."""

    def __init__(self, rng: Generator, mean: float, deviation: float) -> None:
        self._rng, self._mean, self._deviation = rng, mean, deviation
        self._queue: deque[tuple[float, T]] = deque()
        self._time = self._arrival = -math.inf
        self._jitter, self.delay = 0.0, mean

    def send(self, now: float, item: T) -> None:
        correlation, self._time = math.exp((self._time - now) / CORRELATION_TIME), now
        self._jitter = correlation * self._jitter + math.sqrt(1 - correlation**2) * self._rng.normal()
        self._arrival = max(self._arrival, now, now + self._mean + self._deviation * self._jitter)
        self.delay = self._arrival - now
        self._queue.append((self._arrival, item))

    def arrived(self, now: float) -> list[T]:
        items = []
        while self._queue and self._queue[0][0] <= now:
            items.append(self._queue.popleft()[1])
        return items


class SimulatedDrone:
    """A drone whose gimbal is fixed on the subject's start. `advance` runs it on the session's clock."""

    def __init__(self, session: LiveSession, seed: int) -> None:
        self.session, self.park = session, Park(seed)
        self.position, self.yaw = np.array([-START_DISTANCE, 0, ALTITUDE]), 0.0
        self.boxes: dict[float, Array] = {}
        """The subject's true box in the latest frames, by their times."""
        self._pitch = math.atan2(MIDDLE - ALTITUDE, START_DISTANCE)
        self._velocity = np.zeros(3)
        self._yaw_rate = 0.0
        rng, self._timeline, self._command = np.random.default_rng([seed, 1]), Timeline(), VelocityCommand()
        self._images: _Link[tuple[float, np.ndarray]] = _Link(rng, *DOWNLINK_DELAY)
        self._commands: _Link[VelocityCommand] = _Link(rng, *UPLINK_DELAY)
        self._origin = self._time = session.clock()
        self._frame_number = -1
        session.switch(SOURCE)

    @property
    def round_trip(self) -> float:
        """The current round-trip delay, in seconds."""
        return self._images.delay + self._commands.delay

    def advance(self) -> None:
        """Catch up with the clock. Call it several times for each frame."""
        now = self.session.clock()
        self._fly(min(now - self._time, 1 / RATE))
        self._time = now
        self._commands.send(now, self.session.command())
        self._command = [self._command, *self._commands.arrived(now)][-1]
        if (frame_number := int((now - self._origin) * RATE)) > self._frame_number:
            rotation, time = attitude(self.yaw, self._pitch), now - self._origin
            image, box = self.park.draw(self.position, rotation, INTRINSICS.matrix, INTRINSICS.resolution)
            self._frame_number = frame_number
            self.boxes = dict([*self.boxes.items(), (time, box)][-2 * RATE :])
            self._images.send(now, (time, image))
        for time, image in self._images.arrived(now):
            due = self._timeline.due(time, now)
            self.session.submit(
                SOURCE, IncomingFrame(time, due, now, INTRINSICS.resolution, image.nbytes, image.view)
            )

    def _fly(self, seconds: float) -> None:
        self.park.advance(seconds)
        fraction = 1 - math.exp(-seconds / TIME_CONSTANT)
        ahead = np.array([math.cos(self.yaw), math.sin(self.yaw), 0])
        self._velocity += fraction * (self._command.forward * ahead - self._velocity)
        self._yaw_rate += fraction * (self._command.yaw_rate - self._yaw_rate)
        self.position = self.position + seconds * self._velocity
        self.yaw -= seconds * self._yaw_rate
