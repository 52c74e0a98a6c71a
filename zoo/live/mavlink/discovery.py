"""Choosing the vehicle among all that send heartbeats on a link."""

from pymavlink.dialects.v20 import common as mavlink

from zoo.live.mavlink.firmware import FIRMWARES, Firmware
from zoo.live.mavlink.link import Message

LISTEN_SECONDS = 2.5
"""The wait for a second vehicle after the first, in which each sends two heartbeats."""
_GENERIC_MULTIROTOR = 43  # older versions of pymavlink have no name for it
ROTORCRAFT = {
    mavlink.MAV_TYPE_QUADROTOR,
    mavlink.MAV_TYPE_COAXIAL,
    mavlink.MAV_TYPE_HELICOPTER,
    mavlink.MAV_TYPE_HEXAROTOR,
    mavlink.MAV_TYPE_OCTOROTOR,
    mavlink.MAV_TYPE_TRICOPTER,
    mavlink.MAV_TYPE_DODECAROTOR,
    mavlink.MAV_TYPE_DECAROTOR,
    _GENERIC_MULTIROTOR,
}


class Discovery:
    """Finds component 1 of the rotorcraft with the ID `system` or, without one, of the only rotorcraft."""

    def __init__(self, system: int | None) -> None:
        self.choice: tuple[int, Firmware] | None = None
        """The vehicle's system ID and firmware, while there is no doubt."""
        self._named, self._ready_at = system, 0.0
        self._rotorcraft: dict[int, Firmware | None] = {}
        self._others: set[int] = set()

    def update(self, now: float, heartbeat: Message) -> None:
        """Note the sender of a heartbeat from a component 1."""
        system = heartbeat.get_srcSystem()
        if heartbeat.autopilot == mavlink.MAV_AUTOPILOT_INVALID:  # a ground station or a payload
            return
        if heartbeat.type not in ROTORCRAFT or self._named not in (None, system):
            self._others.add(system)
            return
        if not self._rotorcraft:
            self._ready_at = now if self._named else now + LISTEN_SECONDS
        firmware = self._rotorcraft.setdefault(system, FIRMWARES.get(heartbeat.autopilot))
        ready = len(self._rotorcraft) == 1 and now >= self._ready_at
        self.choice = (system, firmware) if firmware and ready else None

    def problem(self) -> str:
        """Why there is no choice."""
        heard = ", ".join(map(str, sorted(self._rotorcraft or self._others)))
        if len(self._rotorcraft) > 1:
            return f"Several drones are on the link: systems {heard}. Name yours with --mavlink-system."
        if None in self._rotorcraft.values():
            return f"System {heard} runs neither PX4 nor ArduPilot. Connect a drone that does."
        if self._rotorcraft:
            return f"Found system {heard}. Wait a moment, in case there are other drones on the link."
        if not self._others:
            return "No heartbeat from an autopilot. Check its power, the cable and the --mavlink address."
        if self._named and self._named not in self._others:
            return f"No heartbeat from system {self._named}, only from {heard}. Check --mavlink-system."
        return f"No multicopter or helicopter was found, only system {heard}. Planes and rovers cannot hover."
