"""The subject's ground-truth route."""

from dataclasses import dataclass

from zoo.flight.cameras import interpolate
from zoo.structures.boxes import Array


@dataclass(frozen=True)
class Route:
    """The subject's true `(n, 3)` positions at increasing times."""

    times: Array
    points: Array

    def at(self, seconds: Array) -> Array:
        """The interpolated positions at `seconds` from the start."""
        return interpolate(self.times - self.times[0], self.points, seconds)
