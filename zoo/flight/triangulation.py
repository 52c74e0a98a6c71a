"""Triangulation, batched over time: the paper's equations 11 and 12, and a robust weighted estimate."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array

MIN_ANGLE = np.radians(2.0)
"""Rays that are closer to parallel than this do not constrain depth."""


class TriangulationStatus(StrEnum):
    """The outcome of triangulating one timestamp's rays."""

    LOCATED = "located"
    NO_VIEW = "no view"
    ONE_VIEW = "one view"
    PARALLEL = "parallel rays"
    BEHIND = "behind a camera"
    DISAGREE = "rays disagree"


@dataclass(frozen=True)
class Rays:
    """`(times, cameras, 3)` origins and unit directions. A camera without a view has `NaN` directions."""

    origins: Array
    directions: Array
    angle_noise: Array
    """`(times, cameras)` standard deviations of a direction, in radians."""
    origin_noise: float = 0.0

    @property
    def present(self) -> NDArray[np.bool_]:
        """`(times, cameras)`: which rays exist."""
        return np.isfinite(self.directions.sum(axis=-1))

    def residuals(self, points: Array) -> tuple[Array, Array]:
        """Each ray's perpendicular distance from `(times, 3)` points, and the variance of that distance.

        The distance is infinite for a point behind the camera, and for an absent ray.
        """
        offsets = points[:, None] - self.origins
        depths, squares = (offsets * self.directions).sum(axis=-1), np.square(offsets).sum(axis=-1)
        residuals = np.where(depths > 0, np.sqrt(np.abs(squares - depths**2)), np.inf)
        return residuals, squares * self.angle_noise**2 + self.origin_noise**2 + 1e-12

    def normal_equations(self, weights: Array) -> tuple[Array, Array]:
        """`A` and `b`, where `A x = b` minimises the weighted squared distances from `x` to the rays."""
        used = (weights > 0)[..., None]
        directions, origins = np.where(used, self.directions, 0), np.where(used, self.origins, 0)
        projectors = np.eye(3) - directions[..., None] * directions[..., None, :]
        projectors *= np.where(weights > 0, weights, 0)[..., None, None]
        return projectors.sum(axis=1), np.einsum("mcij,mcj->mi", projectors, origins)


@dataclass(frozen=True)
class PositionFixes:
    """For each timestamp: a status and, where that is `LOCATED`, a point, its covariance and inliers."""

    outcomes: NDArray[np.str_]
    points: Array
    covariances: Array
    used: NDArray[np.bool_]

    @property
    def located(self) -> NDArray[np.bool_]:
        """Which timestamps have a point."""
        return self.outcomes == TriangulationStatus.LOCATED


def pair_midpoints(rays: Rays) -> tuple[Array, NDArray[np.str_]]:
    """Equation 11: `(times, pairs, 3)` midpoints of the shortest segments, and each time's status.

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
    midpoints = rays.origins[:, first] + (s[..., None] * a + base + t[..., None] * b) / 2
    views = rays.present.sum(axis=1)
    outcomes = np.select(
        [ahead.any(axis=1), crossing.any(axis=1), views > 1, views == 1],
        [
            TriangulationStatus.LOCATED,
            TriangulationStatus.BEHIND,
            TriangulationStatus.PARALLEL,
            TriangulationStatus.ONE_VIEW,
        ],
        TriangulationStatus.NO_VIEW,
    )
    return np.where(ahead[..., None], midpoints, np.nan), outcomes


def geometric_median(points: Array, iterations: int = 100) -> Array:
    """Equation 12, by Weiszfeld's iteration: `(times, n, 3)` to `(times, 3)`. `NaN`s are left out."""
    known = np.isfinite(points).all(axis=-1, keepdims=True)
    points, weights = np.where(known, points, 0), known.astype(float)
    for _ in range(iterations):
        median = (weights * points).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
        weights = known / np.maximum(np.linalg.norm(points - median[:, None], axis=-1, keepdims=True), 1e-9)
    return median


def _fixes(rays: Rays, outcomes: NDArray[np.str_], points: Array, weights: Array) -> PositionFixes:
    located = outcomes == TriangulationStatus.LOCATED
    residuals, _ = rays.residuals(points)
    used = (weights > 0) & np.isfinite(residuals) & located[:, None]
    # Residuals larger than the noise explains inflate the covariance, by the reduced chi-squared.
    squares = (np.where(used, weights, 0) * np.where(used, residuals, 0) ** 2).sum(axis=1)
    inflation = np.maximum(squares / np.maximum(2 * used.sum(axis=1) - 3, 1), 1)
    information = rays.normal_equations(weights)[0] + 1e-12 * np.eye(3)
    covariances = np.linalg.pinv(information, hermitian=True) * inflation[:, None, None]
    covariances[~located] = np.nan
    return PositionFixes(outcomes, np.where(located[:, None], points, np.nan), covariances, used)


class MedianOfMidpoints:
    """The paper's estimator. With three cameras, one outlier ray corrupts two of its three midpoints."""

    def __call__(self, rays: Rays) -> PositionFixes:
        midpoints, outcomes = pair_midpoints(rays)
        points = geometric_median(midpoints)
        return _fixes(rays, outcomes, points, rays.present / rays.residuals(points)[1])


@dataclass(frozen=True)
class RobustTriangulator:
    """Iteratively reweighted least squares, from the pair midpoint that most rays agree with.

    Rays are weighted by their noise and residual. One with a residual over `gate` standard deviations is
    an outlier.
    """

    gate: float

    def __call__(self, rays: Rays) -> PositionFixes:
        midpoints, outcomes = pair_midpoints(rays)
        points, best_loss = np.zeros((len(midpoints), 3)), np.full(len(midpoints), np.inf)
        for midpoint in midpoints.swapaxes(0, 1):
            residuals, variances = rays.residuals(midpoint)
            loss = np.log1p(np.fmin(residuals**2 / variances, self.gate**2) / 4).sum(axis=1)
            better = (loss < best_loss) & np.isfinite(midpoint[:, 0])
            points[better], best_loss[better] = midpoint[better], loss[better]
        for _ in range(4):
            residuals, variances = rays.residuals(points)
            squares = residuals**2 / variances
            weights = np.where(squares < self.gate**2, 1 / variances / (1 + squares / 16), 0)
            matrix, vector = rays.normal_equations(weights)
            valid = (weights > 0).sum(axis=1) > 1
            valid &= np.linalg.det(matrix) > 1e-7 * np.trace(matrix, axis1=1, axis2=2) ** 3
            points[valid] = np.linalg.solve(matrix[valid], vector[valid, :, None])[..., 0]
        outcomes = np.where(
            (outcomes == TriangulationStatus.LOCATED) & ~valid, TriangulationStatus.DISAGREE, outcomes
        )
        return _fixes(rays, outcomes, points, weights)
