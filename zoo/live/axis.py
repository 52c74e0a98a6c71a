"""One axis of the follow controller, with compensation for the link's delay."""

import math
from collections import deque
from dataclasses import dataclass

RESPONSE_TIME = 0.35
"""The time constant in seconds with which a multirotor follows a velocity setpoint."""
RESET_AFTER, HISTORY = 1.5, 10.0
"""Seconds without a measurement after which the filter resets, and seconds of commands that are kept."""


@dataclass(frozen=True)
class Gains:
    """A PD controller on the predicted error, with the subject's estimated velocity fed forward."""

    proportional: float
    """In 1/s."""
    derivative: float
    feedforward: float
    """The fraction of the subject's velocity that is predicted to last."""
    time_constant: float
    """Of the filter that estimates that velocity, in seconds."""


@dataclass(frozen=True)
class _Response:
    """The drone's modelled position and velocity at `time`, from which it is commanded `rate`."""

    time: float
    position: float = 0.0
    velocity: float = 0.0
    rate: float = 0.0

    def at(self, time: float) -> tuple[float, float]:
        seconds, excess = max(time - self.time, 0), self.velocity - self.rate
        decay = math.exp(-seconds / RESPONSE_TIME)
        travelled = self.rate * seconds + excess * RESPONSE_TIME * (1 - decay)
        return self.position + travelled, self.rate + excess * decay


class AxisController:
    """Controls bearing or range, with a Smith predictor for the commands that an image does not show yet."""

    def __init__(self, gains: Gains, limit: float, acceleration: float) -> None:
        self.gains, self.limit, self.acceleration = gains, limit, acceleration
        self._history: deque[_Response] = deque()
        self._measured_at, self._subject, self._velocity = -math.inf, 0.0, 0.0

    def reset(self) -> None:
        self._measured_at = -math.inf

    def desired(self, now: float, measured_at: float, error: float) -> float:
        """The rate to command, given the `error` in an image that shows the commands up to `measured_at`."""
        gains, step = self.gains, measured_at - self._measured_at
        measured = self._modelled(measured_at)[0] + error
        if not 0 <= step < RESET_AFTER:
            self._subject, self._velocity = measured, 0.0
        elif step > 0:  # a critically damped alpha-beta filter
            decay, self._subject = (
                math.exp(-step / gains.time_constant),
                self._subject + step * self._velocity,
            )
            innovation = measured - self._subject
            self._subject += (1 - decay**2) * innovation
            self._velocity += (1 - decay) ** 2 / step * innovation
        self._measured_at, velocity = measured_at, gains.feedforward * self._velocity
        position, own_velocity = self._modelled(now)
        predicted = self._subject + velocity * (now - measured_at) - position
        return velocity + gains.proportional * predicted + gains.derivative * (velocity - own_velocity)

    def command(self, now: float, desired: float) -> float:
        """Limit `desired`, and the acceleration with which the modelled drone speeds up to it. Record it."""
        last = self._history[-1] if self._history else _Response(now)
        now = max(now, last.time)
        (position, velocity), lead = last.at(now), self.acceleration * RESPONSE_TIME
        rate = min(max(desired, min(velocity, 0) - lead, -self.limit), max(velocity, 0) + lead, self.limit)
        self._history.append(_Response(now, position, velocity, rate))
        while len(self._history) > 1 and self._history[1].time < now - HISTORY:
            self._history.popleft()
        return rate

    def _modelled(self, time: float) -> tuple[float, float]:
        for response in reversed(self._history):
            if response.time <= time or response is self._history[0]:
                return response.at(time)
        return 0.0, 0.0
