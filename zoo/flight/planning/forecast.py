"""Motion hypotheses for the subject, constrained by the map."""

from dataclasses import dataclass

import numpy as np

from zoo.flight.limits import PERIOD
from zoo.flight.planning.field import DistanceField
from zoo.structures.boxes import Array

_TURNS = np.array([0.0, 0.6, -0.6, 1.6, -1.6, 0.0])
"""Heading changes in radians: straight, gentle left and right, sharp left and right, and (last) a stop."""
_PRIOR = np.array([3.0, 1, 1, 0.6, 0.6, 0.5])
_TURN_TIME = 1.2
SUBJECT_RADIUS = 0.4
"""The subject's radius in metres: its minimum distance from an obstacle."""


@dataclass(frozen=True)
class Forecast:
    """`(hypotheses, steps, 3)` positions, most probable first, and each hypothesis's probability."""

    hypotheses: Array
    probabilities: Array


def forecast(point: Array, velocity: Array, skip: int, count: int, field: DistanceField) -> Forecast:
    """Predict `count` steps, from `skip` steps after the estimate.

    A hypothesis that meets an obstacle stops there, and its probability is reduced.
    """
    seconds = np.arange(skip + count) * PERIOD
    horizontal = complex(*velocity[:2]) * np.exp(1j * _TURNS[:, None] * np.minimum(seconds / _TURN_TIME, 1))
    horizontal[-1] *= np.exp(-seconds / 0.5)
    moves = np.stack(
        np.broadcast_arrays(horizontal.real, horizontal.imag, velocity[2] * np.exp(-seconds)), axis=-1
    )
    hypotheses = point + (moves.cumsum(axis=1) - moves) * PERIOD
    clearance = field.at(hypotheses)
    free = np.logical_and.accumulate(clearance >= min(SUBJECT_RADIUS, 0.8 * clearance[0, 0]), axis=1).sum(
        axis=1
    )
    hypotheses = hypotheses[
        np.arange(len(hypotheses))[:, None], np.minimum(np.arange(skip, skip + count), free[:, None] - 1)
    ]
    probabilities = _PRIOR * np.minimum(free / (skip + 20), 1) ** 2
    order = np.argsort(-probabilities, kind="stable")
    return Forecast(hypotheses[order], probabilities[order] / probabilities.sum())
