"""The radio link between the drones and their ground station, and its packets."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from numpy.random import Generator

from zoo.flight.limits import RATE
from zoo.flight.planning.plan import FlightPlan
from zoo.structures.boxes import Array
from zoo.validation import check_number

T = TypeVar("T")


@dataclass(frozen=True)
class RadioLink:
    """Each packet, in either direction, takes `delay` seconds or is lost with probability `loss`."""

    delay: float
    loss: float

    def __post_init__(self) -> None:
        check_number("link.delay", self.delay, 0, 2)
        check_number("link.loss", self.loss, 0, 1)

    @property
    def steps(self) -> int:
        """The delay in whole periods, rounded up."""
        return math.ceil(self.delay * RATE - 1e-9)


class Ray(NamedTuple):
    """A ray to the subject from a drone's estimated pose. `noise` is its angular deviation in radians."""

    origin: Array
    direction: Array
    noise: float


@dataclass(frozen=True)
class Telemetry:
    """Drone to ground: the number of its current plan, its pose on that plan, and its observation."""

    drone: int
    plan: int
    position: Array
    angles: Array
    ray: Ray | None


@dataclass(frozen=True)
class PlanPacket:
    """Ground to drone: all its pending plans, and the subject's estimated state at `step`."""

    drone: int
    plans: tuple[FlightPlan, ...]
    step: int
    point: Array
    velocity: Array


class Channel(Generic[T]):
    """One direction of a `RadioLink`."""

    def __init__(self, radio: RadioLink, rng: Generator) -> None:
        self._radio, self._rng = radio, rng
        self._due: defaultdict[int, list[T]] = defaultdict(list)

    def send(self, step: int, packet: T) -> None:
        if self._rng.random() >= self._radio.loss:
            self._due[step + self._radio.steps].append(packet)

    def receive(self, step: int) -> list[T]:
        return self._due.pop(step, [])
