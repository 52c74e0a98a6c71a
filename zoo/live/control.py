"""The follow controller: yaw from the box's offset, forward speed from its size and row, and no climbing."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np

from zoo.structures.boxes import Array
from zoo.validation import check_number

RESPONSE = 0.3
"""Seconds that a multirotor takes to follow a velocity setpoint."""
SETTLE = 0.5
"""Seconds over which the starting size is taken, since a drawn box is looser than the tracker's."""
SMOOTHING, BRAKE = 0.4, 3.0
"""The seconds over which sizes are averaged, and the most speed for each metre beyond the start, in 1/s."""
RISE, BLEND = 1.5, 1.35
"""The weight of a radian by which the box's foot has risen, beside the size, and their sum's divisor."""
FORGET, HISTORY = 1.5, 10.0
"""Seconds after which the subject's velocity is forgotten, and for which commands are remembered."""
EDGE, ROWS = 1.0, 0.006
"""The pixels by which a whole box clears the edge, and the image widths by which its foot may waver."""


@dataclass(frozen=True)
class Command:
    """Metres a second ahead, and radians a second to the right, as autopilots count. `Command()` hovers."""

    forward: float = 0.0
    yaw_rate: float = 0.0


class _Axis:
    """One of bearing and range. A Smith predictor: what was commanded since an image counts as done.

    `gain` is in 1/s, `lead` is the share of the subject's velocity that is fed forward, and `memory` is the
    time constant of the filter that estimates it.
    """

    def __init__(self, gain: float, lead: float, memory: float, limit: float, acceleration: float) -> None:
        self.gain, self.lead, self.memory = gain, lead, memory
        self.limit, self.acceleration = limit, acceleration
        self._past: deque[tuple[float, float, float]] = deque()
        """Each command's time, the position that those before it add up to, and its rate."""
        self._seen, self._subject, self._velocity = -math.inf, 0.0, 0.0

    def forget(self) -> None:
        self._seen = -math.inf

    def wanted(self, now: float, seen: float, error: float) -> float:
        """The rate to command, given the `error` in an image that shows the commands up to `seen`."""
        measured, step = self._position(seen) + error, seen - self._seen
        if not 0 <= step < FORGET:
            self._subject, self._velocity = measured, 0.0
        elif step > 0:  # a critically damped alpha-beta filter
            kept, self._subject = math.exp(-step / self.memory), self._subject + step * self._velocity
            surprise = measured - self._subject
            self._subject += (1 - kept**2) * surprise
            self._velocity += (1 - kept) ** 2 / step * surprise
        self._seen, velocity = seen, self.lead * self._velocity
        return self.gain * (self._subject + velocity * (now - seen) - self._position(now)) + velocity

    def command(self, now: float, wanted: float) -> float:
        """`wanted` within the limits, noted as sent. Slowing down is never limited."""
        time, _, rate = self._past[-1] if self._past else (now, 0.0, 0.0)
        now = max(now, time)
        more = self.acceleration * min(now - time, RESPONSE)
        rate = min(max(wanted, min(rate, 0) - more, -self.limit), max(rate, 0) + more, self.limit)
        self._past.append((now, self._position(now), rate))
        while len(self._past) > 1 and self._past[1][0] < now - HISTORY:
            self._past.popleft()
        return rate

    def _position(self, time: float) -> float:
        for since, position, rate in reversed(self._past):
            if since <= time:
                return position + rate * (time - since)
        return self._past[0][1] if self._past else 0.0


class Controller:
    """Keeps a subject in the image's middle, at the distance at which it started.

    Distance is judged by `h^height_weight · w^(1 − height_weight)` of the box; 0.5 is its area's root.
    `conf/serve.yaml` describes the other settings, which are in metres, degrees and seconds.
    """

    def __init__(
        self,
        delay: float,
        view_degrees: float,
        subject_size: float,
        height_weight: float,
        max_speed: float,
        max_acceleration: float,
        max_turn_degrees: float,
        max_turn_acceleration_degrees: float,
    ) -> None:
        for name, value, low, high in (
            ("delay", delay, 0, 3),
            ("view_degrees", view_degrees, 1, 170),
            ("subject_size", subject_size, 0.05, 50),
            ("height_weight", height_weight, 0, 1),
            ("max_speed", max_speed, 0, 20),
            ("max_acceleration", max_acceleration, 0.1, 10),
            ("max_turn_degrees", max_turn_degrees, 0, 180),
            ("max_turn_acceleration_degrees", max_turn_acceleration_degrees, 1, 720),
        ):
            check_number(f"controller.{name}", value, low, high)
        self.delay, self.subject_size, self.height_weight = delay, subject_size, height_weight
        self._focal = 0.5 / math.tan(math.radians(view_degrees) / 2)  # in image widths
        turning = math.radians(max_turn_degrees), math.radians(max_turn_acceleration_degrees)
        self._bearing = _Axis(0.9, 0.6, 0.5, *turning)
        self._range = _Axis(1.2, 0.75, 0.6, max_speed, max_acceleration)
        self.start()

    def start(self) -> None:
        """Take a new subject, whose first boxes set the distance to hold."""
        self._first: list[tuple[float, float, float, float]] = []
        self._distance = self._size = self._foot = self._excess = self._latest = 0.0
        self._bearing.forget()
        self._range.forget()

    def steer(self, now: float, due: float, box: Array, picture: tuple[int, int]) -> Command:
        """The command to send `now`, for the `box` in an image that was `due` to arrive at that time."""
        seen, (x, y, w, h) = due - self.delay - RESPONSE, np.asarray(box, float).tolist()
        bearing = math.atan(((x + w / 2) / picture[0] - 0.5) / self._focal)
        yaw_rate = self._bearing.command(now, self._bearing.wanted(now, seen, bearing))
        # The image's edge makes a box smaller, which is no reason to come nearer.
        whole = min(x, y, picture[0] - x - w, picture[1] - y - h) >= EDGE and min(w, h) > 0
        scale = math.cos(bearing) / picture[0]
        forward = self._forward(now, seen, w * scale, h * scale, (y + h) / picture[0]) if whole else 0.0
        return Command(self._range.command(now, forward), yaw_rate)

    def hover(self, now: float) -> Command:
        """Note that the drone is told to stand still from `now`."""
        return Command(self._range.command(now, 0.0), self._bearing.command(now, 0.0))

    def _forward(self, now: float, seen: float, width: float, height: float, foot: float) -> float:
        size = height**self.height_weight * width ** (1 - self.height_weight)
        step, self._latest = seen - self._latest, seen
        if not self._distance:
            self._first.append((seen, size, math.sqrt(width * height), foot))
            if seen - self._first[0][0] >= SETTLE:
                _, self._size, unit, self._foot = map(median, zip(*self._first, strict=True))
                self._distance = self._focal * self.subject_size / unit
            return 0.0
        excess = self._distance * (self._size / size - 1)
        self._excess += (1 - math.exp(-max(step, 0) / SMOOTHING)) * (excess - self._excess)
        # What was measured caps the speed, so that no prediction can take the drone nearer than it began.
        # From steeply above a person shrinks as they come nearer, so their place on the ground must agree.
        most = BRAKE * max(self._excess, 0) if excess > 0 and foot < self._foot + ROWS else 0.0
        least = -math.inf if excess < 0 and foot > self._foot - ROWS else 0.0
        # A tracker's size drifts by a tenth, while a walker's place in the image is good to a pixel or two.
        risen = RISE * self._distance * (self._foot - foot) / self._focal
        return max(least, min(self._range.wanted(now, seen, (excess + risen) / BLEND), most))
