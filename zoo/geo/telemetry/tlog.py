"""A ground station's MAVLink log: each packet follows its time of arrival, in big-endian microseconds."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry import streams
from zoo.geo.telemetry.cleaning import RELATIVE_HEADING
from zoo.geo.telemetry.record import Telemetry
from zoo.structures.boxes import Array

_FIELDS = {
    "GLOBAL_POSITION_INT": "time_boot_ms lat lon alt relative_alt hdg",
    "ATTITUDE": "time_boot_ms yaw pitch roll",
    "GPS_RAW_INT": "fix_type h_acc",
    "SYSTEM_TIME": "time_unix_usec",
    "GIMBAL_DEVICE_ATTITUDE_STATUS": "time_boot_ms flags q",
    "MOUNT_ORIENTATION": "time_boot_ms pitch roll yaw yaw_absolute",
    "MOUNT_STATUS": "pointing_a pointing_b",
    "CAMERA_FOV_STATUS": "hfov",
    "CAMERA_CAPTURE_STATUS": "video_status",
    "COMMAND_LONG": "command",
}
_IDS = {getattr(mavlink, f"MAVLINK_MSG_ID_{name}"): name for name in _FIELDS}
_START = re.compile(rb"\x00[\x00-\x0e].{6}[\xfd\xfe].{7}", re.DOTALL)  # a time before 2100, and a header
_UNKNOWN_HEADING = 65535
_REBOOT = 5.0  # seconds; a larger step between a sender's clock and the arrival times


def read_tlog(path: Path) -> Telemetry:
    """The records of the vehicle that sent most positions, in seconds since the log's first message."""
    rows = _read_rows(path)
    if not rows:
        raise InputError(f"{path}, byte 0: no MAVLink positions, attitudes or GPS messages follow")
    senders = Counter({key[1]: len(found) for key, found in rows.items() if key[0] == "GLOBAL_POSITION_INT"})
    system = max(senders, key=senders.__getitem__, default=0)
    if len(senders) > 1:
        notices.warn(f"{path}: holds {len(senders)} vehicles; system {system}, with most positions, is used")
    origin = min(found[0][0] for found in rows.values())

    def columns(name: str) -> Array:
        """The times and fields of one message, from the component that sent it most often."""
        sent = [found for key, found in rows.items() if key[:2] == (name, system)]
        width = 1 + len(_FIELDS[name].split()) + 3 * _FIELDS[name].endswith(" q")
        table = np.array(max(sent, key=len, default=[]), float).reshape(-1, width).T
        table[0] -= origin
        if _FIELDS[name].startswith("time_boot_ms"):
            return np.vstack([_without_jitter(table[0], table[1] / 1000), table[2:]])
        return table

    time, latitude, longitude, altitude, height, course = columns("GLOBAL_POSITION_INT")
    positions = {"latitude": latitude / 1e7, "longitude": longitude / 1e7}
    positions |= {"altitude": altitude / 1000, "height": height / 1000}
    attitude, gps, clock = columns("ATTITUDE"), columns("GPS_RAW_INT"), columns("SYSTEM_TIME")
    gimbal, mount, old_mount = map(
        columns, ("GIMBAL_DEVICE_ATTITUDE_STATUS", "MOUNT_ORIENTATION", "MOUNT_STATUS")
    )
    view, capture = columns("CAMERA_FOV_STATUS"), columns("CAMERA_CAPTURE_STATUS")
    # MAVLink leaves an extension field that the sender does not know at 0.
    absolute = mount[4] if mount[4].any() else mount[4] * np.nan
    others: list[streams.Stream] = [
        (attitude[0], streams.aircraft_angles(np.degrees(attitude[1:].T))),
        (time, {"aircraft_heading": np.where(course == _UNKNOWN_HEADING, np.nan, course / 100)}),
        (gps[0], {"rtk": 1.0 * (gps[1] == streams.RTK_FIXED), "gps_error": gps[2] / 1000}),
        (clock[0], {"timestamp": clock[1] / 1e6}),
        (time, {"timestamp": time + origin}),
        (gimbal[0], streams.gimbal_channels(gimbal[2:].T, gimbal[1])),
        (mount[0], {"pitch": mount[1], "roll": mount[2], RELATIVE_HEADING: mount[3], "heading": absolute}),
        # Its yaw is left out: the message does not say what it counts from.
        (old_mount[0], {"pitch": old_mount[1] / 100, "roll": old_mount[2] / 100}),
        (view[0], {"field_of_view": view[1]}),
        (capture[0], {"recording": capture[1]}),
        streams.recording_commands(*columns("COMMAND_LONG")),
    ]
    return streams.merge(path, (time, positions), others)


def _read_rows(path: Path) -> dict[tuple[str, int, int], list[list[float]]]:
    """The arrival times and fields, by message name, system and component. Other packets are not decoded."""
    rows: dict[tuple[str, int, int], list[list[float]]] = defaultdict(list)
    decoder, offset, damage = mavlink.MAVLink(None), 0, None
    with streams.mapped(path) as data:
        while found := _START.search(data, offset):
            if found.start() != offset and damage is None:
                damage = offset
            start = found.start() + 8
            header = data[start : start + 10]
            if header[0] == mavlink.PROTOCOL_MARKER_V2:
                signature = mavlink.MAVLINK_SIGNATURE_BLOCK_LEN * (header[2] & mavlink.MAVLINK_IFLAG_SIGNED)
                size, name = header[1] + 12 + signature, _IDS.get(int.from_bytes(header[7:10], "little"))
            else:
                size, name = header[1] + 8, _IDS.get(header[5])
            offset = start + size
            if name is None:
                continue
            try:
                message = decoder.decode(bytearray(data[start:offset]))
            except mavlink.MAVError:
                damage, offset = start if damage is None else damage, start
                continue
            arrival = int.from_bytes(data[start - 8 : start], "big") / 1e6
            rows[_key(name, message)].append([arrival, *_values(message, _FIELDS[name])])
        if rows:
            streams.report_damage(
                path, min(offset, len(data)) if damage is None and offset != len(data) else damage
            )
    return rows


def _key(name: str, message: Any) -> tuple[str, int, int]:
    if name == "COMMAND_LONG":  # the ground station sends these
        return name, message.target_system, 0
    # An autopilot speaks for each of its gimbals and cameras.
    device = getattr(message, "gimbal_device_id", 0) or getattr(message, "camera_device_id", 0)
    return name, message.get_srcSystem(), 256 * device + message.get_srcComponent()


def _values(message: Any, fields: str) -> list[float]:
    values = [getattr(message, field) for field in fields.split()]
    return [*values[:-1], *values[-1]] if isinstance(values[-1], list | tuple) else values


def _without_jitter(arrival: Array, sent: Array) -> Array:
    """Times by the sender's own clock, moved onto the arrival times of its least delayed messages."""
    lag = arrival - sent
    parts = np.split(lag, np.flatnonzero(np.abs(np.diff(lag)) > _REBOOT) + 1)
    if not len(lag) or not np.ptp(sent):
        return arrival
    return sent + np.concatenate([np.full(len(part), np.quantile(part, 0.1)) for part in parts])
