"""One camera's rays in world coordinates, without outliers, interpolated so that cameras need no sync."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from zoo.flight.cameras import interpolate, unit, within_gaps
from zoo.flight.locating.views import View
from zoo.structures.boxes import Array

_NEIGHBOURS = 4
"""The observations on either side that the outlier test compares one with."""


@dataclass(frozen=True)
class Bearings:
    """`(n, 3)` ray origins and directions at increasing times of the common clock."""

    times: Array
    origins: Array
    directions: Array
    max_gap: float

    @classmethod
    def of(cls, view: View, max_gap: float, min_jump: float) -> Self:
        """Without the observations that lack a pose or jump by over `min_jump` pixels."""
        usable = view.poses.covers(view.times, max(1.0, max_gap))
        times, local = view.times[usable], view.directions[usable]
        if not len(times):
            return cls(times, local, local, max_gap)
        origins, rotations = view.poses.at(times)
        directions = rotations.apply(local)
        batches = np.array_split(np.arange(len(times)), len(times) // 2**16 + 1)
        kept = ~np.concatenate([_outliers(times[b], directions[b], min_jump / view.focal) for b in batches])
        return cls(times[kept], origins[kept], directions[kept], max_gap)

    def at(self, times: Array) -> tuple[Array, Array]:
        """Origins and directions; the latter are `NaN` where observations are over `max_gap` apart."""
        if not len(self.times):
            return np.zeros((len(times), 3)), np.full((len(times), 3), np.nan)
        directions = unit(interpolate(self.times, self.directions, times))
        directions[~within_gaps(self.times, times, self.max_gap)] = np.nan
        return interpolate(self.times, self.origins, times), directions


def _outliers(times: Array, directions: Array, threshold: float) -> NDArray[np.bool_]:
    """Which directions are outliers from a robust line fit through their neighbours."""
    size = 2 * _NEIGHBOURS + 1
    if len(times) < size:
        return np.zeros(len(times), bool)
    first = np.clip(np.arange(len(times)) - _NEIGHBOURS, 0, len(times) - size)
    seconds = sliding_window_view(times, size)[first] - times[:, None]
    windows = sliding_window_view(directions, size, axis=0)[first]
    # Siegel's repeated median, one neighbour at a time to save memory.
    slopes = []
    for one in range(size):
        rest = np.arange(size) != one
        pair_slopes = (windows[..., rest] - windows[..., [one]]) / (
            seconds[:, None, rest] - seconds[:, None, [one]]
        )
        slopes.append(np.median(pair_slopes, axis=-1))
    detrended = windows - np.median(slopes, axis=0)[..., None] * seconds[:, None]
    line = np.median(detrended, axis=-1)
    scatter = np.median(np.linalg.norm(detrended - line[..., None], axis=1), axis=-1)
    return np.linalg.norm(directions - line, axis=1) > np.maximum(threshold, 8 * scatter)
