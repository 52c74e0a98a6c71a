"""The follow controller: yaw rate from the box's offset, forward speed from its size and bottom edge.

It commands no vertical motion.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np

from zoo.structures.boxes import Array
from zoo.validation import check_number

RESPONSE_TIME = 0.3
"""Seconds that a multirotor takes to follow a velocity setpoint."""
SETTLE_TIME = 0.5
"""Seconds over which the reference size is measured, since a drawn box is looser than the tracker's."""
SIZE_TIME_CONSTANT, SPEED_CAP_GAIN = 0.4, 3.0
"""The size filter's time constant in seconds, and the speed cap per metre of range error, in 1/s."""
ELEVATION_WEIGHT, CUE_DIVISOR = 1.5, 1.35
"""The weight of the bottom edge's elevation change in radians against the size cue, and their divisor."""
RESET_AFTER, HISTORY = 1.5, 10.0
"""Seconds without a measurement after which the filter resets, and seconds of commands that are kept."""
EDGE_MARGIN, BOTTOM_TOLERANCE = 1.0, 0.006
"""The margin in pixels that an uncropped box keeps, and its bottom edge's tolerance in image widths."""


@dataclass(frozen=True)
class VelocityCommand:
    """Forward speed in m/s and clockwise yaw rate in rad/s, as in MAVLink. The default is a hover."""

    forward: float = 0.0
    yaw_rate: float = 0.0


class _AxisController:
    """Controls bearing or range, with a Smith predictor for the commands that an image does not show yet.

    `gain` is in 1/s, `feedforward` is the fraction of the subject's velocity that is fed forward, and
    `time_constant` is that of the filter that estimates it.
    """

    def __init__(
        self, gain: float, feedforward: float, time_constant: float, limit: float, acceleration: float
    ) -> None:
        self.gain, self.feedforward, self.time_constant = gain, feedforward, time_constant
        self.limit, self.acceleration = limit, acceleration
        self._history: deque[tuple[float, float, float]] = deque()
        """Each command's time, the integral of the commands before it, and its rate."""
        self._measured_at, self._subject, self._velocity = -math.inf, 0.0, 0.0

    def reset(self) -> None:
        self._measured_at = -math.inf

    def desired(self, now: float, measured_at: float, error: float) -> float:
        """The rate to command, given the `error` in an image that shows the commands up to `measured_at`."""
        measured, step = self._position(measured_at) + error, measured_at - self._measured_at
        if not 0 <= step < RESET_AFTER:
            self._subject, self._velocity = measured, 0.0
        elif step > 0:  # a critically damped alpha-beta filter
            decay, self._subject = math.exp(-step / self.time_constant), self._subject + step * self._velocity
            innovation = measured - self._subject
            self._subject += (1 - decay**2) * innovation
            self._velocity += (1 - decay) ** 2 / step * innovation
        self._measured_at, velocity = measured_at, self.feedforward * self._velocity
        return self.gain * (self._subject + velocity * (now - measured_at) - self._position(now)) + velocity

    def command(self, now: float, desired: float) -> float:
        """Apply the rate and acceleration limits to `desired`, and record it. Braking is not limited."""
        time, _, rate = self._history[-1] if self._history else (now, 0.0, 0.0)
        now = max(now, time)
        max_change = self.acceleration * min(now - time, RESPONSE_TIME)
        rate = min(
            max(desired, min(rate, 0) - max_change, -self.limit), max(rate, 0) + max_change, self.limit
        )
        self._history.append((now, self._position(now), rate))
        while len(self._history) > 1 and self._history[1][0] < now - HISTORY:
            self._history.popleft()
        return rate

    def _position(self, time: float) -> float:
        for since, position, rate in reversed(self._history):
            if since <= time:
                return position + rate * (time - since)
        return self._history[0][1] if self._history else 0.0


class FollowController:
    """Keeps a subject in the image's middle, at the distance at which it started.

    Range is estimated from the box's `h^height_weight · w^(1 − height_weight)`; 0.5 gives `√area`.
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
        self._bearing = _AxisController(0.9, 0.6, 0.5, *turning)
        self._range = _AxisController(1.2, 0.75, 0.6, max_speed, max_acceleration)
        self.start()

    def start(self) -> None:
        """Reset for a new subject, whose first boxes set the distance to hold."""
        self._first: list[tuple[float, float, float, float]] = []
        self._distance = self._size = self._bottom = self._range_error = self._latest = 0.0
        self._bearing.reset()
        self._range.reset()

    def steer(self, now: float, due: float, box: Array, image_size: tuple[int, int]) -> VelocityCommand:
        """The command to send `now`, for the `box` in an image that was `due` to arrive at that time."""
        measured_at, (x, y, w, h) = due - self.delay - RESPONSE_TIME, np.asarray(box, float).tolist()
        bearing = math.atan(((x + w / 2) / image_size[0] - 0.5) / self._focal)
        yaw_rate = self._bearing.command(now, self._bearing.desired(now, measured_at, bearing))
        # A box that the image's edge crops is smaller, but the subject is no farther away.
        uncropped = min(x, y, image_size[0] - x - w, image_size[1] - y - h) >= EDGE_MARGIN and min(w, h) > 0
        scale = math.cos(bearing) / image_size[0]
        forward = (
            self._forward(now, measured_at, w * scale, h * scale, (y + h) / image_size[0])
            if uncropped
            else 0.0
        )
        return VelocityCommand(self._range.command(now, forward), yaw_rate)

    def hover(self, now: float) -> VelocityCommand:
        """Record that the drone is commanded to hover from `now`, and return that command."""
        return VelocityCommand(self._range.command(now, 0.0), self._bearing.command(now, 0.0))

    def _forward(self, now: float, measured_at: float, width: float, height: float, bottom: float) -> float:
        size = height**self.height_weight * width ** (1 - self.height_weight)
        step, self._latest = measured_at - self._latest, measured_at
        if not self._distance:
            self._first.append((measured_at, size, math.sqrt(width * height), bottom))
            if measured_at - self._first[0][0] >= SETTLE_TIME:
                _, self._size, unit, self._bottom = map(median, zip(*self._first, strict=True))
                self._distance = self._focal * self.subject_size / unit
            return 0.0
        range_error = self._distance * (self._size / size - 1)
        self._range_error += (1 - math.exp(-max(step, 0) / SIZE_TIME_CONSTANT)) * (
            range_error - self._range_error
        )
        # The measured error caps the speed, so no prediction can take the drone nearer than it began.
        # Seen steeply from above, a person shrinks on approach, so the box's bottom edge must agree.
        upper = (
            SPEED_CAP_GAIN * max(self._range_error, 0)
            if range_error > 0 and bottom < self._bottom + BOTTOM_TOLERANCE
            else 0.0
        )
        lower = -math.inf if range_error < 0 and bottom > self._bottom - BOTTOM_TOLERANCE else 0.0
        # A tracker's size drifts by a tenth, while a pedestrian's image position is good to a pixel or two.
        elevation_error = ELEVATION_WEIGHT * self._distance * (self._bottom - bottom) / self._focal
        return max(
            lower,
            min(self._range.desired(now, measured_at, (range_error + elevation_error) / CUE_DIVISOR), upper),
        )
