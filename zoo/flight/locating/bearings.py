"""One camera's rays in the world, cleaned, and at any time: cameras need not be synchronised."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from zoo.flight.cameras import bridged, interpolate, unit
from zoo.flight.locating.rig import Camera
from zoo.structures.boxes import Array

_AROUND = 4
"""The observations on either side against which one is judged."""


@dataclass(frozen=True)
class Bearings:
    """`(n, 3)` origins and directions at rising times of the common clock."""

    times: Array
    origins: Array
    directions: Array
    max_gap: float

    @classmethod
    def of(cls, camera: Camera, observations: Array, max_gap: float, least_jump: float) -> Self:
        """From rows of `time, u, v`, less those without a pose or that jump by over `least_jump` pixels."""
        times, local = observations[:, 0] + camera.time_offset, camera.lens.directions(observations[:, 1:])
        usable = np.isfinite(local).all(axis=1) & camera.poses.covers(times, max(1.0, max_gap))
        times, local = times[usable], local[usable]
        if not len(times):
            return cls(times, local, local, max_gap)
        origins, rotations = camera.poses.at(times)
        directions = rotations.apply(local)
        batches = np.array_split(np.arange(len(times)), len(times) // 2**16 + 1)
        kept = ~np.concatenate(
            [_jumps(times[b], directions[b], least_jump / camera.lens.focal) for b in batches]
        )
        return cls(times[kept], origins[kept], directions[kept], max_gap)

    def at(self, times: Array) -> tuple[Array, Array]:
        """Origins and directions; the latter are `NaN` where observations are over `max_gap` apart."""
        if not len(self.times):
            return np.zeros((len(times), 3)), np.full((len(times), 3), np.nan)
        directions = unit(interpolate(self.times, self.directions, times))
        directions[~bridged(self.times, times, self.max_gap)] = np.nan
        return interpolate(self.times, self.origins, times), directions


def _jumps(times: Array, directions: Array, least: float) -> NDArray[np.bool_]:
    """Which directions leave the line of their neighbours, by a median that bears a few wild ones."""
    size = 2 * _AROUND + 1
    if len(times) < size:
        return np.zeros(len(times), bool)
    first = np.clip(np.arange(len(times)) - _AROUND, 0, len(times) - size)
    seconds = sliding_window_view(times, size)[first] - times[:, None]
    around = sliding_window_view(directions, size, axis=0)[first]
    # Siegel's repeated median, one neighbour at a time to spare memory.
    slopes = []
    for one in range(size):
        rest = np.arange(size) != one
        rises = (around[..., rest] - around[..., [one]]) / (seconds[:, None, rest] - seconds[:, None, [one]])
        slopes.append(np.median(rises, axis=-1))
    levelled = around - np.median(slopes, axis=0)[..., None] * seconds[:, None]
    line = np.median(levelled, axis=-1)
    scatter = np.median(np.linalg.norm(levelled - line[..., None], axis=1), axis=-1)
    return np.linalg.norm(directions - line, axis=1) > np.maximum(least, 8 * scatter)
