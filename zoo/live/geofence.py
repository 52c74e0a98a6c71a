"""Limits on where the drone flies: its range from the start, and how far it backs away blindly."""

import cmath
import math
from typing import Literal

Limit = Literal["max_range", "max_retreat"]
RESERVE = 0.5
"""Metres short of a limit at which the drone aims to stop."""


class Geofence:
    """Dead-reckons the commands. Under `max_retreat`, flying forward earns back the metres flown backward.

    The drone takes `stopping_time` seconds to obey, which matters where its position is measured.
    """

    def __init__(self, max_range: float, max_retreat: float, stopping_time: float) -> None:
        self.max_range, self.max_retreat, self._stopping_time = max_range, max_retreat, stopping_time
        self._command, self._time = (0.0, 0.0), -math.inf
        self.start()

    def start(self) -> None:
        """Measure from here."""
        self._place, self._heading, self.retreat = 0j, 0.0, 0.0
        self._origin: complex | None = None
        self._measured_range: float | None = None

    @property
    def range(self) -> float:
        """Metres from the start."""
        return abs(self._place) if self._measured_range is None else self._measured_range

    def measure(self, position: tuple[float, float] | None) -> None:
        """Use an autopilot's north and east position, which includes the wind's drift, if it has one."""
        if position is None:
            self._measured_range = None
            return
        self._origin = complex(*position) if self._origin is None else self._origin
        self._measured_range = abs(complex(*position) - self._origin)

    def record(self, now: float, forward: float, yaw_rate: float) -> None:
        """This command holds from `now`."""
        (speed, turning), seconds = self._command, max(now - self._time, 0)
        if speed or turning:
            self._place += cmath.rect(speed * seconds, self._heading + turning * seconds / 2)
            self._heading += turning * seconds
            self.retreat = max(self.retreat - speed * seconds, 0)
        self._command, self._time = (forward, yaw_rate), max(now, self._time)

    def clamp(self, forward: float) -> tuple[float, Limit | None]:
        """The part of a speed that stops short of the limits, and the limit that took most of it away."""
        room: dict[Limit, float] = {"max_range": self._room_to_range(forward)}
        if forward < 0:
            room["max_retreat"] = self.max_retreat - self.retreat
        limit = min(room, key=room.__getitem__)
        speed = min(abs(forward), max(room[limit] - RESERVE, 0) / self._stopping_time)
        return math.copysign(speed, forward), limit if speed < abs(forward) / 2 else None

    def _room_to_range(self, forward: float) -> float:
        """Metres to the circle of `max_range`, in the direction of flight."""
        if self.range >= self.max_range:  # the dead-reckoned heading may be wrong, so no direction is safe
            return 0.0
        course = self._heading + math.pi * (forward < 0)
        offset = cmath.rect(self.range, cmath.phase(self._place) - course)
        return math.sqrt(max(self.max_range**2 - offset.imag**2, 0)) - offset.real
