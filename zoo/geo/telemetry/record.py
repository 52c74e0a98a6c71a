"""`Telemetry`: what a drone recorded, as arrays over time."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from zoo.geo.telemetry.sampling import Curve, held, position_curves, wrap
from zoo.structures.boxes import Array

ANGLES = ("heading", "roll", "aircraft_heading", "aircraft_roll")
"""The channels that wrap at ±180°."""
_SMOOTH = ("height", "altitude", "unlabelled_altitude", "pitch", "aircraft_pitch")
_TAKE_OFF_ALTITUDES = (-10.0, 6500.0)


@dataclass(frozen=True, eq=False)
class Telemetry:
    """Equally long arrays in seconds, degrees and metres, with `NaN` where a value is unknown.

    Headings are clockwise from north, a pitch of -90 is straight down, and positive roll lowers the right
    side. `heading`, `pitch` and `roll` are the camera's.
    """

    time: Array
    latitude: Array
    longitude: Array
    height: Array
    """Above the take-off point."""
    altitude: Array
    """Absolute, as logged. See `altitude_plausible`."""
    unlabelled_altitude: Array
    """An altitude whose datum the file does not state: the take-off point in some, sea level in others."""
    heading: Array
    pitch: Array
    roll: Array
    aircraft_heading: Array
    aircraft_pitch: Array
    aircraft_roll: Array
    focal_35mm: Array
    field_of_view: Array
    """Horizontal."""
    zoom: Array
    """Digital."""
    gps_error: Array
    """The standard deviation of the horizontal position."""
    fix: Array
    """0 where the drone says that it has no GPS fix."""
    rtk: Array
    """1 with an RTK fix, and 0 without."""
    timestamp: Array
    """POSIX seconds: UTC if `utc`, and otherwise the drone's local time."""
    recording: Array
    """1 while the camera records video, and 0 otherwise."""
    source: str = ""
    utc: bool = False
    position_step: float = 0.0
    """The metres between two latitudes that the file can write."""
    alignment: str = ""
    """How `time` was put on the video's clock. Empty for a log on its own clock."""
    offset: float = 0.0
    """The file's own time at `time` 0."""

    @classmethod
    def of(cls, time: ArrayLike, **values: Any) -> Self:
        """From the known fields alone. A number stands for a constant channel."""
        time = np.atleast_1d(np.asarray(time, float))
        channels: dict[str, Any] = {
            name: np.full(time.shape, np.asarray(values.get(name, np.nan), float)) for name in CHANNELS
        }
        return cls(time, **(values | channels))

    def __len__(self) -> int:
        return len(self.time)

    def has(self, channel: str) -> bool:
        """Whether any record has a value in `channel`."""
        return bool(np.isfinite(getattr(self, channel)).any())

    @property
    def has_position(self) -> bool:
        """Whether any record has a GPS fix."""
        return self.has("latitude")

    @property
    def altitude_plausible(self) -> bool:
        """Whether `altitude` puts the take-off on land. Without RTK it may still be tens of metres off."""
        take_off = self.altitude - self.height if self.has("height") else self.altitude
        take_off = take_off[np.isfinite(take_off)]
        low, high = _TAKE_OFF_ALTITUDES
        return bool(len(take_off) and low <= np.median(take_off) <= high)

    def shifted(self, seconds: float) -> Self:
        """The same records, each `seconds` later."""
        return replace(self, time=self.time + seconds, offset=self.offset - seconds)

    def at(self, times: ArrayLike) -> Self:
        """Interpolate at any `times`, between a sensor's updates and not between their repeats.

        Values are `NaN` in gaps of over 3 s and over 1 s outside the records, and positions without a fix.
        """
        times = np.atleast_1d(np.asarray(times, float))
        values: dict[str, Any] = {name: self.sample(name, times) for name in CHANNELS}
        return replace(self, time=times, **values)

    def sample(self, channel: str, times: Array) -> Array:
        """One channel of `at`, for times of any shape."""
        if channel == "timestamp":
            return times + held(self.time, self.timestamp - self.time, times)
        if channel not in self._curves:
            return held(self.time, getattr(self, channel), times)
        values = self._curves[channel](times)
        if channel in ("latitude", "longitude") and (self.fix == 0).any():
            values[self.sample("fix", times) == 0] = np.nan
        return wrap(values) if channel in ("longitude", *ANGLES) else values

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        latitude, longitude = position_curves(self.time, self.latitude, self.longitude, self.position_step)
        return {"latitude": latitude, "longitude": longitude} | {
            name: Curve.through_updates(self.time, getattr(self, name), name in ANGLES)
            for name in (*_SMOOTH, *ANGLES)
        }


CHANNELS = tuple(field.name for field in fields(Telemetry) if field.type == Array and field.name != "time")
