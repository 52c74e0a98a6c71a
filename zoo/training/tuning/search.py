"""The search, by Optuna's tree-structured Parzen estimator, and the check of its best trial."""

import itertools
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from zoo import notices
from zoo.errors import InputError
from zoo.training.tuning.holdout import Objective
from zoo.training.tuning.space import SearchSpace, Values
from zoo.validation import check_integer, check_number

MAX_TRIALS = 10_000
DIGITS = 3
"""The significant digits of a value. It is rounded before its trial, so what is printed is what ran."""


@dataclass(frozen=True)
class Budget:
    """At most `trials`, and none starts after `timeout` seconds."""

    trials: int = 50
    timeout: float | None = None
    seed: int = 0
    clock: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        check_integer("--trials", self.trials, 1, MAX_TRIALS)
        check_integer("--seed", self.seed, 0, 2**32 - 1)
        if self.timeout is not None:
            check_number("--timeout", self.timeout, 0, strict=True)

    def numbers(self) -> Iterator[int]:
        """The trials' numbers, from 1."""
        started = self.clock()
        for number in range(1, self.trials + 1):
            yield number
            if self.timeout is not None and self.clock() - started > self.timeout:
                return


@dataclass(frozen=True)
class Trial:
    """Trial 0 has the initial settings. `score` is None if the tracker refused the `values`."""

    values: Values
    score: float | None


@dataclass(frozen=True)
class TuningResult:
    """`fitted` and `held_out` each hold the scores of the `initial` and of the `tuned` settings."""

    space: SearchSpace
    metric: str
    trials: list[Trial]
    best: Values
    fitted: dict[str, dict[str, float]]
    held_out: dict[str, dict[str, float]]

    @property
    def gain(self) -> float:
        """The change in the metric on the held-out clips."""
        return self.held_out["tuned"][self.metric] - self.held_out["initial"][self.metric]


def tune(
    space: SearchSpace,
    metric: str,
    fitted: Objective,
    held_out: Objective,
    budget: Budget,
    searched: Objective | None = None,
) -> TuningResult:
    """Maximise `metric` of `fitted`, or of its quicker stand-in `searched`. `held_out` chooses nothing."""
    # These come first, so that a fault in any clip shows before the long search.
    before = fitted(space.config), held_out(space.config)
    first = Trial(space.initial, (searched(space.config) if searched else before[0])[metric])
    trials = _search(
        space, lambda values: (searched or fitted)(space.configured(values))[metric], first, budget
    )
    best = max((trial for trial in trials if trial.score is not None), key=lambda trial: trial.score or 0)
    values, after = {}, before
    if best is not first:
        values, config = dict(best.values), space.configured(best.values)
        after = fitted(config), held_out(config)
    parts = ({"initial": old, "tuned": new} for old, new in zip(before, after, strict=True))
    return TuningResult(space, metric, trials, values, *parts)


def _search(
    space: SearchSpace, score: Callable[[Values], float], first: Trial, budget: Budget
) -> list[Trial]:
    study, trials, refusals = _study(space, first, budget.seed), [first], []
    try:
        for number in budget.numbers():
            asked = study.ask(dict(space.distributions))
            values = {key: _rounded(value, space.distributions[key]) for key, value in asked.params.items()}
            try:
                trial = Trial(values, score(values))
                study.tell(asked, trial.score)
            except InputError as error:
                trial = Trial(values, None)
                refusals.append(error)
                study.tell(
                    asked, state=TrialState.PRUNED
                )  # the sampler avoids these, and ignores failed ones
            trials.append(trial)
            found = "refused" if trial.score is None else f"{trial.score:.4f}"
            best = max(one.score for one in trials if one.score is not None)
            print(f"Trial {number} of {budget.trials}: {found}, best {best:.4f}", file=sys.stderr)
    except KeyboardInterrupt:
        notices.warn(f"the search was stopped after {len(trials) - 1} trials; the best of them is checked")
    if refusals and len(refusals) == len(trials) - 1:
        raise InputError(f"every trial was refused, the first because {refusals[0]}")
    if refusals:
        notices.warn(f"{len(refusals)} trials were refused, the first because {refusals[0]}")
    elif len(trials) > 2 and all(a.score == b.score for a, b in itertools.pairwise(trials)):
        notices.warn("every trial has the same score: the searched settings have no effect on these clips")
    return trials


def _study(space: SearchSpace, first: Trial, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)  # in Optuna 4
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    # Optuna refuses initial settings that lie outside the ranges. They still compete in the end.
    with suppress(ValueError):
        study.add_trial(
            optuna.trial.create_trial(
                params=dict(first.values), distributions=dict(space.distributions), value=first.score
            )
        )
    return study


def _rounded(value: Any, distribution: object) -> Any:
    if not isinstance(distribution, FloatDistribution):
        return value
    digits = DIGITS if distribution.step is None else 12
    return min(max(float(f"{value:.{digits}g}"), distribution.low), distribution.high)
