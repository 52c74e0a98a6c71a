"""Learning rate schedules: the `scheduler` nodes. Each starts with a linear warm-up.

`warmup` is a fraction of `total_steps`, and `final` the last rate as a fraction of the peak. A schedule keeps
no state but the step, so a resumed run with more steps stretches it.
"""

import math
from collections.abc import Callable, Sequence

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from zoo.errors import InputError
from zoo.validation import check_number


def cosine(optimizer: Optimizer, total_steps: float, warmup: float = 0.03, final: float = 0.01) -> LambdaLR:
    """Half a cosine wave from the peak to `final`."""
    final = check_number("scheduler.final", final, 0, 1)
    return _with_warmup(
        optimizer, total_steps, warmup, lambda done: final + (1 - final) * (1 + math.cos(math.pi * done)) / 2
    )


def linear(optimizer: Optimizer, total_steps: float, warmup: float = 0.03, final: float = 0.01) -> LambdaLR:
    """A straight line from the peak to `final`."""
    final = check_number("scheduler.final", final, 0, 1)
    return _with_warmup(optimizer, total_steps, warmup, lambda done: 1 - (1 - final) * done)


def constant(optimizer: Optimizer, total_steps: float, warmup: float = 0.03) -> LambdaLR:
    """The peak rate throughout."""
    return _with_warmup(optimizer, total_steps, warmup, lambda done: 1.0)


def step(
    optimizer: Optimizer,
    total_steps: float,
    warmup: float = 0.03,
    milestones: Sequence[float] = (0.8,),
    gamma: float = 0.1,
) -> LambdaLR:
    """The rate is multiplied by `gamma` at each of `milestones`, which are fractions of `total_steps`."""
    if not isinstance(milestones, list | tuple):
        raise InputError(f"scheduler.milestones must be a list such as [0.6,0.9], not {milestones!r}")
    points = [check_number("each of scheduler.milestones", point, 0, 1) for point in milestones]
    gamma = check_number("scheduler.gamma", gamma, 0, 1)
    return _with_warmup(optimizer, total_steps, warmup, lambda done: gamma ** sum(done >= p for p in points))


def _with_warmup(
    optimizer: Optimizer, total_steps: float, warmup: float, decay: Callable[[float], float]
) -> LambdaLR:
    ramp = check_number("scheduler.warmup", warmup, 0, 1) * total_steps + 1
    return LambdaLR(optimizer, lambda n: min(1, (n + 1) / ramp) * decay(min(1, n / total_steps)))
