"""A particle filter that searches for a subject that no drone sees."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from zoo.flight.cameras import Intrinsics, attitude
from zoo.flight.limits import PERIOD
from zoo.flight.planning.forecast import SUBJECT_RADIUS
from zoo.flight.planning.planner import Planner
from zoo.flight.simulation.link import Telemetry
from zoo.structures.boxes import Array

_PARTICLES = 200
_MISS_PROBABILITY = 0.5
"""The probability of a missed detection when the subject is visible."""
_CLUSTER_RADIUS, _DISTANCE_SCALE = 2.5, 8.0
"""In metres: a cluster's radius, and the distance from the last estimate that halves its score."""


class ParticleSearch:
    """Particles diffuse from the last observation, avoid obstacles, and lose weight in empty views."""

    def __init__(self, point: Array, velocity: Array, planner: Planner, intrinsics: Intrinsics) -> None:
        self._planner, self._intrinsics, self._rng, self._estimate = planner, intrinsics, planner.rng, point
        self._points = np.tile(point, (_PARTICLES, 1))
        self._velocities = np.full(_PARTICLES, complex(*velocity[:2]))
        # From nearly straight motion to a random walk.
        self._noise_scales = np.geomspace(0.1, 1.5, _PARTICLES)
        self._max_speed = max(1.2 * float(np.hypot(*velocity[:2])), planner.limits.speed / 2)

    def advance(self, packets: Sequence[Telemetry]) -> tuple[Array, Array]:
        """Advance one step, in which `packets` saw nothing. Returns the likeliest position and velocity."""
        self._propagate()
        planner, weights = self._planner, np.ones(_PARTICLES)
        for packet in packets:
            offsets = self._points - packet.position
            seen = self._intrinsics.in_image(self._intrinsics.project(offsets @ attitude(*packet.angles)))
            seen &= np.linalg.norm(offsets, axis=1) < planner.limits.sight
            seen[seen] = planner.obstacles.visible(packet.position, self._points[seen])
            weights[seen] *= _MISS_PROBABILITY
        # Systematic resampling.
        quantiles = (np.arange(_PARTICLES) + self._rng.random()) / _PARTICLES
        kept = (weights.cumsum() / weights.sum()).searchsorted(quantiles).clip(max=_PARTICLES - 1)
        self._points = self._points[kept]
        self._velocities = self._velocities[kept]
        self._noise_scales = self._noise_scales[kept]

        near = cdist(self._points, self._points) < _CLUSTER_RADIUS
        best = (
            near.sum(axis=1) / (_DISTANCE_SCALE + np.linalg.norm(self._points - self._estimate, axis=1))
        ).argmax()
        cluster, velocity = self._points[near[best]], self._velocities[near[best]].mean()
        # Use a particle, since the cluster's mean may lie in an obstacle.
        self._estimate = cluster[np.linalg.norm(cluster - cluster.mean(axis=0), axis=1).argmin()]
        return self._estimate, np.array([velocity.real, velocity.imag, 0])

    def _propagate(self) -> None:
        field, (turn, acceleration, deflection) = self._planner.field, self._rng.normal(size=(3, _PARTICLES))
        speeds = np.clip(
            np.abs(self._velocities) + 0.2 * self._noise_scales * acceleration, 0.1, self._max_speed
        )
        self._velocities = speeds * np.exp(
            1j * (np.angle(self._velocities) + 0.3 * self._noise_scales * turn / np.maximum(speeds, 1))
        )
        onward = self._points + PERIOD * np.column_stack(
            [self._velocities.real, self._velocities.imag, 0 * speeds]
        )
        blocked = field.at(onward) < np.minimum(SUBJECT_RADIUS, field.at(self._points))
        self._velocities[blocked] *= np.exp(1j * deflection[blocked])
        self._points[~blocked] = onward[~blocked]
