"""A simulated drone whose rendered camera obeys a session's commands, over the paper's slow link."""

import math
from collections import deque
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from zoo.flight.cameras import Intrinsics, attitude
from zoo.live.control import Command
from zoo.live.session import Incoming, Session
from zoo.scenes.park import MIDDLE, Park
from zoo.structures.boxes import Array
from zoo.video.stream import Timeline

SOURCE = "simulated drone"
RATE, LENS = 15, Intrinsics.ideal(960, 540, 70)
BEHIND, ALTITUDE, INERTIA = 15.0, 6.0, 0.4
"""Where it starts, in metres, and the time constant with which it follows a command."""
PICTURES, COMMANDS = (0.387, 0.065), (0.377, 0.085)
"""Each way's delay and deviation: the stages of the paper's Table 1, and the rest of its 764 ± 107 ms."""
SPELL = 2.0
"""Seconds over which a link's delay changes."""

T = TypeVar("T")


class _Link(Generic[T]):
    """Delivers in order, after a delay that wanders."""

    def __init__(self, rng: Generator, mean: float, deviation: float) -> None:
        self._rng, self._mean, self._deviation = rng, mean, deviation
        self._queue: deque[tuple[float, T]] = deque()
        self._time = self._arrival = -math.inf
        self._wander, self.delay = 0.0, mean

    def send(self, now: float, item: T) -> None:
        kept, self._time = math.exp((self._time - now) / SPELL), now
        self._wander = kept * self._wander + math.sqrt(1 - kept**2) * self._rng.normal()
        self._arrival = max(self._arrival, now, now + self._mean + self._deviation * self._wander)
        self.delay = self._arrival - now
        self._queue.append((self._arrival, item))

    def arrived(self, now: float) -> list[T]:
        items = []
        while self._queue and self._queue[0][0] <= now:
            items.append(self._queue.popleft()[1])
        return items


class SimulatedDrone:
    """Its gimbal is fixed on where the subject starts. `advance` runs it, on the session's clock."""

    def __init__(self, session: Session, seed: int) -> None:
        self.session, self.park = session, Park(seed)
        self.position, self.yaw = np.array([-BEHIND, 0, ALTITUDE]), 0.0
        self.boxes: dict[float, Array] = {}
        """The subject's true box in the latest frames, by their times."""
        self._pitch, self._velocity, self._turning = math.atan2(MIDDLE - ALTITUDE, BEHIND), np.zeros(3), 0.0
        rng, self._timeline, self._command = np.random.default_rng([seed, 1]), Timeline(), Command()
        self._pictures: _Link[tuple[float, np.ndarray]] = _Link(rng, *PICTURES)
        self._commands: _Link[Command] = _Link(rng, *COMMANDS)
        self._origin = self._time = session.clock()
        self._shot = -1
        session.switch(SOURCE)

    @property
    def round_trip(self) -> float:
        """The link's delay at present, both ways."""
        return self._pictures.delay + self._commands.delay

    def advance(self) -> None:
        """Catch up with the clock. Call it several times for each frame."""
        now = self.session.clock()
        self._fly(min(now - self._time, 1 / RATE))
        self._time = now
        self._commands.send(now, self.session.command())
        self._command = [self._command, *self._commands.arrived(now)][-1]
        if (shot := int((now - self._origin) * RATE)) > self._shot:
            rotation, time = attitude(self.yaw, self._pitch), now - self._origin
            image, box = self.park.draw(self.position, rotation, LENS.matrix, LENS.resolution)
            self._shot, self.boxes = shot, dict([*self.boxes.items(), (time, box)][-2 * RATE :])
            self._pictures.send(now, (time, image))
        for time, image in self._pictures.arrived(now):
            due = self._timeline.due(time, now)
            self.session.offer(SOURCE, Incoming(time, due, now, LENS.resolution, image.nbytes, image.view))

    def _fly(self, seconds: float) -> None:
        self.park.advance(seconds)
        share, ahead = 1 - math.exp(-seconds / INERTIA), np.array([math.cos(self.yaw), math.sin(self.yaw), 0])
        self._velocity += share * (self._command.forward * ahead - self._velocity)
        self._turning += share * (self._command.yaw_rate - self._turning)
        self.position = self.position + seconds * self._velocity
        self.yaw -= seconds * self._turning
