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
_MIN_SECTOR_WIDTH = np.radians(25)
"""A narrower sector is only a gap between obstacles, too small to hold a drone."""


@dataclass(frozen=True)
class ViewpointProblem:
    """Selects one sample per drone. A drone's variables are the direction from the subject to it."""

    directions: Array
    """`(samples, 3)`"""
    unary_costs: Array
    """`(drones, samples)`: each sample's cost for each drone."""
    pairwise_costs: Array
    """`(samples, samples)`: the cost of selecting both."""
    bound: float = 1.0

    def samples(self, population: Array) -> NDArray[np.int64]:
        """`(..., drones)`: the indices of the samples nearest to the encoded directions."""
        return (population.reshape(*population.shape[:-1], -1, 3) @ self.directions.T).argmax(axis=-1)

    def cost(self, population: Array) -> Array:
        chosen, drones = self.samples(population), np.arange(len(self.unary_costs))
        pairs = self.pairwise_costs[chosen[..., None], chosen[..., None, :]] * (drones[:, None] < drones)
        return self.unary_costs[drones, chosen].sum(axis=-1) + pairs.sum(axis=(-1, -2))

    def greedy(self, order: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each drone in turn takes the best sample that is left."""
        chosen, taken = np.zeros(len(order), int), np.zeros(len(self.directions))
        for drone in order:
            chosen[drone] = (self.unary_costs[drone] + taken).argmin()
            taken += self.pairwise_costs[chosen[drone]]
        return chosen


def pair_costs(points: Array, centre: Array, separation: float, drones: int) -> Array:
    """Penalises pairs of viewpoints with near-parallel rays, and far more those within `separation`."""
    directions = unit(points - centre)
    crowding = np.maximum(1 - cdist(points, points) / separation, 0)
    return (directions @ directions.T) ** 4 / max(1, drones - 1) + 8 * crowding


def select_viewpoints(
    problem: ViewpointProblem, sectors: Array, previous: Array, rng: Generator
) -> NDArray[np.int64]:
    """Each drone's sample: near the centres of sectors if there are enough, or else by PSO.

    `previous` are the `(drones, 3)` directions of the last selection.
    """
    drones = len(problem.unary_costs)
    wide = sectors[sectors[:, 1] >= _MIN_SECTOR_WIDTH]
    if len(wide) >= drones:
        azimuths = np.arctan2(problem.directions[:, 1], problem.directions[:, 0])
        fractions = (azimuths - wide[:, :1]) % (2 * np.pi) / wide[:, 1:]
        # A full circle has no centre. In any other sector, the middle half counts as the centre.
        off_centre = np.maximum(np.abs(fractions - 0.5) - 0.25, 0) * (wide[:, 1:] < 2 * np.pi)
        costs = problem.unary_costs[:, None] + np.where(fractions <= 1, 4 * off_centre, 1e3)
        drone, sector = linear_sum_assignment(costs.min(axis=2))
        chosen = costs[drone, sector].argmin(axis=1)
    else:
        initial = previous + rng.normal(0, 0.4, (_SWARM.population, drones, 3))
        initial[:3] = (
            previous,
            *(problem.directions[problem.greedy(rng.permutation(drones))] for _ in range(2)),
        )
        chosen = problem.samples(_SWARM.minimise(problem, initial.reshape(1, len(initial), -1), rng))[0]
    return chosen[linear_sum_assignment(problem.unary_costs[:, chosen])[1]]  # equations 26 to 28
