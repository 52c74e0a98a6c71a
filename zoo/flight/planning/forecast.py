"""The ways that the subject may go, given the map."""

from dataclasses import dataclass

import numpy as np

from zoo.flight.limits import PERIOD
from zoo.flight.planning.field import Field
from zoo.structures.boxes import Array

_TURNS = np.array([0.0, 0.6, -0.6, 1.6, -1.6, 0.0])
"""In radians: straight on, bearing left and right, round a corner either way, and (the last) stopping."""
_PRIOR = np.array([3.0, 1, 1, 0.6, 0.6, 0.5])
_TURN_TIME = 1.2
BODY = 0.4
"""How near to an obstacle the subject is expected to go."""


@dataclass(frozen=True)
class Forecast:
    """`(ways, steps, 3)` positions, with the likeliest way first, and each way's chance."""

    ways: Array
    chances: Array


def forecast(point: Array, velocity: Array, skip: int, count: int, field: Field) -> Forecast:
    """`count` steps, from `skip` steps after the estimate. A way ends, and loses weight, at an obstacle."""
    seconds = np.arange(skip + count) * PERIOD
    level = complex(*velocity[:2]) * np.exp(1j * _TURNS[:, None] * np.minimum(seconds / _TURN_TIME, 1))
    level[-1] *= np.exp(-seconds / 0.5)
    moves = np.stack(np.broadcast_arrays(level.real, level.imag, velocity[2] * np.exp(-seconds)), axis=-1)
    ways = point + (moves.cumsum(axis=1) - moves) * PERIOD
    room = field.at(ways)
    free = np.logical_and.accumulate(room >= min(BODY, 0.8 * room[0, 0]), axis=1).sum(axis=1)
    ways = ways[np.arange(len(ways))[:, None], np.minimum(np.arange(skip, skip + count), free[:, None] - 1)]
    chances = _PRIOR * np.minimum(free / (skip + 20), 1) ** 2
    order = np.argsort(-chances, kind="stable")
    return Forecast(ways[order], chances[order] / chances.sum())
