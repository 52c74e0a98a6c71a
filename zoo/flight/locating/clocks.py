"""A coarse search for the cameras' clock offsets, by the epipolar constraint on pairs of them."""

from collections.abc import Sequence

import numpy as np

from zoo.flight.locating.views import CLOCK, PARAMETERS, View
from zoo.structures.boxes import Array

_STEP = 0.1  # seconds between the offsets that are tried
_MAX_OFFSETS = 6001
_SAMPLES = 160
_MIN_SAMPLES = 12
_PARTNERS = 2
_WEIGHT = 40.0  # the independent samples that a pair's residuals count as, against the priors


def search_offsets(views: Sequence[View], anchor: int, limit: float, pixels: float, max_gap: float) -> Array:
    """The seconds, up to `limit`, to add to each view's clock to bring it onto the `anchor`'s.

    Views join one at a time, each against the two joined ones that saw the subject for longest beside it.
    """
    seconds = [np.unique(np.floor(view.times)) for view in views]
    shared = np.array([[len(np.intersect1d(a, b, assume_unique=True)) for b in seconds] for a in seconds])
    offsets, joined = np.zeros(len(views)), [anchor]
    while waiting := [index for index in range(len(views)) if index not in joined]:
        new = max(waiting, key=lambda index: shared[index, joined].max())
        partners = sorted(joined, key=lambda index: -shared[new, index])[:_PARTNERS]
        known = views[new].clock_known and views[anchor].clock_known
        reach = limit if known else max(np.ptp(view.times) + abs(view.times[0]) for view in views)
        count = np.clip(round(reach / _STEP), 1, _MAX_OFFSETS // 2)
        shifts = np.arange(-count, count + 1) * max(_STEP, reach / count)
        costs = sum(_costs(views[p], offsets[p], views[new], shifts, pixels, max_gap) for p in partners)
        # A Cauchy prior: of offsets that fit equally well, the smallest.
        offsets[new] = shifts[np.argmin(costs + known * np.log1p(shifts**2))]
        joined.append(new)
    return offsets


def _costs(a: View, offset: float, b: View, shifts: Array, pixels: float, max_gap: float) -> Array:
    """The negative log posterior of each shift of `b`'s clock, up to a constant."""
    correction, step = np.zeros(PARAMETERS), shifts[1] - shifts[0]
    correction[CLOCK] = offset
    # With the samples on the grid of the shifts, each of b's rays serves many shifts.
    ticks = np.unique(np.round((a.times + offset - b.times[0]) / step))
    ticks = ticks[(ticks * step >= shifts[0]) & (ticks * step <= np.ptp(b.times) + shifts[-1])]
    if len(ticks) < _MIN_SAMPLES:
        return np.zeros(len(shifts))
    ticks = ticks[np.unique(np.linspace(0, len(ticks) - 1, _SAMPLES).astype(int))]
    times = b.times[0] + ticks * step
    origins, directions, rotations = a.rays(times, correction, max_gap)
    first = origins, directions, a.axes(rotations)
    if b.moving and not b.shared_clock:  # the poses stay, and the pixels shift under them
        rays = [b.rays(times, shift * np.eye(PARAMETERS)[CLOCK], max_gap) for shift in shifts]
        origins, directions, rotations = (np.concatenate(part) for part in zip(*rays, strict=True))
        rows = np.arange(len(origins)).reshape(len(shifts), -1)
    else:
        wanted, rows = np.unique(ticks - np.round(shifts / step)[:, None], return_inverse=True)
        origins, directions, rotations = b.rays(b.times[0] + wanted * step, np.zeros(PARAMETERS), max_gap)
    second = origins, directions, b.axes(rotations)
    seen = (np.isfinite(first[1][:, 0]) & np.isfinite(directions[rows, 0])).sum(axis=1)
    tried = np.flatnonzero(seen >= max(_MIN_SAMPLES, seen.max() / 5))
    if not len(tried):
        return np.zeros(len(shifts))
    costs = np.full(len(shifts), np.nan)
    for batch in np.array_split(tried, len(tried) // 64 + 1):
        costs[batch] = _fit(a, first, b, tuple(part[rows[batch]] for part in second), pixels)
    # A short overlap is easier to fit by chance.
    costs[tried] += _WEIGHT / 4 * np.log(seen.max() / seen[tried])
    return np.nan_to_num(costs, nan=np.nanmax(costs))


def _fit(a: View, first: tuple[Array, ...], b: View, second: tuple[Array, ...], pixels: float) -> Array:
    """For each shift, the robust Sampson error that remains after the best small changes of both poses."""
    (origin_a, ray_a, axes_a), (origin_b, ray_b, axes_b) = first, second
    seen = np.isfinite(ray_a[:, 0] + ray_b[..., 0])
    ray_a, ray_b, base = np.nan_to_num(ray_a), np.nan_to_num(ray_b), origin_b - origin_a
    normal, by_a, by_b = np.cross(ray_a, ray_b), np.cross(ray_b, base), np.cross(base, ray_a)

    def square(vectors: Array) -> Array:
        return np.einsum("...i,...i", vectors, vectors)

    # Twice the noise, since the true offset lies between two of those tried.
    variance = square(by_a) * (2 * pixels / a.focal) ** 2 + square(by_b) * (2 * pixels / b.focal) ** 2
    scale = seen / np.sqrt(variance + 1e-12)
    errors = np.einsum("...i,...i", base, normal) * scale
    turns = [
        np.einsum("...ij,...i->...j", axes, np.cross(ray, gradient)) * [e.tilt, e.tilt, e.heading]
        for axes, ray, gradient, e in ((axes_a, ray_a, by_a, a.errors), (axes_b, ray_b, by_b, b.errors))
    ]
    moves = np.linalg.norm([[e.horizontal, e.horizontal, e.vertical] for e in (a.errors, b.errors)], axis=0)
    jacobian = np.concatenate([*turns, normal * moves], axis=-1) * scale[..., None]
    share = _WEIGHT / seen.sum(axis=1, keepdims=True)
    residuals = errors
    for _ in range(4):
        weighted = (jacobian * (2 * share / (1 + residuals**2))[..., None]).swapaxes(1, 2)
        change = -np.linalg.solve(weighted @ jacobian + np.eye(9), weighted @ errors[..., None])
        residuals = errors + (jacobian @ change)[..., 0]
    return (share * np.log1p(residuals**2)).sum(axis=1) + square(change[..., 0]) / 2
