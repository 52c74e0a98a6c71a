"""Shortest paths of bounded curvature in the plane (Dubins, 1957), for whole arrays of poses."""

import numpy as np

from zoo.structures.boxes import Array

_TURNS = np.array([[1, 0, 1], [1, 0, -1], [1, -1, 1], [-1, 0, -1], [-1, 0, 1], [-1, 1, -1]], dtype=float)
"""LSL, LSR and LRL, then their mirror images."""


def dubins(start: Array, end: Array, radius: Array) -> tuple[Array, Array]:
    """`(..., 3)` poses `x, y, heading` to the `(..., 3)` lengths and curvatures of the three pieces."""
    offset = (end[..., 0] - start[..., 0] + 1j * (end[..., 1] - start[..., 1])) / radius
    candidates = np.concatenate(
        [
            _starting_left(offset, start[..., 2], end[..., 2]),
            _starting_left(offset.conj(), -start[..., 2], -end[..., 2]),
        ]
    )
    best = candidates.sum(axis=1).argmin(axis=0)
    lengths = np.moveaxis(np.take_along_axis(candidates, best[None, None], axis=0)[0], 0, -1)
    return lengths * radius[..., None], _TURNS[best] / radius[..., None]


def _starting_left(offset: Array, first: Array, last: Array) -> Array:
    """`(3 path types, 3 segments, ...)` lengths at radius 1, from the line between the circles' centres."""

    def arc(angle: Array) -> Array:
        return (angle + 1e-9) % (2 * np.pi)

    own, side = 1j * np.exp(1j * first), 1j * np.exp(1j * last)
    same, other = offset + side - own, offset - side - own
    gap, line = np.abs(same), np.where(np.abs(same) > 1e-9, np.angle(same), first)
    straight = np.sqrt(np.maximum(np.abs(other) ** 2 - 4, 0))
    tangent = np.angle(other) + np.arctan2(2, straight)
    swing = np.arccos(np.minimum(gap / 4, 1)) + np.pi / 2
    return np.array(
        [
            [arc(line - first), gap, arc(last - line)],
            [arc(tangent - first), np.where(np.abs(other) > 2 - 1e-9, straight, np.inf), arc(tangent - last)],
            [arc(line + swing - first), np.where(gap <= 4, 2 * swing, np.inf), arc(last - line + swing)],
        ]
    )
