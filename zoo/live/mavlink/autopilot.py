"""A session's commands as MAVLink velocity setpoints. It never arms a vehicle, nor changes its mode."""

import logging
import re
import threading
import time
from dataclasses import dataclass
from typing import Any

from zoo.errors import InputError, first_line
from zoo.live.control import VelocityCommand
from zoo.live.session import LiveSession

PERIOD = 0.05
"""PX4 leaves offboard mode under 2 setpoints a second, and ArduPilot stops after 3 s without one."""
_ADDRESS = re.compile(r"udp(in|out):[\w.-]+:\d{1,5}|(/dev/[\w/.:-]+|COM\d+)(,\d+)?")
_BODY_NED, _VELOCITY_AND_YAW_RATE = 8, 0b0101_1100_0111
_ONBOARD_COMPUTER, _ONBOARD_CONTROLLER, _NO_AUTOPILOT, _ACTIVE = 191, 18, 8, 4


@dataclass(frozen=True)
class AutopilotStatus:
    """What is known of the vehicle. A value that it has not reported is None."""

    system: int | None = None
    firmware: str | None = None
    """Such as `PX4 1.15.4`."""
    link_age: float | None = None
    """Seconds since the vehicle's last heartbeat."""
    mode: str | None = None
    armed: bool | None = None
    obeys: bool = False
    """Whether the vehicle is armed and in the mode that follows setpoints, with no problems."""
    position: tuple[float, float] | None = None
    """Metres north and east of the autopilot's origin."""
    displacement: float | None = None
    """Horizontal metres from where the vehicle began to obey."""
    height: float | None = None
    """Metres above the take-off point."""
    problems: tuple[str, ...] = ()
    """What is unsafe, and what to do about it. Commands are zero while there is any."""
    advice: str | None = None
    """What the pilot does next to hand over control, if there is no problem and the vehicle does not obey."""


class Autopilot:
    """A MAVLink connection to the autopilot at `address`. `system` names one of several."""

    def __init__(self, address: str, system: int | None = None) -> None:
        from pymavlink import mavutil

        if not _ADDRESS.fullmatch(address):
            raise InputError(f"--mavlink {address}: must be udpin:HOST:PORT, udpout:HOST:PORT or DEVICE,BAUD")
        device, _, baud = address.partition(",")
        own = {"source_system": 1, "source_component": _ONBOARD_COMPUTER}
        try:
            if device.startswith("udp"):
                self._link: Any = mavutil.mavudp(device.partition(":")[2], device.startswith("udpin"), **own)
            else:
                self._link = mavutil.mavserial(device, int(baud or 57600), **own)
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"--mavlink {address}: {first_line(error)}") from None
        self._target: tuple[int, int] | None = None
        self._system, self._heard = system, 0.0
        self._began = self._next_heartbeat = time.monotonic()

    def status(self) -> AutopilotStatus:
        """The vehicle's state. Any thread may ask."""
        if not self._target:
            return AutopilotStatus(
                problems=("No autopilot has been heard. Check the address and the cable.",)
            )
        return AutopilotStatus(self._target[0], link_age=time.monotonic() - self._heard)

    def run(self, session: LiveSession, ended: threading.Event) -> None:
        """Send the session's commands until `ended`, and a hover last.

        Nothing is sent before the first subject, since a setpoint would cancel a guided take-off.
        """
        try:
            while not ended.wait(PERIOD):
                self._exchange_heartbeats()
                if session.has_started:
                    self._send(session.command())
        finally:
            for _ in range(3 * session.has_started):  # repeated, in case of packet loss
                self._send(VelocityCommand())
            self._link.close()

    def _exchange_heartbeats(self) -> None:
        while (message := self._link.recv_msg()) is not None:
            if message.get_type() != "HEARTBEAT" or self._system not in (None, message.get_srcSystem()):
                continue
            if not self._target and message.autopilot != _NO_AUTOPILOT:
                self._target = message.get_srcSystem(), message.get_srcComponent()
                self._link.mav.srcSystem = self._target[0]  # a companion computer shares the system ID
                logging.getLogger(__name__).warning("MAVLink: commands go to system %d", self._target[0])
            if self._target == (message.get_srcSystem(), message.get_srcComponent()):
                self._heard = time.monotonic()
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + 1
            self._link.mav.heartbeat_send(_ONBOARD_CONTROLLER, _NO_AUTOPILOT, 0, 0, _ACTIVE)

    def _send(self, command: VelocityCommand) -> None:
        if self._target:
            head = round(1000 * (time.monotonic() - self._began)) % 2**32, *self._target, _BODY_NED
            position, velocity, acceleration = (0, 0, 0), (command.forward, 0, 0), (0, 0, 0)
            self._link.mav.set_position_target_local_ned_send(
                *head, _VELOCITY_AND_YAW_RATE, *position, *velocity, *acceleration, 0, command.yaw_rate
            )
