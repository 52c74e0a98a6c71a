"""Bundle adjustment of views of ground planes, under linear priors.

A match is a point in one view, cast to a plane and projected into another view. Everything else that is
known (GPS, heights, logged angles, smoothness) is a linear prior on the parameters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from zoo.geo.camera import ANGLES, FOCAL, LEVEL, SLOPE_X, STATE, Z, rays, rotations
from zoo.structures.boxes import Array

Indices = NDArray[np.intp]
_SAMPLES = 96
_STEP = 1e-6


class Priors:
    """Gaussian priors on linear combinations of the parameters."""

    def __init__(self) -> None:
        self._parts: list[tuple[Indices, Array, Array]] = []

    def add(self, columns: Indices, mean: ArrayLike, error: ArrayLike) -> None:
        """`parameters[columns]` is `mean`, with the standard deviation `error`. NaN says nothing."""
        self.combine([(columns, 1.0)], mean, error)

    def combine(self, terms: Sequence[tuple[Indices, Any]], mean: ArrayLike, error: ArrayLike) -> None:
        """Likewise for the sum over `terms` of `parameters[columns] * coefficients`."""
        shape = terms[0][0].shape
        target, scale = (np.broadcast_to(value, shape).ravel() for value in (mean, error))
        kept = np.isfinite(target + scale)
        columns = np.column_stack([term[0].ravel() for term in terms])
        weights = np.column_stack([np.broadcast_to(term[1], shape).ravel() / scale for term in terms])
        self._parts.append((columns[kept], weights[kept], (target / scale)[kept]))

    def __or__(self, other: "Priors") -> "Priors":
        both = Priors()
        both._parts = self._parts + other._parts
        return both

    def system(self, size: int) -> tuple[sparse.csr_array, Array]:
        """The whitened `A` and `b` of the residuals `A x - b`."""
        blocks = [_rows(columns, weights, size) for columns, weights, _ in self._parts]
        return sparse.vstack(blocks, "csr"), np.concatenate([part[2] for part in self._parts])


@dataclass(frozen=True)
class Matches:
    """`m` groups of `k` points that two views share, each group on one plane."""

    first: Indices
    """`(m, STATE)`: the parameters of the first view and of the plane."""
    second: Indices
    """`(m, FOCAL + 1)`: those of the second view."""
    points: Array
    """`(m, 2, k, 2)` normalised points in the first and in the second view."""
    errors: Array
    """`(m,)` standard deviations of the normalised points."""

    def residuals(self, values: Array) -> Array:
        """`(m, 2k)` whitened reprojection errors, from the values of `first` and `second` side by side."""
        first, second = values[:, :STATE], values[:, STATE:]
        directions = rays(first, self.points[:, 0])
        descent = (directions[..., :2] * first[:, None, SLOPE_X:]).sum(axis=-1) - directions[..., 2]
        # The ground point's offset times `descent`, which stays smooth as a ray crosses the horizon.
        offsets = directions * (first[:, Z] - first[:, LEVEL])[:, None, None]
        offsets += descent[..., None] * (first[:, None, :3] - second[:, None, :3])
        seen = offsets @ rotations(second[:, ANGLES])
        projected = np.exp(second[:, FOCAL])[:, None, None] * seen[..., :2] / np.maximum(seen[..., 2:], 1e-3)
        misses = (projected - self.points[:, 1]) / self.errors[:, None, None]
        return misses.reshape(len(values), 2 * self.points.shape[2])


@dataclass(frozen=True)
class Solution:
    """The parameters, and `(parameters, samples)` draws of their errors from the Laplace approximation."""

    values: Array
    draws: Array

    def errors(self, columns: Indices) -> Array:
        """Standard deviations."""
        return np.sqrt(np.mean(self.draws[columns] ** 2, axis=-1))

    def covariances(self, columns: Indices) -> Array:
        """The `(n, k, k)` covariances of `(n, k)` parameters."""
        draws = self.draws[columns]
        return draws @ draws.transpose(0, 2, 1) / _SAMPLES


def adjust(start: Array, matches: Matches, priors: Priors, iterations: int = 25) -> Solution:
    """Gauss-Newton with a line search: Cauchy's loss on the matches, and Huber's on the priors."""
    design, target = priors.system(len(start))
    columns = np.hstack([matches.first, matches.second])
    width = 2 * matches.points.shape[2]

    def evaluate(values: Array, scale: float) -> tuple[float, Array, Array]:
        visual, linear = matches.residuals(values[columns]), design @ values - target
        squares, sizes = (visual**2).sum(axis=1) / scale, np.abs(linear)
        cost = scale * np.log1p(squares).sum() + np.where(sizes < 3, sizes**2, 6 * sizes - 9).sum()
        weights = np.concatenate([np.repeat(1 / (1 + squares), width), 3 / np.maximum(sizes, 3)])
        return float(cost), np.concatenate([visual.ravel(), linear]), np.sqrt(weights)

    values = start
    for iteration in range(iterations):
        # The loss starts almost quadratic, so that a rough start does not pass for outliers.
        scale = 4.0 * width * 10.0 ** max(3 - iteration, 0)
        cost, residuals, weights = evaluate(values, scale)
        local, base = values[columns], residuals[: len(columns) * width].reshape(-1, width)
        slopes = [
            (matches.residuals(local + nudge) - base) / _STEP for nudge in _STEP * np.eye(local.shape[1])
        ]
        visual = _rows(np.repeat(columns, width, axis=0), np.stack(slopes, axis=-1), len(start))
        jacobian = sparse.diags_array(weights) @ sparse.vstack([visual, design], "csr")
        factors = splu(
            (jacobian.T @ jacobian).tocsc(),
            "MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        step = -factors.solve(jacobian.T @ (weights * residuals))
        gain = 0.0
        for fraction in 0.5 ** np.arange(8):
            if (reached := evaluate(values + fraction * step, scale)[0]) < cost:
                values, gain = values + fraction * step, cost - reached
                break
        if iteration >= 3 and gain < 0.01 + 1e-3 * cost:
            break
    # With e ~ N(0, I), (JᵀJ)⁻¹Jᵀe has the covariance (JᵀJ)⁻¹, which is too large to form.
    rng = np.random.default_rng(0)
    draws = [factors.solve(jacobian.T @ rng.standard_normal((len(weights), 8))) for _ in range(_SAMPLES // 8)]
    return Solution(values, np.hstack(draws, dtype=np.float32))


def _rows(columns: Indices, values: Array, size: int) -> sparse.csr_array:
    count, width = columns.shape
    return sparse.csr_array((values.ravel(), columns.ravel(), width * np.arange(count + 1)), (count, size))
