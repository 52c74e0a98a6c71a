"""The path optimisers against one another at equal evaluations, and the default against mealpy's PSO in time.

The problems are single drones' cycles from flights through random scenes. Every optimiser gets the same cost
function and the same first population: the planner's own (warm), or a uniformly random one (cold).
"""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from zoo.config import build, compose
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.cost import PathProblem
from zoo.flight.simulation.loop import Simulation
from zoo.flight.simulation.route import Route
from zoo.scenes.places import KINDS, place
from zoo.structures.boxes import Array

PLANNERS = ("pso", "cpo", "cpo_paper")
EVALUATIONS, PLOT = 3200, Path("runs/planners.png")


@dataclass
class RecordedProblem:
    """Wraps a problem, and records the evaluations, CPU time and best cost after each call."""

    problem: PathProblem
    began: float = field(default_factory=time.process_time)
    history: list[tuple[int, float, float]] = field(default_factory=lambda: [(0, 0.0, np.inf)])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.problem, name)

    def cost(self, population: Array) -> Array:
        costs, (count, _, best) = self.problem.cost(population), self.history[-1]
        self.history.append((count + costs.size, time.process_time() - self.began, min(best, costs.min())))
        return costs

    def best_after(self, evaluations: Array) -> Array:
        counts, _, costs = np.transpose(self.history)
        return costs[counts.searchsorted(evaluations, "right") - 1]

    def seconds_to(self, cost: float) -> float:
        return next((seconds for _, seconds, best in self.history if best <= cost), np.inf)


class ProblemCollector:
    """Wraps a flight's optimiser, and keeps one drone's problem from each second."""

    def __init__(self, optimiser: Any) -> None:
        self.optimiser, self.population, self.cycles = optimiser, optimiser.population, 0
        self.problems: list[tuple[PathProblem, Array]] = []

    def minimise(self, problem: PathProblem, first: Array, rng: np.random.Generator) -> Array:
        self.cycles += 1
        if self.cycles % 10 == 0:
            one = [len(self.problems) % len(first)]
            own: dict[str, Any] = {"starts": problem.starts[one], "goals": problem.goals[one]}
            self.problems.append((replace(problem, **own, owners=problem.owners - one[0]), first[one]))
        return self.optimiser.minimise(problem, first, rng)


def _problems() -> list[tuple[PathProblem, Array]]:
    problems = []
    for kind in KINDS:
        scene = place(kind, seed=100, seconds=12)
        route = Route(scene.route[:, 0], scene.route[:, 1:])
        simulation: Any = Simulation(Obstacles(scene.mesh.triangles), route, 3, 0, compose("simulate"))
        simulation.planner.optimiser = collector = ProblemCollector(simulation.planner.optimiser)
        list(simulation)
        problems += collector.problems
    return problems


def _ours(optimiser: Any, problem: PathProblem, first: Array, seed: int) -> RecordedProblem:
    rng = np.random.default_rng(seed)
    optimiser.minimise(recorded := RecordedProblem(problem), first, rng)
    return recorded


def _mealpy(problem: PathProblem, first: Array, seed: int) -> RecordedProblem:
    from mealpy import PSO, FloatVar

    recorded, bounds = RecordedProblem(problem), np.full(first.shape[2], problem.bound)
    task = {"bounds": FloatVar(-bounds, bounds), "minmax": "min", "log_to": None}
    task["obj_func"] = lambda x: float(recorded.cost(x[None, None])[0, 0])
    swarm = PSO.OriginalPSO(epoch=EVALUATIONS // first.shape[1] - 1, pop_size=first.shape[1])
    recorded.began = time.process_time()
    swarm.solve(task, starting_solutions=first[0], seed=seed)
    return recorded


def main() -> None:
    overrides = [[f"planner={name}", f"planner.optimiser.evaluations={EVALUATIONS}"] for name in PLANNERS]
    optimisers = [build(compose("simulate", each).planner.optimiser) for each in overrides]
    warm, rng, budget = (
        _problems(),
        np.random.default_rng(0),
        compose("simulate").planner.optimiser.evaluations,
    )
    cold = [(problem, rng.uniform(-problem.bound, problem.bound, first.shape)) for problem, first in warm]
    figure, counts = Figure((10, 4), layout="constrained"), np.arange(64.0, EVALUATIONS + 1, 32)
    for axes, title, problems in zip(figure.subplots(1, 2), ("Warm", "Cold"), (warm, cold), strict=True):
        runs: dict[str, list[RecordedProblem]] = {name: [] for name in (*PLANNERS, "mealpy")}
        for seed, (problem, first) in enumerate(problems):
            for name, optimiser in zip(PLANNERS, optimisers, strict=True):
                runs[name].append(_ours(optimiser, problem, first, seed))
            runs["mealpy"].append(_mealpy(problem, first, seed))
        print(f"{title} start, {len(problems)} problems\n")
        print(f"| Optimiser | Cost after {budget} | After {EVALUATIONS} | µs each |\n|---|---|---|---|")
        for name, done in runs.items():
            curve = np.mean([run.best_after(counts) for run in done], axis=0)
            speed = np.median([1e6 * run.history[-1][1] / run.history[-1][0] for run in done])
            print(f"| {name} | {np.interp(budget, counts, curve):.3f} | {curve[-1]:.3f} | {speed:.0f} |")
            axes.semilogx(counts, curve, label=name)
        axes.set(xlabel="Evaluations", ylabel="Mean best cost", title=f"{title} start")
        axes.legend()
        # mealpy's clock stops when it first has its final cost, not when it ends.
        pairs = [
            (ours, theirs, theirs.history[-1][2])
            for ours, theirs in zip(runs["pso"], runs["mealpy"], strict=True)
        ]
        ratios = np.array([theirs.seconds_to(cost) / ours.seconds_to(cost) for ours, theirs, cost in pairs])
        print(
            f"\npso reaches mealpy's final cost {np.median(ratios):.1f} times sooner at the median; "
            f"10 times or more on {(ratios >= 10).sum()} problems, and not at all on {(ratios == 0).sum()}.\n"
        )
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=90)
    print(f"See {PLOT}")


if __name__ == "__main__":
    main()
