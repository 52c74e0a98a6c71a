"""A simulated drone with a rendered camera, which flies a session's commands over the paper's link."""

import cmath
import math
import threading
from collections import deque
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from zoo.flight.cameras import Intrinsics, attitude
from zoo.live.control import VelocityCommand
from zoo.live.history import IncomingFrame
from zoo.live.session import LiveSession
from zoo.scenes.park import MIDDLE, Park
from zoo.structures.boxes import Array
from zoo.video.stream import Timeline

SOURCE = "simulated drone"
RATE, INTRINSICS = 15, Intrinsics.ideal(960, 540, 70)
START_DISTANCE, SLOPE, TIME_CONSTANT = 15.0, 0.4, 0.4
"""Its starting distance in metres, its altitude over that, and the time constant of its response."""
GATHER_AHEAD, GATHER_RADIUS, MAX_STRAY = 1.2, 0.45, 1.5
"""In starting distances: the centre and radius of a circle that the camera sees, within which people stay
while none is followed, and the radius within which they stay otherwise."""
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
    """A drone whose gimbal is fixed on the subject's start. `advance` runs it on the session's clock.

    With `blank`, its images are black, for a follower that reads the true `boxes`.
    """

    def __init__(
        self, session: LiveSession, seed: int, distance: float = START_DISTANCE, blank: bool = False
    ) -> None:
        self.session, self._seed, self._distance, self._blank = session, seed, distance, blank
        self._pitch = math.atan2(MIDDLE - SLOPE * distance, distance)
        self._origin = self._time = session.clock()
        self._frame_number, self._timeline, self._lock = -1, Timeline(), threading.Lock()
        self.reset()

    def reset(self) -> None:
        """Put the drone and the people back where they began. Following stops."""
        with self._lock:
            self.park, self.place, self.yaw = Park(self._seed), complex(-self._distance), 0.0
            self.boxes: dict[float, Array] = {}
            """Each person's true box in the latest frames, by their times. The subject's is the first."""
            self._velocity, self._yaw_rate, self._command = 0j, 0.0, VelocityCommand()
            rng = np.random.default_rng([self._seed, 1])
            self._images: _Link[tuple[float, np.ndarray]] = _Link(rng, *DOWNLINK_DELAY)
            self._commands: _Link[VelocityCommand] = _Link(rng, *UPLINK_DELAY)
            self.session.stop()
            self.session.switch(SOURCE)

    @property
    def position(self) -> Array:
        """The `x, y, z` of the camera."""
        return np.array([self.place.real, self.place.imag, SLOPE * self._distance])

    @property
    def round_trip(self) -> float:
        """The current round-trip delay, in seconds."""
        return self._images.delay + self._commands.delay

    def advance(self) -> None:
        """Catch up with the clock. Call it several times for each frame."""
        with self._lock:
            now = self.session.clock()
            self._move(min(now - self._time, 1 / RATE))
            self._time = now
            self._commands.send(now, self.session.command())
            self._command = [self._command, *self._commands.arrived(now)][-1]
            if (frame_number := int((now - self._origin) * RATE)) > self._frame_number:
                self._frame_number = frame_number
                self._images.send(now, (now - self._origin, self._render(now - self._origin)))
            for time, image in self._images.arrived(now):
                due = self._timeline.due(time, now)
                self.session.submit(
                    SOURCE, IncomingFrame(time, due, now, INTRINSICS.resolution, image.nbytes, image.view)
                )

    def _render(self, time: float) -> np.ndarray:
        camera = self.position, attitude(self.yaw, self._pitch), INTRINSICS.matrix, INTRINSICS.resolution
        image, boxes = self.park.draw(*camera, self._blank)
        self.boxes = dict([*self.boxes.items(), (time, boxes)][-2 * RATE :])
        return image

    def _move(self, seconds: float) -> None:
        ahead, radius = cmath.rect(1, self.yaw), GATHER_RADIUS if self.session.is_idle else MAX_STRAY
        self.park.gather(self.place + GATHER_AHEAD * self._distance * ahead, radius * self._distance)
        self.park.advance(seconds)
        fraction = 1 - math.exp(-seconds / TIME_CONSTANT)
        self._velocity += fraction * (self._command.forward * ahead - self._velocity)
        self._yaw_rate += fraction * (self._command.yaw_rate - self._yaw_rate)
        self.place += seconds * self._velocity
        self.yaw -= seconds * self._yaw_rate
