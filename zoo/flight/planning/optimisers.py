"""Population searches. Each runs a batch of problems at once, and prices a whole population in one call.

Populations are `(batch, size, variables)`, and costs `(batch, size)` and not negative.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.errors import InputError
from zoo.structures.boxes import Array
from zoo.validation import check_number


class Problem(Protocol):
    """Something to minimise, with each variable from `-bound` to `bound`."""

    @property
    def bound(self) -> float: ...

    def cost(self, population: Array) -> Array: ...


class ThreatenedProblem(Problem, Protocol):
    """A problem that also knows which way leads from danger."""

    def threat(self, population: Array) -> Array:
        """The change to each individual that takes it away from obstacles."""


@dataclass(frozen=True)
class Optimiser:
    """`evaluations` is the most that one problem of a batch is given, the first population's included."""

    population: int
    evaluations: int

    def __post_init__(self) -> None:
        check_number("the optimiser's population", self.population, 8, 1000)
        check_number("the optimiser's evaluations", self.evaluations, self.population, 10**6)
        for name, value in vars(self).items():
            check_number(f"the optimiser's {name}", value, 0, 10**6)
        if not isinstance(self.population + self.evaluations, int):
            raise InputError("the optimiser's population and evaluations must be whole numbers")

    def minimise(self, problem: ThreatenedProblem, first: Array, rng: Generator) -> Array:
        """The best `(batch, variables)` found, starting from the population `first`."""
        raise NotImplementedError


def _pick(population: Array, chosen: NDArray[np.int64]) -> Array:
    return population[np.arange(len(population))[:, None], chosen]


def _best(population: Array, costs: Array) -> Array:
    return _pick(population, costs.argmin(axis=1)[:, None])


def _keep_better(population: Array, costs: Array, trials: Array, prices: Array) -> None:
    better = prices < costs
    population[better], costs[better] = trials[better], prices[better]


@dataclass(frozen=True)
class ParticleSwarm(Optimiser):
    """Global-best PSO with an inertia weight.

    A plain swarm soon collapses onto one point. So the share `scouts` of it is thrown anew in each round,
    around the best place and at every scale; 0 is the plain swarm.
    """

    inertia: float
    pull: float
    scouts: float = 0.0

    def minimise(self, problem: Problem, first: Array, rng: Generator) -> Array:
        places, moves = first, np.zeros_like(first)
        records, costs = first.copy(), problem.cost(first)
        count = round(min(self.scouts, 1) * self.population)
        scales = np.geomspace(0.005, 0.5, count)[:, None] * problem.bound
        for _ in range(self.evaluations // self.population - 1):
            own, social = self.pull * rng.random((2, *places.shape))
            best = _best(records, costs)
            moves = self.inertia * moves + own * (records - places) + social * (best - places)
            places = places + moves
            if count:
                scouts, (one, other) = places[:, -count:], rng.integers(self.population, size=(2, count))
                jumps = scales * rng.standard_normal(scouts.shape) * (rng.random(scouts.shape) < 0.4)
                scouts[:] = best + jumps + 0.4 * (records[:, one] - records[:, other])
            places = places.clip(-problem.bound, problem.bound)
            _keep_better(records, costs, places, problem.cost(places))
        return _best(records, costs)[:, 0]


@dataclass(frozen=True)
class PaperPorcupines(Optimiser):
    """The paper's Algorithm 2: move toward a random individual, or toward the leader and from threats."""

    explore: float
    alpha: float
    beta: float
    gamma: float

    def minimise(self, problem: ThreatenedProblem, first: Array, rng: Generator) -> Array:
        herd, costs = first, problem.cost(first)
        for _ in range(self.evaluations // self.population - 1):
            wander = self.alpha * (_pick(herd, rng.integers(self.population, size=costs.shape)) - herd)
            follow = self.beta * (_best(herd, costs) - herd) + self.gamma * problem.threat(herd)
            moves = np.where(rng.random((*costs.shape, 1)) < self.explore, wander, follow)
            trials = np.clip(herd + moves, -problem.bound, problem.bound)
            herd, costs = np.hstack([herd, trials]), np.hstack([costs, problem.cost(trials)])
            fittest = costs.argsort(axis=1)[:, : self.population]
            herd, costs = _pick(herd, fittest), _pick(costs, fittest)
        return _best(herd, costs)[:, 0]


@dataclass(frozen=True)
class CrestedPorcupines(Optimiser):
    """The Crested Porcupine Optimizer of Abdel-Basset, Mohamed and Abouhawwash (2024).

    Its population shrinks to `fewest` of its size and is restored, `cycles` times. `odour` is the share of
    odour among the two exploiting moves, and `convergence` the least pull of an attack.
    """

    fewest: float
    cycles: int
    odour: float
    convergence: float

    def minimise(self, problem: Problem, first: Array, rng: Generator) -> Array:
        herd, costs, spent = first.copy(), problem.cost(first), self.population
        while True:
            done = spent / self.evaluations
            size = max(2, round(self.population * (1 - (1 - self.fewest) * (done * self.cycles % 1))))
            if (spent := spent + size) > self.evaluations:
                return _best(herd, costs)[:, 0]
            order = costs.argsort(axis=1)
            herd, costs = _pick(herd, order), _pick(costs, order)
            # Sight and attack scale the leader's own coordinates, which draws a search to the origin.
            # With the origin on the leader, they search around it, and its terms drop out.
            leader, active = herd[:, :1], herd[:, :size]
            trials = leader + self._defend(active - leader, costs[:, :size], done, rng)
            trials = np.clip(trials, -problem.bound, problem.bound)
            _keep_better(active, costs[:, :size], trials, problem.cost(trials))

    def _defend(self, herd: Array, costs: Array, done: float, rng: Generator) -> Array:
        kind, choice, share, t1, t2, t3, t4 = rng.random((7, *costs.shape, 1))
        coins, signs, forces = rng.random((3, *herd.shape))
        a, b, c = (_pick(herd, chosen) for chosen in rng.integers(costs.shape[1], size=(3, *costs.shape)))
        changed, predator = coins > share, (herd + a) / 2
        diffusion = np.exp(costs / (costs.sum(axis=1, keepdims=True) + 1e-12))[..., None]
        step = np.copysign(t1, signs - 0.5) * 2 * t2 * (1 - done) ** done * diffusion

        sight = herd + rng.standard_normal(kind.shape) * np.abs(predator)
        sound = np.where(changed, predator + t3 * (b - c), herd)
        odour = np.where(changed, a + diffusion * (b - c) - step, herd)
        attack = -(self.convergence * (1 - t4) + t4) * herd - step * forces * (a - herd)
        exploring = np.where(choice < 0.5, sight, sound)
        return np.where(kind < 0.5, exploring, np.where(choice < self.odour, odour, attack))
