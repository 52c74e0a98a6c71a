"""From several cameras' pixels to the subject's positions."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from zoo.errors import InputError
from zoo.flight.locating.bearings import Bearings
from zoo.flight.locating.rig import Camera
from zoo.flight.prediction import Kalman, spline_velocity
from zoo.flight.triangulation import Fixes, MedianOfMidpoints, Rays
from zoo.progress import progress
from zoo.structures.boxes import Array
from zoo.validation import check_number

MAX_MOMENTS = 2_000_000
_BATCH = 2048
_MEMORY = 1.0
"""The seconds of past that a prediction rests on."""
JUMPED = "off the track"


@dataclass(frozen=True)
class Trajectory:
    """Every moment at which a camera saw the subject."""

    times: Array
    fixes: Fixes
    predictions: Array | None
    """`(moments, 3)`: where the subject is expected `ahead` seconds later, from the positions so far."""
    ignored: dict[str, int]
    """How many of each camera's observations had no pose or ray, or jumped."""


@dataclass(frozen=True)
class Locator:
    """`conf/locate.yaml` explains the settings."""

    fusion: Callable[[Rays], Fixes]
    pixels: float
    rate: float | None
    max_gap: float
    agility: float
    gate: float | None
    ahead: float
    predictor: str

    def __post_init__(self) -> None:
        for name, low in (("pixels", 0.01), ("max_gap", 0), ("agility", 0.01), ("ahead", 0)):
            check_number(f"locator.{name}", getattr(self, name), low, 1000)
        for name in ("rate", "gate"):
            if getattr(self, name) is not None:
                check_number(f"locator.{name}", getattr(self, name), 0.001, 1000)
        if self.predictor not in ("kalman", "bspline"):
            raise InputError(f"locator.predictor must be kalman or bspline, not {self.predictor}")

    def __call__(self, cameras: Mapping[str, Camera], observations: Mapping[str, Array]) -> Trajectory:
        """`observations` holds rows of `time, u, v` for each camera."""
        bearings = [
            Bearings.of(camera, observations[name], self.max_gap, 10 * self.pixels)
            for name, camera in cameras.items()
        ]
        times = self._moments(bearings)
        noise = self.pixels / np.array([camera.lens.focal for camera in cameras.values()])
        parts = [
            self.fusion(rays) for rays in _batches(bearings, times, self._calibrated(bearings, times, noise))
        ]
        fixes = Fixes(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Fixes)))
        ignored = {
            name: len(observations[name]) - len(b.times) for name, b in zip(cameras, bearings, strict=True)
        }
        return Trajectory(times, *self._followed(times, fixes), ignored)

    def _moments(self, bearings: list[Bearings]) -> Array:
        """The observations' own times, thinned to `rate` or to that of the fastest camera."""
        times = np.unique(np.concatenate([one.times for one in bearings]))
        periods = [np.median(np.diff(one.times)) for one in bearings if len(one.times) > 1]
        period = 1 / self.rate if self.rate else min(periods, default=1e-3)
        kept, due = [], -np.inf
        for time in times.tolist():
            if time >= due:
                kept.append(time)
                due = time + 0.9 * period
        if len(kept) > MAX_MOMENTS:
            raise InputError(
                f"{len(kept):,} moments are over the limit of {MAX_MOMENTS:,}; lower locator.rate"
            )
        return np.array(kept)

    def _calibrated(self, bearings: list[Bearings], times: Array, noise: Array) -> Array:
        """Each camera's angular noise, raised to what its rays' misses show on a sample of moments."""
        (rays,) = _batches(bearings, times[:: len(times) // _BATCH + 1], noise)
        rough = MedianOfMidpoints()(rays)
        ranges = np.linalg.norm(rough.points[:, None] - rays.origins, axis=-1)
        angles = (rays.misses(rough.points)[0] / ranges)[rough.used]
        return np.maximum(noise, 1.5 * np.median(angles)) if len(angles) >= 20 else noise

    def _followed(self, times: Array, fixes: Fixes) -> tuple[Fixes, Array | None]:
        """Run a Kalman filter along the positions, to refuse those that jump and to predict."""
        outcomes, predictions = fixes.outcomes.astype("U20"), np.full((len(times), 3), np.nan)
        kalman, recent = None, deque[int]()
        for index in progress(np.flatnonzero(fixes.located).tolist(), "Locating"):
            time, point, covariance = times[index], fixes.points[index], fixes.covariances[index]
            while recent and time - times[recent[0]] > _MEMORY:
                recent.popleft()
            if kalman is None or not recent:
                kalman = Kalman(time, point, covariance, self.agility, 50.0)
            else:
                kalman.advance(time)
                # Three rays that agree need no witness.
                if (
                    self.gate
                    and fixes.used[index].sum() < 3
                    and kalman.surprise(point, covariance) > self.gate
                ):
                    outcomes[index] = JUMPED
                    continue
                kalman.see_point(point, covariance)
            recent.append(index)
            velocity = kalman.velocity
            if self.ahead and self.predictor == "bspline" and len(recent) >= 3:
                velocity = spline_velocity(times[recent], fixes.points[recent])
            predictions[index] = kalman.point + self.ahead * velocity
        return replace(fixes, outcomes=outcomes), predictions if self.ahead else None


def _batches(bearings: list[Bearings], times: Array, noise: Array) -> Iterator[Rays]:
    for batch in np.split(times, range(_BATCH, len(times), _BATCH)):
        origins, directions = (
            np.stack(part, axis=1) for part in zip(*(b.at(batch) for b in bearings), strict=True)
        )
        yield Rays(origins, directions, np.broadcast_to(noise, origins.shape[:2]))
