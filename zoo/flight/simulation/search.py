"""Where to look for a subject that no drone sees."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from zoo.flight.cameras import Intrinsics, attitude
from zoo.flight.limits import PERIOD
from zoo.flight.planning.forecast import BODY
from zoo.flight.planning.planner import Planner
from zoo.flight.simulation.link import Telemetry
from zoo.structures.boxes import Array

_PARTICLES = 200
_MISSED = 0.5
"""The chance that a subject in plain view is not reported."""
_CROWD, _PATIENCE = 2.5, 8.0
"""In metres: the size of a cluster, and how far off another must be to count for less than the last."""


class ParticleSearch:
    """Particles walk on from the last sighting, round obstacles, and die where a camera finds nothing."""

    def __init__(self, point: Array, velocity: Array, planner: Planner, lens: Intrinsics) -> None:
        self._planner, self._lens, self._rng, self._guess = planner, lens, planner.rng, point
        self._points = np.tile(point, (_PARTICLES, 1))
        self._moves = np.full(_PARTICLES, complex(*velocity[:2]))
        self._whims = np.geomspace(0.1, 1.5, _PARTICLES)  # some keep their course, and some roam
        self._fastest = max(1.2 * float(np.hypot(*velocity[:2])), planner.limits.speed / 2)

    def advance(self, packets: Sequence[Telemetry]) -> tuple[Array, Array]:
        """The likeliest position and velocity after one more step, in which `packets` saw nothing."""
        self._walk()
        planner, weights = self._planner, np.ones(_PARTICLES)
        for packet in packets:
            offsets = self._points - packet.position
            seen = self._lens.shows(self._lens.project(offsets @ attitude(*packet.angles)))
            seen &= np.linalg.norm(offsets, axis=1) < planner.limits.sight
            seen[seen] = planner.obstacles.visible(packet.position, self._points[seen])
            weights[seen] *= _MISSED
        marks = (np.arange(_PARTICLES) + self._rng.random()) / _PARTICLES
        kept = (weights.cumsum() / weights.sum()).searchsorted(marks).clip(max=_PARTICLES - 1)
        self._points, self._moves, self._whims = self._points[kept], self._moves[kept], self._whims[kept]

        near = cdist(self._points, self._points) < _CROWD
        lead = (near.sum(axis=1) / (_PATIENCE + np.linalg.norm(self._points - self._guess, axis=1))).argmax()
        crowd, move = self._points[near[lead]], self._moves[near[lead]].mean()
        # A member, since the crowd's mean may lie in an obstacle.
        self._guess = crowd[np.linalg.norm(crowd - crowd.mean(axis=0), axis=1).argmin()]
        return self._guess, np.array([move.real, move.imag, 0])

    def _walk(self) -> None:
        field, (turn, push, swerve) = self._planner.field, self._rng.normal(size=(3, _PARTICLES))
        speeds = np.clip(np.abs(self._moves) + 0.2 * self._whims * push, 0.1, self._fastest)
        self._moves = speeds * np.exp(
            1j * (np.angle(self._moves) + 0.3 * self._whims * turn / np.maximum(speeds, 1))
        )
        onward = self._points + PERIOD * np.column_stack([self._moves.real, self._moves.imag, 0 * speeds])
        blocked = field.at(onward) < np.minimum(BODY, field.at(self._points))
        self._moves[blocked] *= np.exp(1j * swerve[blocked])
        self._points[~blocked] = onward[~blocked]
