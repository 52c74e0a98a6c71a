"""From a reader's raw values to `Telemetry`: drops impossible values, missing fixes and stray times."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry.record import ANGLES, Telemetry
from zoo.geo.telemetry.sampling import MAX_GAP, METRES_PER_DEGREE, wrap
from zoo.structures.boxes import Array

MAX_RECORDS = 2_000_000
RELATIVE_HEADING = "relative_heading"
"""The camera's heading from the aircraft's, which a reader may have in place of `heading`."""
_RANGES = {
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "pitch": (-180, 180),
    "aircraft_pitch": (-180, 180),
    "focal_35mm": (1, 10_000),
    "field_of_view": (0.01, 179),
    "zoom": (0.1, 1000),
    "gps_error": (1e-4, 1000),
    "timestamp": (946_684_800, 4_102_444_800),  # the years 2000 to 2100; an unset clock reads 1970 or 1980
    **dict.fromkeys(("height", "altitude", "unlabelled_altitude"), (-2000, 50_000)),
    **dict.fromkeys((*ANGLES, RELATIVE_HEADING), (-720, 720)),
}
_MAX_SPEED = 300.0  # m/s
_MAX_TIME = 1e11
_RESTART = 50  # records in a row


def clean(
    source: str,
    time: Array,
    channels: Mapping[str, Array],
    where: Callable[[int], str],
    damaged: NDArray[np.bool_] | None = None,
    **facts: Any,
) -> Telemetry:
    """The good records of a file, with a warning that says `where` the first bad one is, as in "line 7".

    `damaged` marks the records that the reader could not read in full. `facts` are scalar fields.
    """
    if len(time) > MAX_RECORDS:
        raise InputError(f"{source}: {len(time):,} records are over the limit of {MAX_RECORDS:,}")
    values = in_range(channels)
    bad = np.zeros(len(time), bool) if damaged is None else damaged.copy()
    bad |= (np.abs(channels["latitude"]) > 90) | (np.abs(channels["longitude"]) > 180)
    timed = np.abs(time) < _MAX_TIME
    if not timed.any():
        raise InputError(f"{source}, {where(0)}: has no time" if len(time) else f"{source}: has no records")
    order, misplaced = chronological(time, np.flatnonzero(timed))
    bad[misplaced] = True
    bad |= ~timed
    spikes = order[_spikes(time[order], values["latitude"][order], values["longitude"][order])]
    values["latitude"][spikes] = values["longitude"][spikes] = np.nan
    bad[spikes] = True
    if bad.any():
        more = f", and {bad.sum() - 1} more" if bad.sum() > 1 else ""
        notices.warn(f"{source}, {where(int(bad.argmax()))}: skipped a damaged or out-of-order record{more}")
    return Telemetry.of(time[order], source=source, **facts, **{n: v[order] for n, v in values.items()})


def in_range(channels: Mapping[str, Array]) -> dict[str, Array]:
    """A copy with `NaN` for impossible values and for a position of 0, 0, and with wrapped angles."""
    values = {}
    for name, value in channels.items():
        low, high = _RANGES.get(name, (0, 1))
        value = np.where((value >= low) & (value <= high), value, np.nan)
        values[name] = wrap(value) if name in ANGLES else value
    if "latitude" in values:
        values["fix"] = np.sign(np.abs(values["latitude"]) + np.abs(values["longitude"]))
        no_fix = values["fix"] != 1
        values["latitude"][no_fix] = values["longitude"][no_fix] = np.nan
    return values


def position_step(coordinates: Iterable[str]) -> float:
    """The metres that the last decimal of these degrees stands for. No drone writes fewer than four."""
    decimals = max((len(text.partition(".")[2]) for text in coordinates), default=0)
    return METRES_PER_DEGREE * 10.0 ** -min(max(decimals, 4), 12)


def chronological(time: Array, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The `rows` to keep, by strictly increasing time, and those that are out of order."""
    if not len(rows):
        return rows, rows
    if np.sign(np.diff(time[rows])).sum() < 0:
        rows = rows[::-1]
    # One time that is far too late would otherwise hide every record after it.
    padded = np.concatenate([[-np.inf], time[rows], [np.inf, np.inf]])
    late = (padded[1:-2] > np.maximum(padded[2:-1], padded[3:])) & (padded[:-3] <= padded[2:-1])
    rows, spikes = rows[~late], rows[late]
    latest = np.append(-np.inf, np.maximum.accumulate(time[rows])[:-1])
    early = time[rows] < latest
    # After a clock has started again, the records are another flight's, also where they outlast the first.
    restarts = np.convolve(time[rows] < latest - MAX_GAP, np.ones(_RESTART))[: len(rows)] == _RESTART
    early |= np.logical_or.accumulate(restarts)
    return rows[(time[rows] > latest) & ~early], np.append(spikes, rows[early])


def _spikes(time: Array, latitude: Array, longitude: Array) -> NDArray[np.intp]:
    """Single fixes that lie impossibly far from both neighbours, which agree with each other."""
    rows = np.flatnonzero(np.isfinite(latitude))
    if len(rows) < 4:
        return rows[:0]

    def apart(a: NDArray[np.intp], b: NDArray[np.intp]) -> NDArray[np.bool_]:
        east = wrap(longitude[a] - longitude[b]) * np.cos(np.radians(latitude[a]))
        metres = np.hypot(latitude[a] - latitude[b], east) * METRES_PER_DEGREE
        return metres > _MAX_SPEED * np.maximum(np.abs(time[a] - time[b]), MAX_GAP)

    # The first and last fix are compared with the two beside them.
    before, after = np.append(rows[2], rows[:-1]), np.append(rows[1:], rows[-3])
    return rows[apart(rows, before) & apart(rows, after) & ~apart(before, after)]
