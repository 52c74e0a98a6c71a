"""Where rays meet: the paper's equations 11 and 12, and a robust weighted estimate. Batched over moments."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array

MIN_ANGLE = np.radians(2.0)
"""Rays that are closer to parallel than this do not tell a distance."""


class Sight(StrEnum):
    """What one moment's rays gave."""

    LOCATED = "located"
    NO_VIEW = "no view"
    ONE_VIEW = "one view"
    PARALLEL = "parallel rays"
    BEHIND = "behind a camera"
    DISAGREE = "rays disagree"


@dataclass(frozen=True)
class Rays:
    """`(moments, cameras, 3)` origins and unit directions. A camera without a view has `NaN` directions."""

    origins: Array
    directions: Array
    angle_noise: Array
    """`(moments, cameras)` standard deviations of a direction, in radians."""
    origin_noise: float = 0.0

    @property
    def present(self) -> NDArray[np.bool_]:
        """`(moments, cameras)`: which rays exist."""
        return np.isfinite(self.directions.sum(axis=-1))

    def misses(self, points: Array) -> tuple[Array, Array]:
        """How far each ray passes from `(moments, 3)` points, and its variance there, across the ray.

        A point behind a camera is missed by infinity, as is any point by an absent ray.
        """
        offsets = points[:, None] - self.origins
        depths, squares = (offsets * self.directions).sum(axis=-1), np.square(offsets).sum(axis=-1)
        misses = np.where(depths > 0, np.sqrt(np.abs(squares - depths**2)), np.inf)
        return misses, squares * self.angle_noise**2 + self.origin_noise**2 + 1e-12

    def normal_equations(self, weights: Array) -> tuple[Array, Array]:
        """`A` and `b`, where `A x = b` minimises the weighted squared distances from `x` to the rays."""
        used = (weights > 0)[..., None]
        directions, origins = np.where(used, self.directions, 0), np.where(used, self.origins, 0)
        across = np.eye(3) - directions[..., None] * directions[..., None, :]
        across *= np.where(weights > 0, weights, 0)[..., None, None]
        return across.sum(axis=1), np.einsum("mcij,mcj->mi", across, origins)


@dataclass(frozen=True)
class Fixes:
    """For each moment: a `Sight`, and where that is `LOCATED`, a point, its covariance and the rays used."""

    outcomes: NDArray[np.str_]
    points: Array
    covariances: Array
    used: NDArray[np.bool_]

    @property
    def located(self) -> NDArray[np.bool_]:
        """Which moments have a point."""
        return self.outcomes == Sight.LOCATED


def pair_midpoints(rays: Rays) -> tuple[Array, NDArray[np.str_]]:
    """Equation 11: `(moments, pairs, 3)` midpoints of the shortest segments, and each moment's `Sight`.

    A pair that is absent, nearly parallel, or closest behind a camera has `NaN`s.
    """
    first, second = np.triu_indices(rays.origins.shape[1], 1)
    a, b = rays.directions[:, first], rays.directions[:, second]
    base = rays.origins[:, second] - rays.origins[:, first]
    cosine, along_a, along_b = ((u * v).sum(axis=-1) for u, v in ((a, b), (a, base), (b, base)))
    crossing = np.abs(cosine) < np.cos(MIN_ANGLE)
    sine2 = np.where(crossing, 1 - cosine**2, np.nan)
    s, t = (along_a - cosine * along_b) / sine2, (cosine * along_a - along_b) / sine2
    ahead = (s > 0) & (t > 0)
    middles = rays.origins[:, first] + (s[..., None] * a + base + t[..., None] * b) / 2
    views = rays.present.sum(axis=1)
    outcomes = np.select(
        [ahead.any(axis=1), crossing.any(axis=1), views > 1, views == 1],
        [Sight.LOCATED, Sight.BEHIND, Sight.PARALLEL, Sight.ONE_VIEW],
        Sight.NO_VIEW,
    )
    return np.where(ahead[..., None], middles, np.nan), outcomes


def geometric_median(points: Array, iterations: int = 100) -> Array:
    """Equation 12, by Weiszfeld's iteration: `(moments, n, 3)` to `(moments, 3)`. `NaN`s are left out."""
    known = np.isfinite(points).all(axis=-1, keepdims=True)
    points, weights = np.where(known, points, 0), known.astype(float)
    for _ in range(iterations):
        median = (weights * points).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
        weights = known / np.maximum(np.linalg.norm(points - median[:, None], axis=-1, keepdims=True), 1e-9)
    return median


def _fixes(rays: Rays, outcomes: NDArray[np.str_], points: Array, weights: Array) -> Fixes:
    located = outcomes == Sight.LOCATED
    misses, _ = rays.misses(points)
    used = (weights > 0) & np.isfinite(misses) & located[:, None]
    # Rays that miss by more than their noise allows widen the covariance.
    squares = (np.where(used, weights, 0) * np.where(used, misses, 0) ** 2).sum(axis=1)
    excess = np.maximum(squares / np.maximum(2 * used.sum(axis=1) - 3, 1), 1)
    information = rays.normal_equations(weights)[0] + 1e-12 * np.eye(3)
    covariances = np.linalg.pinv(information, hermitian=True) * excess[:, None, None]
    covariances[~located] = np.nan
    return Fixes(outcomes, np.where(located[:, None], points, np.nan), covariances, used)


class MedianOfMidpoints:
    """The paper's estimate. With three cameras, one bad ray spoils two of its three points."""

    def __call__(self, rays: Rays) -> Fixes:
        middles, outcomes = pair_midpoints(rays)
        points = geometric_median(middles)
        return _fixes(rays, outcomes, points, rays.present / rays.misses(points)[1])


@dataclass(frozen=True)
class RobustEstimate:
    """Starts at the pair midpoint that most rays agree with, then weighs each ray by its noise and its miss.

    A ray that misses by over `gate` standard deviations is left out.
    """

    gate: float

    def __call__(self, rays: Rays) -> Fixes:
        middles, outcomes = pair_midpoints(rays)
        points, least = np.zeros((len(middles), 3)), np.full(len(middles), np.inf)
        for middle in middles.swapaxes(0, 1):
            misses, variances = rays.misses(middle)
            loss = np.log1p(np.fmin(misses**2 / variances, self.gate**2) / 4).sum(axis=1)
            better = (loss < least) & np.isfinite(middle[:, 0])
            points[better], least[better] = middle[better], loss[better]
        for _ in range(4):
            misses, variances = rays.misses(points)
            squares = misses**2 / variances
            weights = np.where(squares < self.gate**2, 1 / variances / (1 + squares / 16), 0)
            matrix, vector = rays.normal_equations(weights)
            sound = (weights > 0).sum(axis=1) > 1
            sound &= np.linalg.det(matrix) > 1e-7 * np.trace(matrix, axis1=1, axis2=2) ** 3
            points[sound] = np.linalg.solve(matrix[sound], vector[sound, :, None])[..., 0]
        outcomes = np.where((outcomes == Sight.LOCATED) & ~sound, Sight.DISAGREE, outcomes)
        return _fixes(rays, outcomes, points, weights)
