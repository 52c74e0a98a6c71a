"""Interpolation of logged values, which repeat between a sensor's updates and have gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array

MAX_GAP = 3.0
"""Seconds between two records across which a value is interpolated."""
MARGIN = 1.05
"""Seconds before the first record and after the last that have a value: one cue of a 1 Hz subtitle."""
METRES_PER_DEGREE = 111_195.0
_MAX_HOLD = 1.5  # seconds; no sensor updates more slowly, so a longer repeat is a standstill
_MAX_SPEED = 100.0  # m/s
_COARSE_STEP = 5.0  # metres


def wrap(degrees: Array) -> Array:
    """Angles in [-180, 180). Those already in range are unchanged, to the last bit."""
    return degrees - 360 * np.floor((degrees + 180) / 360)


@dataclass(frozen=True)
class Curve:
    """A piecewise linear function through knots, defined near the `known` times alone."""

    known: Array
    times: Array
    values: Array

    @classmethod
    def through_updates(cls, times: Array, values: Array, angular: bool = False) -> Self:
        """Through the first record of each repeated value, which is when the sensor measured it."""
        known = np.isfinite(values)
        times, values = times[known], np.unwrap(values[known], period=360) if angular else values[known]
        return cls(times, *_update_knots(times, values, np.diff(values) != 0))

    def __call__(self, times: Array) -> Array:
        if not len(self.known):
            return np.full(times.shape, np.nan)
        return np.where(covered(self.known, times), np.interp(times, self.times, self.values), np.nan)


def position_curves(times: Array, latitude: Array, longitude: Array, step: float) -> tuple[Curve, Curve]:
    """Latitude and unwrapped longitude over time, from positions that are rounded to `step` metres."""
    known = np.isfinite(latitude + longitude)
    times, axes = times[known], np.stack([latitude[known], np.unwrap(longitude[known], period=360)])
    live = ~_frozen(times, axes, step)
    times, axes = times[live], axes[:, live]
    moved = np.diff(axes).astype(bool).sum(axis=0) > 0
    north, east = (
        Curve(times, *_crossing_knots(times, axis, step / METRES_PER_DEGREE))
        if step > _COARSE_STEP
        else Curve(times, *_extended(times, *_update_knots(times, axis, moved)))
        for axis in axes
    )
    return north, east


def held(known: Array, values: Array, times: Array) -> Array:
    """The latest value at each time, for settings that change in steps."""
    finite = np.isfinite(values)
    if not finite.any():
        return np.full(times.shape, np.nan)
    known, values = known[finite], values[finite]
    # Cue times are cut to milliseconds, so a cue may start just after its frame.
    latest = values.take(known.searchsorted(times + 1e-3, "right") - 1, mode="clip")
    return np.where(covered(known, times), latest, np.nan)


def covered(known: Array, times: Array) -> NDArray[np.bool_]:
    """Which times are at a record, between two that are at most `MAX_GAP` apart, or just outside all."""
    before = known.take(known.searchsorted(times + 1e-3, "right") - 1, mode="clip")
    after = known.take(known.searchsorted(times - 1e-3), mode="clip")
    return (after - before <= MAX_GAP) & (times >= known[0] - MARGIN) & (times <= known[-1] + MARGIN)


def _update_knots(times: Array, values: Array, changed: NDArray[np.bool_]) -> tuple[Array, Array]:
    if len(times) < 2:
        return times, values
    first = np.flatnonzero(np.append(True, changed | (np.diff(times) > MAX_GAP)))
    last = np.append(first[1:], len(times)) - 1
    holds = (times[last] - times[first])[1:-1]
    holds = holds[holds < _MAX_HOLD]
    hold = float(np.median(holds)) if len(holds) > 1 else 0.0
    # A value that repeats for much longer than usual was measured again, up to one hold before it changed.
    period = hold + np.median(np.diff(times))
    still = times[last] - times[first] > hold + 0.9 * period
    knots = np.concatenate([times[first], times[last[still]] - hold])
    order = knots.argsort()
    return knots[order], np.concatenate([values[first], values[last[still]]])[order]


def _crossing_knots(times: Array, values: Array, step: float) -> tuple[Array, Array]:
    """A rounded coordinate is known best where it changes: there it is halfway between the two values."""
    if len(times) < 2:
        return times, values
    gap = np.diff(times) > MAX_GAP
    changes = np.flatnonzero((np.diff(values) != 0) & ~gap)
    ends = np.flatnonzero(np.append(True, gap) | np.append(gap, True))
    crossed, levels = ((series[changes] + series[changes + 1]) / 2 for series in (times, values))
    # Between two crossings of one boundary the drone turned round, somewhere inside the cell.
    turns = np.flatnonzero(np.abs(np.diff(levels)) < step / 4)
    depth = np.minimum(np.diff(crossed)[turns] / 8, 1)
    apex = levels[turns] + depth * (values[changes[turns] + 1] - levels[turns])
    knots = np.concatenate([times[ends], crossed, (crossed[turns] + crossed[turns + 1]) / 2])
    order = knots.argsort()
    return knots[order], np.concatenate([values[ends], levels, apex])[order]


def _extended(known: Array, times: Array, values: Array) -> tuple[Array, Array]:
    """Continue a position into both margins at the velocity of its nearest second."""
    if len(times) < 2:
        return times, values
    ends, outer = times[[0, -1]], np.array([known[0] - MARGIN, known[-1] + MARGIN])
    inner = np.clip(ends + np.array([1, -1]), *ends)
    velocity = (values[[0, -1]] - np.interp(inner, times, values)) / (ends - inner)
    before, after = values[[0, -1]] + velocity * (outer - ends)
    return np.concatenate([outer[:1], times, outer[1:]]), np.concatenate([[before], values, [after]])


def _frozen(times: Array, axes: Array, step: float) -> NDArray[np.bool_]:
    """The repeats of a fix that ends in a jump which no drone can fly: the receiver had lost its signal."""
    if len(times) < 2:
        return np.zeros(len(times), bool)
    north, east = np.diff(axes) * METRES_PER_DEGREE
    distance = np.hypot(north, east * np.cos(np.radians(axes[0, 1:])))
    starts = np.append(True, distance > 0)
    first, run = np.flatnonzero(starts), starts.cumsum() - 1
    before = first[1:] - 1
    long = times[before] - times[first[:-1]] > _MAX_HOLD
    jump = distance[before] > 2 * step + 5 + _MAX_SPEED * np.diff(times)[before]
    return np.append(long & jump, False)[run] & ~starts
