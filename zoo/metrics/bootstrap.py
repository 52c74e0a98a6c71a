"""The percentile bootstrap over sequences (Efron, 1979)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zoo.structures.boxes import Array

RESAMPLES = 2000
LEVEL = 0.95


def resampling_weights(sequences: int) -> Array:
    """`(1 + RESAMPLES, sequences)`: how often each sequence is drawn. The first row is the set itself.

    They are the same at every call, so the resamples of two trackers are paired.
    """
    drawn = np.random.default_rng(0).multinomial(sequences, np.full(sequences, 1 / sequences), RESAMPLES)
    return np.vstack([np.ones(sequences), drawn])


@dataclass(frozen=True)
class Statistic:
    """A score, and its confidence interval if it has one."""

    value: float
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, values: Array) -> Self:
        """From the score under each row of `resampling_weights`, which is NaN where it is undefined."""
        low, high = np.nanquantile(values[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        return cls(float(values[0]), (low, high))
