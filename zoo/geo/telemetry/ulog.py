"""PX4's ULog, through pyulog."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from zoo import notices
from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.geo.telemetry import streams
from zoo.geo.telemetry.record import Telemetry
from zoo.structures.boxes import Array

HEADER = b"ULog\x01\x12\x35"
_FIELDS = {
    "vehicle_global_position": "lat lon alt eph",
    "home_position": "alt",
    "vehicle_attitude": "q[0] q[1] q[2] q[3]",
    "vehicle_gps_position": (
        "fix_type time_utc_usec lat lon alt latitude_deg longitude_deg altitude_msl_m eph"
    ),
    "gimbal_device_attitude_status": "device_flags q[0] q[1] q[2] q[3]",
    "vehicle_command": "command",
}


def read_ulog(path: Path) -> Telemetry:
    """The records, in seconds by the log's `timestamp`, which counts from the autopilot's start."""
    position, home, attitude, gps, gimbal, commands = _read_topics(path)
    if not position.size:  # the receiver's own fixes, which older firmware writes as scaled integers
        place = np.where(np.isnan(gps[3:6]), gps[6:9], gps[3:6] / [[1e7], [1e7], [1e3]])
        position = np.vstack([gps[0], place, gps[9]])[:, gps[1] >= streams.FIX_3D]
    time, latitude, longitude, altitude, error = position
    # PX4 may move home while it flies; the first is the take-off point.
    take_off = np.append(home[1][np.isfinite(home[1])], altitude[:1])[:1]
    positions = {"latitude": latitude, "longitude": longitude, "altitude": altitude, "gps_error": error}
    others: list[streams.Stream] = [
        (attitude[0], streams.aircraft_angles(streams.euler_angles(attitude[1:].T))),
        (gps[0], {"rtk": 1.0 * (gps[1] == streams.RTK_FIXED), "timestamp": gps[2] / 1e6}),
        (gimbal[0], streams.gimbal_channels(gimbal[2:].T, np.nan_to_num(gimbal[1]))),
        streams.recording_commands(*commands),
    ]
    return streams.merge(path, (time, positions | {"height": altitude - take_off[: len(time)]}), others)


def _read_topics(path: Path) -> list[Array]:
    """For each topic, rows of its times and fields. They are empty where it was not logged."""
    with importing("pyulog", str(path), "install aerozoo with its `px4` extra"):
        from pyulog import ULog
    with streams.mapped(path), path.open("rb") as file, redirect_stdout(io.StringIO()):
        try:
            log = ULog(file, list(_FIELDS))
        except Exception as error:  # pyulog raises many kinds for a damaged file
            raise InputError(f"{path}: a damaged ULog ({first_line(error)[:80]})") from None
    if log.file_corruption:
        notices.warn(f"{path}: the log is damaged; its other records are used")
    tables = []
    for topic, fields in _FIELDS.items():
        logged = [found.data for found in log.data_list if found.name == topic and found.multi_id == 0]
        data = logged[0] if logged else {}
        time = data.get("timestamp", np.empty(0)) / 1e6
        tables.append(np.array([time, *(data.get(field, time * np.nan) for field in fields.split())], float))
    return tables
