"""Population-based optimisers. Each solves a batch of problems, with one cost call per population.

Populations are `(batch, size, variables)`, and costs `(batch, size)` and not negative.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from zoo.structures.boxes import Array
from zoo.validation import check_integer, check_number


class Problem(Protocol):
    """Something to minimise, with each variable from `-bound` to `bound`."""

    @property
    def bound(self) -> float: ...

    def cost(self, population: Array) -> Array: ...


class RepulsionProblem(Problem, Protocol):
    """A problem that also gives a direction away from obstacles."""

    def repulsion(self, population: Array) -> Array:
        """The change to each individual that takes it away from obstacles."""


@dataclass(frozen=True)
class Optimiser:
    """The base class. `evaluations` is each problem's budget, including the initial population."""

    population: int
    evaluations: int

    def __post_init__(self) -> None:
        population = check_integer("planner.optimiser.population", self.population, 8, 1000)
        evaluations = check_integer("planner.optimiser.evaluations", self.evaluations, population, 10**6)
        object.__setattr__(self, "population", population)
        object.__setattr__(self, "evaluations", evaluations)
        for name, value in vars(self).items():
            check_number(f"planner.optimiser.{name}", value, 0, 10**6)

    def minimise(self, problem: RepulsionProblem, initial: Array, rng: Generator) -> Array:
        """The best `(batch, variables)` found, starting from the population `initial`."""
        raise NotImplementedError


def _pick(population: Array, chosen: NDArray[np.int64]) -> Array:
    return population[np.arange(len(population))[:, None], chosen]


def _best(population: Array, costs: Array) -> Array:
    return _pick(population, costs.argmin(axis=1)[:, None])


def _keep_better(population: Array, costs: Array, trials: Array, trial_costs: Array) -> None:
    better = trial_costs < costs
    population[better], costs[better] = trials[better], trial_costs[better]


@dataclass(frozen=True)
class ParticleSwarm(Optimiser):
    """Global-best PSO with an inertia weight.

    `pull` is the cognitive and social acceleration coefficient. A plain swarm converges prematurely, so the
    fraction `scouts` is resampled in each iteration, around the global best and at every scale; 0 is
    plain PSO.
    """

    inertia: float
    pull: float
    scouts: float = 0.0

    def minimise(self, problem: Problem, initial: Array, rng: Generator) -> Array:
        positions, velocities = initial, np.zeros_like(initial)
        personal_bests, costs = initial.copy(), problem.cost(initial)
        count = round(min(self.scouts, 1) * self.population)
        scales = np.geomspace(0.005, 0.5, count)[:, None] * problem.bound
        for _ in range(self.evaluations // self.population - 1):
            cognitive, social = self.pull * rng.random((2, *positions.shape))
            best = _best(personal_bests, costs)
            velocities = (
                self.inertia * velocities
                + cognitive * (personal_bests - positions)
                + social * (best - positions)
            )
            positions = positions + velocities
            if count:
                scouts, (one, other) = positions[:, -count:], rng.integers(self.population, size=(2, count))
                jumps = scales * rng.standard_normal(scouts.shape) * (rng.random(scouts.shape) < 0.4)
                scouts[:] = best + jumps + 0.4 * (personal_bests[:, one] - personal_bests[:, other])
            positions = positions.clip(-problem.bound, problem.bound)
            _keep_better(personal_bests, costs, positions, problem.cost(positions))
        return _best(personal_bests, costs)[:, 0]


@dataclass(frozen=True)
class PaperPorcupineOptimiser(Optimiser):
    """The paper's Algorithm 2: move toward a random individual, or toward the best and off obstacles."""

    explore: float
    alpha: float
    beta: float
    gamma: float

    def minimise(self, problem: RepulsionProblem, initial: Array, rng: Generator) -> Array:
        population, costs = initial, problem.cost(initial)
        for _ in range(self.evaluations // self.population - 1):
            exploration = self.alpha * (
                _pick(population, rng.integers(self.population, size=costs.shape)) - population
            )
            toward_best = _best(population, costs) - population
            exploitation = self.beta * toward_best + self.gamma * problem.repulsion(population)
            moves = np.where(rng.random((*costs.shape, 1)) < self.explore, exploration, exploitation)
            trials = np.clip(population + moves, -problem.bound, problem.bound)
            population, costs = np.hstack([population, trials]), np.hstack([costs, problem.cost(trials)])
            fittest = costs.argsort(axis=1)[:, : self.population]
            population, costs = _pick(population, fittest), _pick(costs, fittest)
        return _best(population, costs)[:, 0]


@dataclass(frozen=True)
class CrestedPorcupineOptimiser(Optimiser):
    """The Crested Porcupine Optimizer of Abdel-Basset, Mohamed and Abouhawwash (2024).

    Its population shrinks to the fraction `fewest` and is restored, `cycles` times. Of the two exploitation
    moves, odour has the probability `odour`; `convergence` is the physical attack's convergence factor.
    """

    fewest: float
    cycles: int
    odour: float
    convergence: float

    def minimise(self, problem: Problem, initial: Array, rng: Generator) -> Array:
        population, costs, spent = initial.copy(), problem.cost(initial), self.population
        while True:
            progress = spent / self.evaluations
            size = max(2, round(self.population * (1 - (1 - self.fewest) * (progress * self.cycles % 1))))
            if (spent := spent + size) > self.evaluations:
                return _best(population, costs)[:, 0]
            order = costs.argsort(axis=1)
            population, costs = _pick(population, order), _pick(costs, order)
            # The sight and attack moves scale the best individual's coordinates, which biases the search
            # toward the origin. With the origin on that individual, they search around it and its terms drop.
            best, active = population[:, :1], population[:, :size]
            trials = best + self._defend(active - best, costs[:, :size], progress, rng)
            trials = np.clip(trials, -problem.bound, problem.bound)
            _keep_better(active, costs[:, :size], trials, problem.cost(trials))

    def _defend(self, population: Array, costs: Array, progress: float, rng: Generator) -> Array:
        kind, choice, fraction, t1, t2, t3, t4 = rng.random((7, *costs.shape, 1))
        coins, signs, forces = rng.random((3, *population.shape))
        a, b, c = (
            _pick(population, chosen) for chosen in rng.integers(costs.shape[1], size=(3, *costs.shape))
        )
        changed, predator = coins > fraction, (population + a) / 2
        diffusion = np.exp(costs / (costs.sum(axis=1, keepdims=True) + 1e-12))[..., None]
        step = np.copysign(t1, signs - 0.5) * 2 * t2 * (1 - progress) ** progress * diffusion

        sight = population + rng.standard_normal(kind.shape) * np.abs(predator)
        sound = np.where(changed, predator + t3 * (b - c), population)
        odour = np.where(changed, a + diffusion * (b - c) - step, population)
        attack = -(self.convergence * (1 - t4) + t4) * population - step * forces * (a - population)
        exploring = np.where(choice < 0.5, sight, sound)
        return np.where(kind < 0.5, exploring, np.where(choice < self.odour, odour, attack))
