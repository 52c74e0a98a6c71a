"""Learning rate schedules: the `scheduler` nodes. Each starts with a linear warm-up.

A run ends after `total_steps` or when its `clock` reaches 1, so a schedule follows whichever is further on.
`warmup` is a fraction of the run, and `final` the last rate as a fraction of the peak. A schedule keeps no
state but the step, so a resumed run with more steps or time stretches it.
"""

import math
from collections.abc import Callable, Sequence

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from zoo.errors import InputError
from zoo.validation import check_number

Clock = Callable[[], float]
"""Gives the fraction of a time limit that has passed."""


def cosine(
    optimizer: Optimizer,
    total_steps: float,
    warmup: float = 0.03,
    final: float = 0.01,
    clock: Clock | None = None,
) -> LambdaLR:
    """Half a cosine wave from the peak to `final`."""
    final = check_number("scheduler.final", final, 0, 1)
    return _with_warmup(
        optimizer,
        total_steps,
        clock,
        warmup,
        lambda done: final + (1 - final) * (1 + math.cos(math.pi * done)) / 2,
    )


def linear(
    optimizer: Optimizer,
    total_steps: float,
    warmup: float = 0.03,
    final: float = 0.01,
    clock: Clock | None = None,
) -> LambdaLR:
    """A straight line from the peak to `final`."""
    final = check_number("scheduler.final", final, 0, 1)
    return _with_warmup(optimizer, total_steps, clock, warmup, lambda done: 1 - (1 - final) * done)


def constant(
    optimizer: Optimizer, total_steps: float, warmup: float = 0.03, clock: Clock | None = None
) -> LambdaLR:
    """The peak rate throughout."""
    return _with_warmup(optimizer, total_steps, clock, warmup, lambda done: 1.0)


def step(
    optimizer: Optimizer,
    total_steps: float,
    warmup: float = 0.03,
    milestones: Sequence[float] = (0.8,),
    gamma: float = 0.1,
    clock: Clock | None = None,
) -> LambdaLR:
    """The rate is multiplied by `gamma` at each of `milestones`, which are fractions of the run."""
    if not isinstance(milestones, list | tuple):
        raise InputError(f"scheduler.milestones must be a list such as [0.6,0.9], not {milestones!r}")
    points = [check_number("each of scheduler.milestones", point, 0, 1) for point in milestones]
    gamma = check_number("scheduler.gamma", gamma, 0, 1)
    return _with_warmup(
        optimizer, total_steps, clock, warmup, lambda done: gamma ** sum(done >= p for p in points)
    )


def _with_warmup(
    optimizer: Optimizer,
    total_steps: float,
    clock: Clock | None,
    warmup: float,
    decay: Callable[[float], float],
) -> LambdaLR:
    warmup = check_number("scheduler.warmup", warmup, 0, 1)
    if warmup and math.isinf(total_steps) and clock is None:
        raise InputError("a run without a limit has no warm-up; set trainer.max_time, or scheduler.warmup=0")

    def factor(step: int) -> float:
        time = clock() if clock else 0.0
        ramp = max((step + 1) / (warmup * total_steps + 1), time / warmup) if warmup else 1
        return min(1, ramp) * decay(min(1, max(step / total_steps, time)))

    return LambdaLR(optimizer, factor)
