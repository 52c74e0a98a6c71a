"""What the autopilots' logs share: messages at their own rates, merged into one `Telemetry`."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.geo.telemetry.cleaning import RELATIVE_HEADING, chronological, clean, in_range
from zoo.geo.telemetry.record import Telemetry
from zoo.geo.telemetry.sampling import wrap
from zoo.structures.boxes import Array

MAX_BYTES = 2 * 2**30
FIX_3D, RTK_FIXED = 3, 6
"""GPS fix types, in MAVLink, ArduPilot and PX4 alike."""
VIDEO_START, VIDEO_STOP = 2500, 2501
"""MAVLink's commands to a camera."""
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64
_PERIOD = 0.02  # seconds between merged records, at least

Stream = tuple[Array, Mapping[str, Array]]
"""One kind of message: its times in seconds, and its channels."""


@contextmanager
def mapped(path: Path) -> Iterator[mmap]:
    """A binary log's bytes."""
    with file_errors(path), path.open("rb") as file:
        if not 0 < path.stat().st_size <= MAX_BYTES:
            raise InputError(f"{path}: is empty, or larger than the limit of {MAX_BYTES >> 30} GB for a log")
        with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            yield data


def report_damage(path: Path, offset: int | None) -> None:
    """Warn of the first byte that a reader had to skip, if there is one."""
    if offset is not None:
        notices.warn(f"{path}, byte {offset}: the log is damaged or cut off; its other records are used")


def merge(path: Path, positions: Stream, others: Sequence[Stream]) -> Telemetry:
    """All channels at the times of the positions and angles. A channel comes from its first stream."""
    if not len(positions[0]):
        raise InputError(f"{path}: has no position; the drone had no GPS fix, or did not log it")
    base = clean(str(path), *positions, lambda row: f"position {row + 1}", utc=True)
    streams = [_ordered(*stream) for stream in others]
    turning = (time for time, values in streams if {"pitch", "aircraft_heading"} & values.keys())
    extra = np.concatenate([[], *turning])
    extra = extra[(extra > base.time[0]) & (extra < base.time[-1])]
    times = np.append(base.time, extra)
    times = times[np.unique(np.round(times / _PERIOD), return_index=True)[1]]
    merged = base.at(times)
    channels: dict[str, Any] = {}
    for time, values in streams:
        for name, value in values.items():
            if name in channels or not np.isfinite(value).any():
                continue
            known = np.isfinite(value)
            if name == "timestamp":
                channels[name] = times + np.median((value - time)[known])
            elif name in ("recording", "field_of_view"):  # sent when they change, or on request
                before = 0.0 if name == "recording" else value[known][0]
                channels[name] = np.append(before, value[known])[time[known].searchsorted(times, "right")]
            else:
                like = "heading" if name == RELATIVE_HEADING else name
                channels[name] = Telemetry.of(time, **{like: value}).sample(like, times)
    unknown = np.full(len(times), np.nan)
    relative = wrap(channels.pop(RELATIVE_HEADING, unknown) + channels.get("aircraft_heading", unknown))
    absolute = channels.get("heading", unknown)
    channels["heading"] = np.where(np.isnan(absolute), relative, absolute)
    return replace(merged, **channels)


def aircraft_angles(degrees: Array) -> dict[str, Array]:
    """The channels of `(n, 3)` yaw, pitch and roll."""
    return dict(zip(("aircraft_heading", "aircraft_pitch", "aircraft_roll"), degrees.T, strict=True))


def gimbal_channels(quaternions: Array, flags: Array) -> dict[str, Array]:
    """The channels of `GIMBAL_DEVICE_ATTITUDE_STATUS`, whose flags say where its yaw counts from."""
    yaw, pitch, roll = euler_angles(quaternions).T
    bits = flags.astype(int)
    stated = bits & (_YAW_IN_VEHICLE_FRAME | _YAW_IN_EARTH_FRAME)
    north = np.where(stated, bits & _YAW_IN_EARTH_FRAME, bits & _YAW_LOCK) > 0
    headings = {"heading": np.where(north, yaw, np.nan), RELATIVE_HEADING: np.where(north, np.nan, yaw)}
    return headings | {"pitch": pitch, "roll": roll}


def euler_angles(quaternions: Array) -> Array:
    """`(n, 3)` degrees of yaw, pitch and roll from `w, x, y, z`, which turn forward-right-down into NED."""
    angles = np.full((len(quaternions), 3), np.nan)
    valid = np.abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.1
    if valid.any():
        rotations = Rotation.from_quat(quaternions[valid][:, [1, 2, 3, 0]])
        with warnings.catch_warnings(action="ignore"):  # of gimbal lock
            usual, gimbal = (rotations.as_euler(order, degrees=True) for order in ("ZYX", "ZXY"))
        # Near the vertical, noise swings yaw and roll wildly, but not the yaw of a level gimbal.
        steep = (np.abs(usual[:, 1]) > 85) & (np.abs(gimbal[:, 1]) < 2)
        angles[valid] = np.where(steep[:, None], gimbal[:, [0, 2, 1]] * [1, 1, 0], usual)
    return angles


def recording_commands(time: Array, commands: Array) -> Stream:
    """Whether the camera was told to record."""
    rows = np.isin(commands, (VIDEO_START, VIDEO_STOP))
    return time[rows], {"recording": (commands[rows] == VIDEO_START).astype(float)}


def _ordered(time: Array, channels: Mapping[str, Array]) -> Stream:
    rows = chronological(time, np.flatnonzero(np.isfinite(time)))[0]
    return time[rows], in_range({name: values[rows] for name, values in channels.items()})
