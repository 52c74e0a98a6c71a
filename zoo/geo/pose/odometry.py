"""A first estimate of a video's poses: visual odometry over level ground, rotated onto the GPS track.

Horizontal positions are complex numbers here, east + i north, so that a rotation is a product.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from zoo.geo.camera import rotations, tilt
from zoo.geo.geodesy import wrap
from zoo.structures.boxes import Array

PITCHES = np.radians(np.arange(-100.0, 26))
_BASELINE = 10.0  # seconds over which displacements are compared with GPS
_GPS_WANDER = 5.0  # metres that a hovering drone's GPS may move meanwhile
_DRIFT = 30.0  # seconds over which the odometry's heading and scale hold


@dataclass(frozen=True)
class Odometry:
    """The poses of `n` connected frames."""

    positions: Array
    """`(n, 2)`"""
    angles: Array
    """`(n, 3)`"""
    scales: Array
    """The height above the ground over the one that was assumed, where GPS shows it. Otherwise 1."""
    noise: float
    """The scatter of a second's GPS about the track, along each axis."""
    moved: bool
    """Whether GPS moved by more than its noise, without which the heading is arbitrary."""
    consistent: bool
    """Whether the images and GPS show the same flight."""


def odometry(
    times: Array, parents: np.ndarray, points: Array, gps: Array, heights: Array, noise: float, pitch: float
) -> Odometry:
    """Poses from `ImageMotion`'s arrays, with normalised points and frame 0 as the only root.

    `gps` is `(n, 2)` with the standard deviation `noise`. Where the images show no pitch, it is `pitch`.
    """
    count = len(times)
    chain = [count - 1]
    while chain[-1]:
        chain.append(parents[chain[-1]])
    chain.reverse()
    pitches = np.full(count, pitch)
    pitches[chain] = _pitches(points[chain[1:]], heights[chain[1:]] / heights[chain[:-1]], pitch)
    step = _Step(points[1:], pitches[parents[1:]])
    pitches[np.setdiff1d(np.arange(count), chain)] = np.delete(step.pitch, np.array(chain[1:], int) - 1)
    turns, track = np.ones(count, complex), np.zeros(count, complex)
    turned, shifts = np.exp(1j * np.angle(step.similarity)), np.where(step.valid, step.shift, 0)
    for index, parent in enumerate(parents[1:].tolist(), start=1):
        turns[index] = turns[parent] * turned[index - 1]
        track[index] = track[parent] + turns[parent] * shifts[index - 1] * heights[parent]

    fixes, interval = gps @ np.array([1, 1j]), (times[-1] - times[0]) / (count - 1)
    lag = int(np.clip(_BASELINE / interval, 1, max(2 * count // 3, 1)))
    seen, flown = track[lag:] - track[:-lag], fixes[lag:] - fixes[:-lag]
    products = gaussian_filter1d(seen.conj() * flown, _DRIFT / max(interval, 0.05))
    energies = gaussian_filter1d(np.abs(seen) ** 2, _DRIFT / max(interval, 0.05))
    seen_size, flown_size = np.sqrt(np.mean(np.abs(seen) ** 2)), np.sqrt(np.mean(np.abs(flown) ** 2))
    factors = (products + 0.01 * products.mean() + 1e-12) / (energies + 0.01 * energies.mean() + 1e-12)
    factors = np.pad(factors, (lag // 2, lag - lag // 2), "edge")
    far = flown_size > max(8 * noise, _GPS_WANDER)
    coherent = np.abs(products).mean() > 0.6 * seen_size * flown_size and flown_size < 30 * seen_size
    consistent = (coherent or not far) and seen_size < 5 * (flown_size + 3 * noise)

    scales = np.abs(factors).clip(0.2, 30) if far else np.ones(count)
    alignment = np.exp(1j * np.angle(factors))
    track = np.cumsum(np.diff(track, prepend=0) * alignment * scales)
    track += gaussian_filter1d(fixes - track, _BASELINE / max(interval, 0.05))
    # Fitting and interpolation hide about a third of the scatter.
    scatter = 1.5 * np.sqrt(
        np.mean(np.abs(uniform_filter1d(fixes - track, max(round(1 / interval), 1))) ** 2) / 2
    )
    headings = np.unwrap(wrap(-np.angle(turns * alignment)))
    angles = np.column_stack([headings, pitches, np.zeros(count)])
    return Odometry(
        np.column_stack([track.real, track.imag]),
        angles,
        scales,
        float(scatter),
        flown_size > 2 * noise,
        consistent,
    )


class _Step:
    """The motion that `(..., 2, 4, 2)` points show, from a view with `pitch`, no roll and unit height."""

    def __init__(self, points: Array, pitch: Array) -> None:
        first, second = np.moveaxis(
            np.concatenate([points, np.ones((*points.shape[:-1], 1))], axis=-1), -3, 0
        )
        zero = np.zeros_like(pitch)
        rotation = rotations(np.stack([zero, pitch, zero], axis=-1))
        # The vertical in a camera's frame is its horizon line, and a homography maps lines by H⁻ᵀ.
        up = (rotation[..., 2:, :] @ _homographies(second, first))[..., 0, :]
        self.pitch, self.roll = tilt(up)
        self.pitch = np.where(self.pitch > np.pi / 2, self.pitch - 2 * np.pi, self.pitch)
        before, drop = _on_ground(first, rotation)
        after, drop_after = _on_ground(second, rotations(np.stack([zero, self.pitch, self.roll], axis=-1)))
        self.valid = (np.minimum(drop, drop_after) > 0.01).all(axis=-1)
        weights = np.clip(drop, 0.01, None) ** 4  # the inverse variance of a ray's point on the ground
        weights /= weights.sum(axis=-1, keepdims=True)
        centre, centre_after = (weights * before).sum(axis=-1), (weights * after).sum(axis=-1)
        before, after = before - centre[..., None], after - centre_after[..., None]
        spread = (weights * np.abs(after) ** 2).sum(axis=-1)
        self.similarity = (weights * after.conj() * before).sum(axis=-1) / np.maximum(spread, 1e-12) + 1e-12
        self.shift = centre - self.similarity * centre_after
        self.misfit = np.abs((self.similarity[..., None] * after - before) * drop**2).mean(axis=-1)


def _pitches(points: Array, climbs: Array, default: float) -> Array:
    """The most probable pitch of each keyframe along a chain, by the Viterbi algorithm."""
    costs, choices = 0.1 * (PITCHES - default) ** 2, []
    for pair, climb in zip(points, climbs, strict=True):
        step = _Step(pair, PITCHES)
        squares = (step.misfit / 0.002) ** 2 + (step.roll / 0.01) ** 2
        squares += (np.log(np.abs(step.similarity) / climb) / 0.02) ** 2
        costs = costs + np.where(step.valid, 4 * np.log1p(squares / 4), 60)
        totals = costs[:, None] + np.minimum(((step.pitch[:, None] - PITCHES) / 0.03) ** 2, 60)
        choices.append(totals.argmin(axis=0))
        costs = totals.min(axis=0)
    path = [int(costs.argmin())]
    for choice in reversed(choices):
        path.append(int(choice[path[-1]]))
    return PITCHES[path[::-1]]


def _homographies(source: Array, target: Array) -> Array:
    """`(..., 3, 3)` maps of four homogeneous points to four others, which keep the fourth one's sign."""

    def from_basis(points: Array) -> Array:
        columns = np.swapaxes(points[..., :3, :], -1, -2)
        return columns * np.swapaxes(np.linalg.pinv(columns) @ points[..., 3, :, None], -1, -2)

    return from_basis(target) @ np.linalg.pinv(from_basis(source))


def _on_ground(points: Array, rotation: Array) -> tuple[Array, Array]:
    """Where rays from unit height meet the ground, and the sines of their depressions."""
    x, y, z = np.moveaxis(points @ np.swapaxes(rotation, -1, -2), -1, 0)
    return (x + 1j * y) / np.maximum(-z, 0.01), -z / np.sqrt(x**2 + y**2 + z**2)
