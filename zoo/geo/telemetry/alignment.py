"""Finds where in a flight log a video starts."""

from dataclasses import dataclass, replace

import numpy as np

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry.record import Telemetry
from zoo.geo.telemetry.sampling import METRES_PER_DEGREE, wrap
from zoo.structures.boxes import Array

_SLACK = 2.5  # seconds by which a log's recording flag may outlast the video, or fall short of it
_CLOCK_SLACK = 30.0  # seconds by which a camera's clock may be wrong and still pick out a recording
_ZONE_STEP = 900  # every time zone is a multiple of a quarter hour
_MAX_ZONE = 14 * 3600
_SAMPLES = 120
_TOLERANCES = {"height": 0.3, "heading": 2.0, "pitch": 1.0, "aircraft_heading": 2.0}
"""The disagreement to expect between a subtitle and a log of the same moment, in metres and degrees."""
_POSITION_TOLERANCE = 1.0
_WORST = 25.0  # the squared, normalised error of a sample that is an outlier or outside the log


@dataclass(frozen=True)
class Clip:
    """What is known of a video, to find it in a log."""

    duration: float | None = None
    created: float | None = None
    """The POSIX time in the container, which cameras write in UTC or in local time."""
    subtitles: Telemetry | None = None


def align(log: Telemetry, clip: Clip) -> Telemetry:
    """`log` on the video's clock, by the best evidence that there is."""
    starts = _plausible_starts(log, clip)
    if clip.subtitles is not None and clip.subtitles.has_position:
        matches = _matching_times(log, clip.subtitles)
        if np.ptp(matches) <= 2:
            return _aligned(log, float(matches[0]), "the subtitles' positions")
        # A hovering or repeated path fits at many times, and other evidence must choose among them.
        starts = [start for start in starts if np.abs(matches - start[0]).min() <= _SLACK]
    if not starts:
        spans = [f"{start:.1f} to {end:.1f} s" for start, end in recordings(log)]
        known = f"it records video from {', '.join(spans[:8])}" if spans else "it marks no recording"
        raise InputError(
            f"{log.source}: cannot tell where in this log the video starts ({known}); "
            "give the log's time at the first frame with --telemetry-offset SECONDS"
        )
    start, evidence, exact = starts[0]
    if not exact:
        notices.warn(
            f"{log.source}: the video is taken to start at {start:.1f} s of this log, by {evidence} alone; "
            "if that is wrong, give --telemetry-offset SECONDS"
        )
    return _aligned(log, start, evidence)


def recordings(log: Telemetry) -> Array:
    """The `(n, 2)` times at which the log says that recording started and stopped."""
    edges = np.flatnonzero(np.diff(log.recording > 0, prepend=False, append=False))
    return log.time.take(edges, mode="clip").reshape(-1, 2)


def _aligned(log: Telemetry, start: float, evidence: str) -> Telemetry:
    return replace(log.shifted(-start), alignment=evidence)


def _plausible_starts(log: Telemetry, clip: Clip) -> list[tuple[float, str, bool]]:
    """Start times from flags and clocks, best first, with their evidence and whether it is firm."""
    spans, by_clock = recordings(log), _starts_by_clock(log, clip)
    spare = np.diff(spans)[:, 0] - (clip.duration or np.nan)
    fitting = np.abs(spare) <= _SLACK
    if fitting.sum() > 1 and len(by_clock):
        lag = np.abs(spans[:, :1] - by_clock).min(axis=1)
        fitting &= (lag == lag[fitting].min()) & (lag <= _CLOCK_SLACK)
    starts = []
    if fitting.sum() == 1:
        # The flag rises before the first frame and falls after the last.
        start = spans[fitting, 0] + np.maximum(spare[fitting], 0) / 2
        starts.append((float(start[0]), "the log's recording flag", True))
    if len(by_clock) == 1:
        starts.append((float(by_clock[0]), "the camera's clock", False))
    if len(spans) == 1 and not spare[0] < -_SLACK:
        starts.append((float(spans[0, 0]), "the log's only recording", False))
    if not len(spans) and not abs(np.ptp(log.time) - (clip.duration or np.nan)) > _SLACK:
        starts.append((float(log.time[0]), "the log's length", clip.duration is not None))
    return starts


def _starts_by_clock(log: Telemetry, clip: Clip) -> Array:
    """The log's times at which the camera's clock puts the first frame, in any time zone that fits."""
    created = clip.created
    if clip.subtitles is not None and clip.subtitles.has("timestamp"):
        created = float(np.nanmedian(clip.subtitles.timestamp - clip.subtitles.time))
    if created is None or not log.has("timestamp"):
        return np.empty(0)
    zones = np.arange(-_MAX_ZONE, _MAX_ZONE + 1, _ZONE_STEP)
    starts = created - np.nanmedian(log.timestamp - log.time) - zones
    # Recording often starts before take-off or stops after landing, when some logs are not running.
    middles = starts + (clip.duration or 0) / 2
    inside = (middles >= log.time[0] - _SLACK) & (middles <= log.time[-1])
    for likely in (zones == 0, zones % 3600 == 0):
        if (inside & likely).any() and not log.has("recording"):
            return starts[inside & likely]
    return starts[inside]


def _matching_times(log: Telemetry, subtitles: Telemetry) -> Array:
    """The start times at which the log flies the subtitles' path, the best first."""
    fixes = subtitles.time[np.isfinite(subtitles.latitude)]
    path = subtitles.at(fixes[:: len(fixes) // _SAMPLES + 1])
    low, high = log.time[0] - path.time[-1], log.time[-1] - path.time[0]
    coarse = np.arange(low, high + 0.5, max(0.5, (high - low) / 20_000))
    costs = _mismatch(log, path, coarse)
    fine = coarse[costs.argmin()] + np.linspace(-1, 1, 101)
    starts, costs = np.append(fine, coarse), np.append(_mismatch(log, path, fine), costs)
    if costs.min() > _WORST / 2:
        raise InputError(f"{log.source}: no part of this log flies the path in {subtitles.source}")
    order = costs.argsort(kind="stable")
    return starts[order][costs[order] <= costs.min() + 0.5]


def _mismatch(log: Telemetry, path: Telemetry, starts: Array) -> Array:
    """For each start time, the mean squared and normalised difference between the log and `path`."""
    costs = []
    for batch in np.array_split(starts, len(starts) // 1000 + 1):
        times = batch[:, None] + path.time
        logged = {
            name: log.sample(name, times)
            for name in ("latitude", "longitude", *_TOLERANCES)
            if log.has(name) and path.has(name)
        }
        east = wrap(logged.pop("longitude") - path.longitude) * np.cos(np.radians(path.latitude))
        metres = np.hypot(logged.pop("latitude") - path.latitude, east) * METRES_PER_DEGREE
        tolerance = _POSITION_TOLERANCE + max(log.position_step, path.position_step) / 4
        squares = np.square(metres / tolerance)
        for name, values in logged.items():
            # A channel that the two sources define differently must not outweigh the positions.
            squares += np.fmin(np.square(wrap(values - getattr(path, name)) / _TOLERANCES[name]), 2)
        costs.append(np.fmin(squares, _WORST).mean(axis=1))
    return np.concatenate(costs)
