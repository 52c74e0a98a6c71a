"""Metres east and north of an origin, to and from WGS 84."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Proj

from zoo.structures.boxes import Array


@dataclass(frozen=True)
class LocalFrame:
    """The azimuthal equidistant projection about an origin in degrees: +x is east, and +y is north."""

    latitude: float
    longitude: float

    @classmethod
    def around(cls, latitudes: Array, longitudes: Array) -> Self:
        """A frame at the middle one of the known positions, of which there is at least one."""
        known = np.flatnonzero(np.isfinite(latitudes + longitudes))
        middle = known[np.argsort(latitudes[known])[len(known) // 2]]
        return cls(float(latitudes[middle]), float(longitudes[middle]))

    @cached_property
    def _projection(self) -> Proj:
        return Proj(proj="aeqd", lat_0=self.latitude, lon_0=self.longitude, ellps="WGS84")

    def to_local(self, latitudes: ArrayLike, longitudes: ArrayLike) -> Array:
        """`(..., 2)` metres east and north. NaN stays NaN."""
        return _stack(*self._projection(_listed(longitudes), _listed(latitudes)), np.shape(latitudes))

    def to_degrees(self, points: Array) -> Array:
        """The `(..., 2)` latitude and longitude of `(..., 2)` or `(..., 3)` points. NaN stays NaN."""
        longitudes, latitudes = self._projection(
            _listed(points[..., 0]), _listed(points[..., 1]), inverse=True
        )
        return _stack(latitudes, longitudes, points.shape[:-1])


def wrap(angles: ArrayLike) -> Array:
    """Radians, brought into [-π, π)."""
    return (np.asarray(angles) + np.pi) % (2 * np.pi) - np.pi


def _listed(values: ArrayLike) -> Array:
    return np.array(values, float).ravel()


def _stack(first: Array, second: Array, shape: tuple[int, ...]) -> Array:
    pairs = np.stack([first, second], axis=-1).reshape(*shape, 2)
    return np.where(np.isfinite(pairs), pairs, np.nan)
