"""The kinematic and safety limits of a flight, and the planning rate."""

from dataclasses import dataclass, fields

from zoo.validation import check_number

RATE = 10
PERIOD = 1 / RATE
LIMIT_FRACTION = 0.99
"""The fraction of each rate limit that plans use, which leaves a margin for rounding in the log."""
MAX_BRAKING = 10.0


@dataclass(frozen=True)
class Limits:
    """Metres and seconds. `conf/simulate.yaml` explains each, and holds the defaults."""

    speed: float
    acceleration: float
    turn_degrees: float
    min_altitude: float
    max_altitude: float
    clearance: float
    separation: float
    standoff: float
    closest: float
    sight: float

    def __post_init__(self) -> None:
        for field in fields(self):
            check_number(f"limits.{field.name}", getattr(self, field.name), 0.1, 1000)
        check_number("limits.max_altitude", self.max_altitude, self.min_altitude + 1, 1000)
        check_number("limits.clearance", self.clearance, 0.1, 5)
        check_number("limits.standoff", self.standoff, self.closest, 1000)
        check_number("limits.sight", self.sight, self.standoff + 2, 1000)
        check_number("limits.acceleration", self.acceleration, self.speed / MAX_BRAKING, 1000)
