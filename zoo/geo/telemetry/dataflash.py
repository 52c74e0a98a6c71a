"""ArduPilot's on-board `.bin` log, whose `FMT` messages describe all the others."""

import struct
from collections import defaultdict
from pathlib import Path

import numpy as np

from zoo.geo.telemetry import streams
from zoo.geo.telemetry.cleaning import RELATIVE_HEADING
from zoo.geo.telemetry.record import Telemetry
from zoo.structures.boxes import Array

HEADER = b"\xa3\x95"
_FMT, _FMT_LAYOUT = 0x80, struct.Struct("<3xBB4s16s64s")
_WANTED = {b"POS", b"ATT", b"GPS", b"GPA", b"MNT", b"MAVC"}
_TYPES = {code: code for code in "bBhHiIqQfd"} | dict(zip("gMcCeEL", "eBhHiIi", strict=True))
_TYPES |= {"n": "S4", "N": "S16", "Z": "S64", "a": "S64"}
_DIVISORS = dict.fromkeys("cCeE", 100.0) | {"L": 1e7}
_GPS_EPOCH, _WEEK, _LEAP_SECONDS = 315_964_800, 604_800, 18
_OLD_NAMES = {"TimeMS": "GMS", "Week": "GWk", "RelAlt": "RelHomeAlt"}


class _Messages(dict[str, Array]):
    """One kind of message's columns, of the first instance alone. An absent column is `NaN`."""

    def __missing__(self, name: str) -> Array:
        return np.full(len(self.get("TimeUS", ())), np.nan)

    @property
    def time(self) -> Array:
        return self["TimeUS"] / 1e6


def read_dataflash(path: Path) -> Telemetry:
    """The records, in seconds since the autopilot started."""
    log = _read_messages(path)
    position, attitude, gps, accuracy, mount = (
        log[name] for name in (b"POS", b"ATT", b"GPS", b"GPA", b"MNT")
    )
    if not position.time.size:
        fixed = gps["Status"] >= streams.FIX_3D
        position = _Messages({name: column[fixed] for name, column in gps.items()})
    height = position["RelHomeAlt"]
    if np.isnan(height).all():
        height = position["Alt"] - position["Alt"][:1]
    positions = {"latitude": position["Lat"], "longitude": position["Lng"]}
    positions |= {"altitude": position["Alt"], "height": height}
    utc = _GPS_EPOCH + gps["GWk"] * _WEEK + gps["GMS"] / 1000 - _LEAP_SECONDS
    gimbal = {"heading": mount["YawE"], RELATIVE_HEADING: mount["YawB"]}
    others: list[streams.Stream] = [
        (
            attitude.time,
            streams.aircraft_angles(np.column_stack([attitude[n] for n in ("Yaw", "Pitch", "Roll")])),
        ),
        (gps.time, {"rtk": 1.0 * (gps["Status"] == streams.RTK_FIXED), "timestamp": utc}),
        (accuracy.time, {"gps_error": accuracy["HAcc"]}),
        (mount.time, gimbal | {"pitch": mount["Pitch"], "roll": mount["Roll"]}),
        streams.recording_commands(log[b"MAVC"].time, log[b"MAVC"]["Cmd"]),
    ]
    return streams.merge(path, (position.time, positions), others)


def _read_messages(path: Path) -> dict[bytes, _Messages]:
    """pymavlink's reader builds an object for each message, and prints a line for each damaged byte."""
    sizes, formats = [0] * 256, {}
    sizes[_FMT] = _FMT_LAYOUT.size
    bodies: dict[int, bytearray] = defaultdict(bytearray)
    offset, damage = 0, None
    with streams.mapped(path) as data:
        length = len(data)
        while 0 <= offset < length - 2:
            kind = data[offset + 2]
            end = offset + sizes[kind]
            # There is no checksum, so a message counts only if another follows it, or none at all.
            following = end if data[end : end + 2] == HEADER else data.find(HEADER, end)
            if end == offset or end > length or following > end:
                damage, offset = offset if damage is None else damage, data.find(HEADER, offset + 1)
                continue
            if kind in formats:
                bodies[kind] += data[offset + 3 : end]
            elif kind == _FMT:
                described, size, *texts = _FMT_LAYOUT.unpack_from(data, offset)
                name, codes, labels = (text.partition(b"\0")[0] for text in texts)
                if not sizes[described] and size >= 3:
                    sizes[described] = size
                    if name in _WANTED:
                        formats[described] = (
                            name,
                            codes.decode("latin-1"),
                            labels.decode("latin-1").split(","),
                        )
            offset = following
    streams.report_damage(path, damage)
    found = {
        name: _columns(bodies[k], sizes[k] - 3, codes, labels) for k, (name, codes, labels) in formats.items()
    }
    return defaultdict(_Messages, found)


def _columns(body: bytearray, size: int, codes: str, labels: list[str]) -> _Messages:
    if not set(codes) <= _TYPES.keys() or len(codes) != len(labels):
        return _Messages()
    layout = np.dtype([(f"f{index}", "<" + _TYPES[code]) for index, code in enumerate(codes)])
    if layout.itemsize != size:
        return _Messages()
    rows = np.frombuffer(body, layout)
    columns = {
        label: rows[f"f{index}"].astype(float) / _DIVISORS.get(code, 1)
        for index, (code, label) in enumerate(zip(codes, labels, strict=True))
        if code not in "nNZa"
    }
    if "TimeMS" in columns:  # older firmware, whose GPS message has the time of the week under that name
        columns |= {new: columns[old] for old, new in _OLD_NAMES.items() if old in columns}
        columns["TimeUS"] = 1000 * columns.get("T", columns["TimeMS"])
    if "TimeUS" not in columns:
        return _Messages()
    first = columns["I"] == columns["I"].min(initial=255) if "I" in columns else slice(None)
    return _Messages({label: column[first] for label, column in columns.items()})
