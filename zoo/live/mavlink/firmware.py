"""What differs between PX4 and ArduPilot: flight modes, parameter encoding, and the safe settings."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

from pymavlink import mavutil
from pymavlink.dialects.v20 import common as mavlink

from zoo.live.mavlink.link import Message

MAX_TIMEOUT = 3.0
"""The most seconds for which a vehicle may fly on with its last setpoint. It is ArduPilot's default."""


@dataclass(frozen=True)
class ParameterCheck:
    """A parameter's safe values, and the danger and the remedy of the others."""

    name: str
    is_safe: Callable[[float], bool]
    danger: str
    remedy: str


@dataclass(frozen=True)
class Firmware:
    name: str
    oldest: tuple[int, int]
    """The oldest supported version."""
    control_mode: str
    """The flight mode that follows setpoints."""
    mode: Callable[[int], str]
    """The name of a heartbeat's `custom_mode`."""
    holds_position: bool
    """Whether a zero velocity setpoint holds position and height."""
    bytewise: bool
    """Whether an integer parameter's bytes are copied into the float field, and not cast."""
    checks: tuple[tuple[ParameterCheck, ...], ...]
    """Each holds alternatives, of which a version has one."""

    def parameter_value(self, message: Message) -> float:
        """The value in a `PARAM_VALUE`."""
        if self.bytewise and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
            return struct.unpack("<i", struct.pack("<f", message.param_value))[0]
        return message.param_value


_PX4_MODES = {1: "Manual", 2: "Altitude", 3: "Position", 5: "Acro", 6: "Offboard", 7: "Stabilized"}
_PX4_AUTO, _PX4_AUTO_MODES = (
    4,
    {2: "Takeoff", 3: "Hold", 4: "Mission", 5: "Return", 6: "Land", 8: "Follow Me"},
)


def _px4_mode(custom_mode: int) -> str:
    main, sub = custom_mode >> 16 & 0xFF, custom_mode >> 24
    return (_PX4_AUTO_MODES.get(sub) if main == _PX4_AUTO else _PX4_MODES.get(main)) or f"Mode {main}.{sub}"


def _copter_mode(custom_mode: int) -> str:
    name = mavutil.mode_mapping_acm.get(custom_mode, f"Mode {custom_mode}")
    return name if "RTL" in name else name.replace("_", " ").title()


def _timeout(name: str) -> ParameterCheck:
    danger = "the drone would fly on for that many seconds if the link failed"
    return ParameterCheck(name, lambda seconds: seconds <= MAX_TIMEOUT, danger, "Set it to 1")


_NO_OVERRIDE = "the sticks cannot take over from Offboard"
PX4 = Firmware(
    name="PX4",
    oldest=(1, 13),  # 1.12 rewrote Offboard, and its first release dives on a body-frame velocity
    control_mode="Offboard",
    mode=_px4_mode,
    holds_position=False,
    bytewise=True,
    checks=(
        (
            ParameterCheck("COM_RC_OVERRIDE", lambda bits: bool(int(bits) & 2), _NO_OVERRIDE, "Set it to 3"),
            ParameterCheck("MAN_OVERRIDE_SPD", lambda speed: speed > 0, _NO_OVERRIDE, "Set it to 1"),
        ),
        (
            ParameterCheck(
                "COM_RC_IN_MODE",
                lambda source: source != 4,
                "manual control is disabled",
                "Set it to your transmitter or joystick",
            ),
        ),
        (_timeout("COM_OF_LOSS_T"),),
        (
            ParameterCheck(
                "COM_OBL_RC_ACT",
                lambda action: action in (0, 3, 4, 5),  # Position, Return, Land, Hold
                "the drone would drift or fall when the setpoints end",
                "Set it to 0 (Position) or 5 (Hold)",
            ),
        ),
    ),
)
ARDUPILOT = Firmware(
    name="ArduCopter",
    oldest=(4, 1),
    control_mode="Guided",
    mode=_copter_mode,
    holds_position=True,
    bytewise=False,
    checks=(
        (
            ParameterCheck(
                "GUID_OPTIONS",
                lambda bits: not int(bits) & 0b11_0000,
                "Guided does not hold its position",
                "Clear its bits 4 and 5",
            ),
        ),
        (_timeout("GUID_TIMEOUT"),),
    ),
)
FIRMWARES = {mavlink.MAV_AUTOPILOT_PX4: PX4, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA: ARDUPILOT}
"""By a heartbeat's `autopilot`."""
