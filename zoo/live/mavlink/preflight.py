"""The check before flight, which goes on during it. Each problem says what is unsafe and what to do."""

from collections.abc import Iterator

from pymavlink.dialects.v20 import common as mavlink

from zoo.live.mavlink.vehicle import Vehicle

_FAILSAFE = {mavlink.MAV_STATE_CRITICAL, mavlink.MAV_STATE_EMERGENCY, mavlink.MAV_STATE_FLIGHT_TERMINATION}


def vehicle_problems(now: float, vehicle: Vehicle) -> Iterator[str]:
    """What makes it unsafe to steer `vehicle`. Anything that it has not reported counts as unsafe."""
    heartbeat, firmware = vehicle.recent(now, "HEARTBEAT"), vehicle.firmware
    if not heartbeat:
        yield "The drone's heartbeat has stopped. Take over with the transmitter, and check the link."
        return
    if heartbeat.system_status in _FAILSAFE:
        yield "The autopilot is in a failsafe. Take over, and read its message on the ground station."
    if not vehicle.motion(now):
        yield "The drone reports no position or heading, so it cannot hold its place. Check its GPS fix."

    unreported = ["its landed state"] if vehicle.airborne(now) is None else []
    if not vehicle.version:
        unreported.append("its version")
    elif vehicle.version < firmware.oldest:
        oldest = ".".join(map(str, firmware.oldest))
        yield f"{vehicle.description} is too old to steer safely. Update it to {oldest} or later."
        return
    for alternatives in firmware.checks:
        known = [check for check in alternatives if check.name in vehicle.parameters]
        if not known:
            unreported.append(" or ".join(check.name for check in alternatives))
        for check in known:
            if not check.is_safe(value := vehicle.parameters[check.name]):
                yield f"{check.name} is {value:g}, so {check.danger}. {check.remedy}."
    if unreported:
        yield (
            f"The autopilot has not reported {', '.join(unreported)}."
            " If this lasts, check that the link works in both directions."
        )
