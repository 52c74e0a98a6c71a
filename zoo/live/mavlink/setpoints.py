"""A velocity command as a `SET_POSITION_TARGET_LOCAL_NED` that holds height, and position in a hover."""

import math
from dataclasses import dataclass

import numpy as np
from pymavlink.dialects.v20 import common as mavlink

from zoo.live.control import VelocityCommand
from zoo.live.mavlink.link import Link
from zoo.live.mavlink.vehicle import COMPONENT, Motion
from zoo.structures.boxes import Array

MIN_SPEED = 0.05
"""The speed in m/s under which a command is a hover."""
STOPPED_SPEED, MAX_BRAKING_SECONDS = 0.2, 3.0
"""The position is locked once the vehicle is this slow or has braked this long, so it does not fly back."""
_NO_POSITION = (math.nan,) * 3
_IGNORE_POSITION = (
    mavlink.POSITION_TARGET_TYPEMASK_X_IGNORE,
    mavlink.POSITION_TARGET_TYPEMASK_Y_IGNORE,
    mavlink.POSITION_TARGET_TYPEMASK_Z_IGNORE,
)
_IGNORE_ACCELERATION_AND_YAW = (
    mavlink.POSITION_TARGET_TYPEMASK_AX_IGNORE
    | mavlink.POSITION_TARGET_TYPEMASK_AY_IGNORE
    | mavlink.POSITION_TARGET_TYPEMASK_AZ_IGNORE
    | mavlink.POSITION_TARGET_TYPEMASK_YAW_IGNORE
)


@dataclass(frozen=True)
class Setpoint:
    """A level velocity and a yaw rate in a MAVLink `frame`. An axis of `position` that is NaN is free."""

    frame: int
    velocity: tuple[float, float]
    yaw_rate: float
    position: tuple[float, ...] = _NO_POSITION

    def send(self, link: Link, system: int, seconds: float) -> None:
        """Send it to `system`'s autopilot, stamped `seconds` after the sender's start."""
        free = sum(
            bit for bit, value in zip(_IGNORE_POSITION, self.position, strict=True) if math.isnan(value)
        )
        head = (
            round(1000 * seconds) % 2**32,
            system,
            COMPONENT,
            self.frame,
            _IGNORE_ACCELERATION_AND_YAW | free,
        )
        position, velocity, acceleration = np.nan_to_num(self.position), (*self.velocity, 0), (0, 0, 0)
        link.mav.set_position_target_local_ned_send(
            *head, *position, *velocity, *acceleration, 0, self.yaw_rate
        )


def body_velocity(command: VelocityCommand) -> Setpoint:
    """The command as it is, along the vehicle's heading."""
    return Setpoint(mavlink.MAV_FRAME_BODY_NED, (command.forward, 0), command.yaw_rate)


class PositionHold:
    """Holds the height at which it is made, and the place where each hover comes to rest.

    PX4 needs this: given only a velocity, it corrects no drift. It takes a position only in the local frame.
    """

    def __init__(self, now: float, motion: Motion) -> None:
        self._target: Array = motion.position - motion.jumps
        self._target[:2], self._moved_at = math.nan, now

    def setpoint(self, now: float, motion: Motion, command: VelocityCommand) -> Setpoint:
        speed = command.forward if abs(command.forward) >= MIN_SPEED else 0.0
        if speed:
            self._target[:2], self._moved_at = math.nan, now
        elif math.isnan(self._target[0]) and (
            math.hypot(*motion.velocity[:2]) < STOPPED_SPEED or now - self._moved_at > MAX_BRAKING_SECONDS
        ):
            self._target[:2] = (motion.position - motion.jumps)[:2]
        velocity = speed * math.cos(motion.heading), speed * math.sin(motion.heading)
        return Setpoint(
            mavlink.MAV_FRAME_LOCAL_NED, velocity, command.yaw_rate, tuple(self._target + motion.jumps)
        )
