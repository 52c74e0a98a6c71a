"""Algorithm 1's choice of viewpoints among the samples, and their assignment to drones."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from zoo.flight.cameras import unit
from zoo.flight.planning.optimisers import ParticleSwarm
from zoo.structures.boxes import Array

_SWARM = ParticleSwarm(population=16, evaluations=128, inertia=0.5, pull=1.5)
_NARROWEST = np.radians(25)
"""A narrower sector is a glimpse between obstacles, not a place for a drone."""


@dataclass(frozen=True)
class Choice:
    """One sample for each drone. As a `Problem`, a drone's variables point from the subject at its sample."""

    directions: Array
    """`(samples, 3)`"""
    alone: Array
    """`(drones, samples)`: what each sample costs each drone."""
    together: Array
    """`(samples, samples)`: what two cost as a pair."""
    bound: float = 1.0

    def samples(self, population: Array) -> NDArray[np.int64]:
        """`(..., drones)`: the samples that are pointed at."""
        return (population.reshape(*population.shape[:-1], -1, 3) @ self.directions.T).argmax(axis=-1)

    def cost(self, population: Array) -> Array:
        chosen, drones = self.samples(population), np.arange(len(self.alone))
        pairs = self.together[chosen[..., None], chosen[..., None, :]] * (drones[:, None] < drones)
        return self.alone[drones, chosen].sum(axis=-1) + pairs.sum(axis=(-1, -2))

    def greedy(self, order: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each drone in turn takes the best sample that is left."""
        chosen, taken = np.zeros(len(order), int), np.zeros(len(self.directions))
        for drone in order:
            chosen[drone] = (self.alone[drone] + taken).argmin()
            taken += self.together[chosen[drone]]
        return chosen


def pair_costs(points: Array, centre: Array, apart: float, drones: int) -> Array:
    """Two viewpoints cost more as their rays near parallel, and much more when closer than `apart`."""
    directions = unit(points - centre)
    crowding = np.maximum(1 - cdist(points, points) / apart, 0)
    return (directions @ directions.T) ** 4 / max(1, drones - 1) + 8 * crowding


def choose(choice: Choice, sectors: Array, held: Array, rng: Generator) -> NDArray[np.int64]:
    """Each drone's sample: near the centres of sectors if there are enough, or else by PSO.

    `held` are the `(drones, 3)` directions of the last choice.
    """
    drones = len(choice.alone)
    wide = sectors[sectors[:, 1] >= _NARROWEST]
    if len(wide) >= drones:
        azimuths = np.arctan2(choice.directions[:, 1], choice.directions[:, 0])
        shares = (azimuths - wide[:, :1]) % (2 * np.pi) / wide[:, 1:]
        # The open sky has no centre, and elsewhere the middle half of a sector counts as one.
        off_centre = np.maximum(np.abs(shares - 0.5) - 0.25, 0) * (wide[:, 1:] < 2 * np.pi)
        costs = choice.alone[:, None] + np.where(shares <= 1, 4 * off_centre, 1e3)
        drone, sector = linear_sum_assignment(costs.min(axis=2))
        chosen = costs[drone, sector].argmin(axis=1)
    else:
        first = held + rng.normal(0, 0.4, (_SWARM.population, drones, 3))
        first[:3] = held, *(choice.directions[choice.greedy(rng.permutation(drones))] for _ in range(2))
        chosen = choice.samples(_SWARM.minimise(choice, first.reshape(1, len(first), -1), rng))[0]
    return chosen[linear_sum_assignment(choice.alone[:, chosen])[1]]  # equations 26 to 28
