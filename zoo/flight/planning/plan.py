"""A drone's planned trajectory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zoo.structures.boxes import Array


@dataclass(frozen=True, eq=False)
class FlightPlan:
    """A uniform quadratic B-spline with a knot every period, which ends in a hover.

    Its first two control points fix the position and velocity at step `start`. A drone switches to it at
    that step, and only if it is then flying plan number `parent`, from which it branches.
    """

    start: int
    controls: Array
    number: int = 0
    parent: int = -1

    @classmethod
    def hover(cls, point: Array) -> Self:
        """Stay at `point`."""
        return cls(0, np.tile(point, (3, 1)))

    def window(self, step: int, count: int) -> Array:
        """`(count, 3)` control points from a step on. Point `i` belongs to step `step + i - 0.5`."""
        return self.controls.take(np.arange(count) + step - self.start, axis=0, mode="clip")

    def at(self, steps: Array) -> Array:
        """`(n, 3)` positions at steps from `start` on, which may be fractional."""
        whole, fraction = np.divmod(steps - self.start, 1)
        a, b, c = (self.controls.take(whole.astype(int) + i, axis=0, mode="clip") for i in range(3))
        return b + (1 - fraction[:, None]) ** 2 / 2 * (a - b) + fraction[:, None] ** 2 / 2 * (c - b)
