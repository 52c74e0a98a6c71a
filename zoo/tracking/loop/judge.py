"""The default loop's score: the log odds that a box is the subject, from all the evidence on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from zoo.structures.boxes import Array
from zoo.validation import check_number


@dataclass(frozen=True)
class Judge:
    """A weight for each kind of evidence."""

    identity: float = 0.52
    """The log odds by looks alone."""
    tracker: float = 0.9
    """The log of the tracker's confidence over its usual one."""
    detected: float = 0.8
    undetected: float = -1.2
    """These two are `Framing.support`'s."""
    distance: float = -1.0
    vagueness: float = -1.0
    resize: float = -0.7
    """These three are `Course.surprise`'s."""
    unbroken: float = 0.3
    """1 if the box continues the last frame's."""
    bias: float = 4.3

    def __post_init__(self) -> None:
        for name, weight in vars(self).items():
            check_number(f"loop.judge.{name}", weight, -100, 100)

    def __call__(self, **evidence: ArrayLike) -> Array:
        """Evidence that is left out counts as 0."""
        return np.asarray(
            self.bias + sum(getattr(self, name) * np.asarray(v) for name, v in evidence.items())
        )
