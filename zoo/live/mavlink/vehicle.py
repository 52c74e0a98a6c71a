"""What one vehicle has reported, and the requests for what it has not."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from zoo.live.mavlink.firmware import Firmware
from zoo.live.mavlink.link import Link, Message
from zoo.structures.boxes import Array

COMPONENT = mavlink.MAV_COMP_ID_AUTOPILOT1
RATES = {"LOCAL_POSITION_NED": 10, "ATTITUDE": 10, "GLOBAL_POSITION_INT": 2, "EXTENDED_SYS_STATE": 2}
"""The telemetry that is requested, in messages a second."""
SLOW_TIMEOUT, MOTION_TIMEOUT = 2.5, 1.0
"""Seconds for which heartbeats and other slow messages are trusted, and position and heading."""
REFRESH_SECONDS = 5.0
"""Seconds between readings of the version and the parameters, which the pilot may change."""
MIN_JUMP = 1.0
"""Metres by which a position must depart from its velocity to count as a reset of the estimator."""
_MOTION = ("LOCAL_POSITION_NED", "ATTITUDE")


@dataclass(frozen=True)
class Motion:
    """Position and velocity in north, east and down, and the heading in radians clockwise from north."""

    position: Array
    velocity: Array
    heading: float
    jumps: Array
    """The sum of the estimator's resets. `position - jumps` is continuous."""


class Vehicle:
    """The latest telemetry and parameters of the autopilot with the ID `system`."""

    def __init__(self, system: int, firmware: Firmware) -> None:
        self.system, self.firmware = system, firmware
        self.parameters: dict[str, float] = {}
        self._latest: dict[str, tuple[float, Message]] = {}
        self._counts: Counter[str] = Counter()
        self._jumps, self._next_refresh = np.zeros(3), -math.inf

    def update(self, now: float, message: Message) -> None:
        """Record a message of this vehicle's. One whose measurement is NaN is dropped."""
        kind = message.get_type()
        if kind == "PARAM_VALUE":
            if math.isfinite(value := self.firmware.parameter_value(message)):
                self.parameters[message.param_id] = value
            return
        if kind == "ATTITUDE" and not math.isfinite(message.yaw):
            return
        if kind == "LOCAL_POSITION_NED":
            if not np.isfinite(_state(message)).all():
                return
            if previous := self.recent(now, kind):
                self._jumps = self._jumps + _jump(previous, message)
        self._latest[kind] = now, message
        self._counts[kind] += 1

    def request(self, now: float, link: Link) -> None:
        """Ask for whatever is missing, slow or old. Call it once a second."""
        for kind, rate in RATES.items():
            if self._counts[kind] <= rate / 2:  # so a faster stream that another program uses is left alone
                number = getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")
                self._command(link, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate)
        self._counts.clear()
        refresh = now >= self._next_refresh
        if refresh:
            self._next_refresh = now + REFRESH_SECONDS
        if refresh or not self.version:
            self._command(link, mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION)
        for alternatives in self.firmware.checks:
            known = [check for check in alternatives if check.name in self.parameters]
            if refresh or not known:
                for check in known or alternatives:
                    link.mav.param_request_read_send(self.system, COMPONENT, check.name.encode(), -1)

    def age(self, now: float, kind: str) -> float | None:
        """Seconds since the last message of that kind."""
        return now - self._latest[kind][0] if kind in self._latest else None

    def recent(self, now: float, kind: str) -> Message | None:
        """The last message of that kind, unless it is too old to trust."""
        age, timeout = self.age(now, kind), MOTION_TIMEOUT if kind in _MOTION else SLOW_TIMEOUT
        return self._latest[kind][1] if age is not None and age <= timeout else None

    @property
    def version(self) -> tuple[int, ...] | None:
        """The firmware's major, minor and patch numbers."""
        _, message = self._latest.get("AUTOPILOT_VERSION", (None, None))
        return tuple(message.flight_sw_version.to_bytes(4, "big")[:3]) if message else None

    @property
    def description(self) -> str:
        """The firmware's name, with its version if that is known."""
        return f"{self.firmware.name} {'.'.join(map(str, self.version or ()))}".strip()

    def mode(self, now: float) -> str | None:
        heartbeat = self.recent(now, "HEARTBEAT")
        return self.firmware.mode(heartbeat.custom_mode) if heartbeat else None

    def armed(self, now: float) -> bool | None:
        heartbeat = self.recent(now, "HEARTBEAT")
        return bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED) if heartbeat else None

    def airborne(self, now: float) -> bool | None:
        """Whether it is armed and flying, past its take-off and before its landing."""
        armed, state = self.armed(now), self.recent(now, "EXTENDED_SYS_STATE")
        if not armed:
            return armed
        if not state or state.landed_state == mavlink.MAV_LANDED_STATE_UNDEFINED:
            return None
        return state.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR

    def height(self, now: float) -> float | None:
        """Metres above the home position."""
        message = self.recent(now, "GLOBAL_POSITION_INT")
        return message.relative_alt / 1000 if message else None

    def motion(self, now: float) -> Motion | None:
        local, attitude = (self.recent(now, kind) for kind in _MOTION)
        if not (local and attitude):
            return None
        position, velocity = _state(local)
        return Motion(position, velocity, attitude.yaw, self._jumps)

    def _command(self, link: Link, command: int, first: float, second: float = 0) -> None:
        link.mav.command_long_send(self.system, COMPONENT, command, 0, first, second, 0, 0, 0, 0, 0)


def _state(local: Message) -> Array:
    return np.array([(local.x, local.y, local.z), (local.vx, local.vy, local.vz)])


def _jump(before: Message, after: Message) -> Array:
    (start, start_velocity), (end, end_velocity) = _state(before), _state(after)
    seconds = (after.time_boot_ms - before.time_boot_ms) / 1000
    unexplained = end - start - seconds * (start_velocity + end_velocity) / 2
    return unexplained if np.linalg.norm(unexplained) > MIN_JUMP else np.zeros(3)
