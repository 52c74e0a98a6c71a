"""A flight log's records for photographs, by the times in their EXIF."""

from dataclasses import replace

import numpy as np

from zoo.errors import InputError
from zoo.geo.telemetry import Still, Telemetry
from zoo.geo.telemetry.record import CHANNELS
from zoo.structures.boxes import Array

_ZONES = 900.0 * np.arange(-56, 57)  # the offsets of time zones, in seconds


def log_times(log: Telemetry, captured: Array, offset: float | None) -> Array:
    """The log's own time at each capture. `offset` is that of the earliest one."""
    if np.isnan(captured).all():
        raise InputError(f"{log.source}: cannot be matched to stills that have no time in their EXIF")
    if offset is not None:
        return captured - np.nanmin(captured) + offset
    times = captured - (np.nanmedian(log.timestamp - log.time) if log.has("timestamp") else np.nan)
    # Cameras keep local time, and most logs UTC.
    counts = np.array(
        [np.sum((times + zone >= log.time[0]) & (times + zone <= log.time[-1])) for zone in _ZONES]
    )
    best = _ZONES[counts == counts.max()]
    if not counts.max() or (len(best) > 1 and 0 not in best):
        raise InputError(
            f"{log.source}: its clock does not show when the stills were taken; "
            "pass the log's time at the first still as --telemetry-offset"
        )
    return times + best[np.abs(best).argmin()]


def with_log(still: Still | None, record: Telemetry, size: tuple[int, int]) -> Still | None:
    """`still`, with the values of a log's one `record` in the place of its own."""
    if not record.has_position:
        return still
    if still is None:
        return Still(record, size, "", None)
    logged: dict = {name: getattr(record, name) for name in CHANNELS if record.has(name)}
    return replace(still, telemetry=replace(still.telemetry, **logged))
