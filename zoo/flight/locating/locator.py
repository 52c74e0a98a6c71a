"""Triangulates the subject's trajectory from several cameras' pixel observations."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from zoo.errors import InputError
from zoo.flight.locating.bearings import Bearings
from zoo.flight.locating.refinement import Refinement, Refiner
from zoo.flight.locating.views import View
from zoo.flight.prediction import ConstantVelocityKalman, spline_velocity
from zoo.flight.triangulation import MedianOfMidpoints, PositionFixes, Rays
from zoo.progress import progress
from zoo.structures.boxes import Array
from zoo.validation import check_choice, check_number

MAX_TIMESTAMPS = 2_000_000
_BATCH = 2048
_HISTORY_SECONDS = 1.0
"""The seconds of past positions that a prediction uses."""
GATED = "off the track"


@dataclass(frozen=True)
class Trajectory:
    """The triangulation result at every timestamp at which a camera saw the subject."""

    times: Array
    fixes: PositionFixes
    predictions: Array | None
    """`(times, 3)`: the position predicted `ahead` seconds later, from the positions so far."""
    ignored: dict[str, int]
    """For each camera, how many observations had no pose or ray, or were outliers."""
    refinement: Refinement
    """The cameras' corrections, and their corrected views."""
    geodetic: Array | None = None
    """For drones with telemetry, `(times, 3)` latitudes, longitudes and heights."""


@dataclass(frozen=True)
class Locator:
    """Refinement, triangulation, gating and prediction. `conf/locate.yaml` explains the settings."""

    fusion: Callable[[Rays], PositionFixes]
    pixels: float
    rate: float | None
    max_gap: float
    agility: float
    """The Kalman filter's process noise, in m/s over one second."""
    gate: float | None
    ahead: float
    predictor: str
    refine: Refiner

    def __post_init__(self) -> None:
        for name, low in (("pixels", 0.01), ("max_gap", 0), ("agility", 0.01), ("ahead", 0)):
            check_number(f"locator.{name}", getattr(self, name), low, 1000)
        for name in ("rate", "gate"):
            if getattr(self, name) is not None:
                check_number(f"locator.{name}", getattr(self, name), 0.001, 1000)
        check_choice("locator.predictor", self.predictor, ("kalman", "bspline"))

    def __call__(self, views: Mapping[str, View]) -> Trajectory:
        """Locate the subject of the cameras' `views`, on the first one's clock."""
        refinement = self.refine(views, self.pixels, self.max_gap)
        kept = {name: Bearings.of(v, self.max_gap, 10 * self.pixels) for name, v in refinement.views.items()}
        bearings = list(kept.values())
        times = self._timestamps(bearings)
        noise = self.pixels / np.array([view.focal for view in views.values()])
        parts = [
            self.fusion(rays)
            for rays in _batches(bearings, times, self._estimate_noise(bearings, times, noise))
        ]
        fixes = PositionFixes(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(PositionFixes))
        )
        ignored = {
            name: view.dropped + len(view.times) - len(kept[name].times) for name, view in views.items()
        }
        return Trajectory(times, *self._filter(times, fixes), ignored, refinement)

    def _timestamps(self, bearings: list[Bearings]) -> Array:
        """The observations' own times, subsampled to `rate` or to the fastest camera's rate."""
        times = np.unique(np.concatenate([one.times for one in bearings]))
        periods = [np.median(np.diff(one.times)) for one in bearings if len(one.times) > 1]
        period = 1 / self.rate if self.rate else min(periods, default=1e-3)
        kept, due = [], -np.inf
        for time in times.tolist():
            if time >= due:
                kept.append(time)
                due = time + 0.9 * period
        if len(kept) > MAX_TIMESTAMPS:
            raise InputError(
                f"{len(kept):,} timestamps are over the limit of {MAX_TIMESTAMPS:,}; lower locator.rate"
            )
        return np.array(kept)

    def _estimate_noise(self, bearings: list[Bearings], times: Array, noise: Array) -> Array:
        """Each camera's angular noise, raised to match the ray residuals on a sample of timestamps."""
        (rays,) = _batches(bearings, times[:: len(times) // _BATCH + 1], noise)
        initial = MedianOfMidpoints()(rays)
        ranges = np.linalg.norm(initial.points[:, None] - rays.origins, axis=-1)
        angles = (rays.residuals(initial.points)[0] / ranges)[initial.used]
        return np.maximum(noise, 1.5 * np.median(angles)) if len(angles) >= 20 else noise

    def _filter(self, times: Array, fixes: PositionFixes) -> tuple[PositionFixes, Array | None]:
        """Run a Kalman filter over the positions, to gate outliers and to predict."""
        outcomes, predictions = fixes.outcomes.astype("U20"), np.full((len(times), 3), np.nan)
        kalman, recent = None, deque[int]()
        for index in progress(np.flatnonzero(fixes.located).tolist(), "Locating"):
            time, point, covariance = times[index], fixes.points[index], fixes.covariances[index]
            while recent and time - times[recent[0]] > _HISTORY_SECONDS:
                recent.popleft()
            if kalman is None or not recent:
                kalman = ConstantVelocityKalman(time, point, covariance, self.agility, 50.0)
            else:
                kalman.predict(time)
                # Only two-view positions are gated: three consistent rays confirm each other.
                if (
                    self.gate
                    and fixes.used[index].sum() < 3
                    and kalman.mahalanobis(point, covariance) > self.gate
                ):
                    outcomes[index] = GATED
                    continue
                kalman.update_point(point, covariance)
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
