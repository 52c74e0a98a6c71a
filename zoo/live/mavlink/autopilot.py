"""The loop that sends a session's commands to a vehicle, and reports the vehicle's state."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pymavlink.dialects.v20 import common as mavlink

from zoo.live.control import VelocityCommand
from zoo.live.mavlink.discovery import Discovery
from zoo.live.mavlink.link import Link
from zoo.live.mavlink.preflight import vehicle_problems
from zoo.live.mavlink.setpoints import PositionHold, body_velocity
from zoo.live.mavlink.vehicle import COMPONENT, Vehicle
from zoo.validation import check_integer

PERIOD = 0.05
"""PX4 leaves offboard mode under 2 setpoints a second, and ArduPilot stops after 3 s without one."""
FINAL_HOVERS = 3
"""The last setpoint is repeated, in case of packet loss."""

_log = logging.getLogger(__name__)


class CommandSource(Protocol):
    """What the autopilot needs of a `LiveSession`."""

    @property
    def has_started(self) -> bool:
        """Whether there has been a subject."""

    def command(self) -> VelocityCommand: ...


@dataclass(frozen=True)
class AutopilotStatus:
    """What is known of the vehicle. A value that it has not reported lately is None."""

    system: int | None = None
    firmware: str | None = None
    """Such as `PX4 1.15.4`."""
    link_age: float | None = None
    """Seconds since the vehicle's last heartbeat."""
    mode: str | None = None
    armed: bool | None = None
    obeys: bool = False
    """Whether the vehicle is airborne and in the mode that follows setpoints, with no problems."""
    position: tuple[float, float] | None = None
    """Metres north and east of the autopilot's origin, without the jumps of its estimator's resets."""
    heading: float | None = None
    """Radians clockwise from north."""
    displacement: float | None = None
    """Horizontal metres from where the vehicle began to obey."""
    height: float | None = None
    """Metres above the home position, which is normally the take-off point."""
    problems: tuple[str, ...] = ()
    """What is unsafe, and what to do about it. Commands are zero while there is any."""
    advice: str | None = None
    """What the pilot does next to hand over control, if there is no problem and the vehicle does not obey."""


class Autopilot:
    """A MAVLink connection to the rotorcraft at `address`. `system` names one of several."""

    def __init__(
        self, address: str, system: int | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._discovery = Discovery(
            None if system is None else check_integer("--mavlink-system", system, 1, 255)
        )
        self._link, self._clock = Link(address), clock
        self._began = self._next_heartbeat = clock()
        self._vehicle: Vehicle | None = None
        self._hold: PositionHold | None = None
        self._origin: tuple[float, float] | None = None
        self._streaming = False
        self._status = AutopilotStatus(problems=self._problems(self._began))

    def status(self) -> AutopilotStatus:
        """The vehicle's state at the last step. Any thread may ask."""
        return self._status

    def run(self, session: CommandSource, ended: threading.Event) -> None:
        """Send the session's commands until `ended`, and a hover last."""
        try:
            while not ended.wait(PERIOD):
                self.step(session)
        finally:
            self.close()

    def step(self, session: CommandSource) -> None:
        """Read the link, check the vehicle, and send one setpoint.

        Setpoints begin when the vehicle is airborne, has no problem, and there is a subject. Any earlier,
        they would cancel ArduPilot's take-off, or let PX4 into Offboard unchecked. They then go on until
        the landing, since a pause would set off the failsafe.
        """
        now = self._clock()
        self._receive(now)
        if now >= self._next_heartbeat:
            self._each_second(now)
        problems, vehicle = self._problems(now), self._vehicle
        for problem in problems:
            if problem not in self._status.problems:
                _log.warning("MAVLink: %s", problem)
        if not vehicle:
            self._status = AutopilotStatus(problems=problems)
            return
        if vehicle.airborne(now) is False:
            self._streaming = False
        elif session.has_started and not problems:
            self._streaming = True
        self._status = self._describe(now, vehicle, problems)
        self._send(now, session.command() if self._status.obeys else VelocityCommand())

    def close(self) -> None:
        """Command a hover, and close the link."""
        for _ in range(FINAL_HOVERS):
            self._send(self._clock(), VelocityCommand())
        self._link.close()

    def _receive(self, now: float) -> None:
        for message in self._link.receive():
            if message.get_srcComponent() != COMPONENT:
                continue
            if message.get_type() == "HEARTBEAT":
                self._discovery.update(now, message)
                if not self._vehicle and (choice := self._discovery.choice):
                    self._vehicle, self._next_heartbeat = Vehicle(*choice), now
                    self._link.mav.srcSystem = self._vehicle.system  # a companion computer shares its ID
                    _log.warning("MAVLink: commands go to system %d", self._vehicle.system)
            if self._vehicle and message.get_srcSystem() == self._vehicle.system:
                self._vehicle.update(now, message)

    def _each_second(self, now: float) -> None:
        self._next_heartbeat = now + 1
        self._link.reopen()
        self._link.mav.heartbeat_send(
            mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
        )
        if self._vehicle:
            self._vehicle.request(now, self._link)

    def _problems(self, now: float) -> tuple[str, ...]:
        if self._link.is_broken:
            return (
                f"The link to {self._link.address} is broken. Take over, and check the cable or the network.",
            )
        problems = [] if self._discovery.choice else [self._discovery.problem()]
        if self._vehicle:
            problems += vehicle_problems(now, self._vehicle)
        return tuple(problems)

    def _describe(self, now: float, vehicle: Vehicle, problems: tuple[str, ...]) -> AutopilotStatus:
        motion, wanted = vehicle.motion(now), vehicle.firmware.control_mode
        position = tuple((motion.position - motion.jumps)[:2].tolist()) if motion else None
        obeys = self._streaming and not problems and vehicle.mode(now) == wanted
        if vehicle.mode(now) not in (None, wanted) or not self._streaming:
            self._origin = None
        elif obeys and not self._origin:
            self._origin = position
        if problems or obeys:
            advice = None
        elif not vehicle.airborne(now):
            advice = "Take off, and climb to the height at which to follow."
        elif not self._streaming:
            advice = (
                "Pick a subject."
                if vehicle.mode(now) == wanted
                else f"Pick a subject, then switch to {wanted}."
            )
        else:
            advice = f"Switch to {wanted} to hand over control."
        return AutopilotStatus(
            system=vehicle.system,
            firmware=vehicle.description,
            link_age=vehicle.age(now, "HEARTBEAT"),
            mode=vehicle.mode(now),
            armed=vehicle.armed(now),
            obeys=obeys,
            position=position,
            heading=motion.heading if motion else None,
            displacement=math.dist(position, self._origin) if position and self._origin else None,
            height=vehicle.height(now),
            problems=problems,
            advice=advice,
        )

    def _send(self, now: float, command: VelocityCommand) -> None:
        vehicle = self._vehicle
        if not (vehicle and self._streaming):
            self._hold = None
            return
        motion, firmware = vehicle.motion(now), vehicle.firmware
        if motion and not firmware.holds_position and vehicle.mode(now) == firmware.control_mode:
            self._hold = self._hold or PositionHold(now, motion)
            setpoint = self._hold.setpoint(now, motion, command)
        else:  # a position that was kept while the pilot flies would pull the vehicle back to it
            self._hold, setpoint = None, body_velocity(command)
        setpoint.send(self._link, vehicle.system, now - self._began)
