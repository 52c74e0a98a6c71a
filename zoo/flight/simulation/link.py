"""The radio between the drones and their ground station, and what it carries."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from numpy.random import Generator

from zoo.flight.limits import RATE
from zoo.flight.planning.plan import Plan
from zoo.structures.boxes import Array
from zoo.validation import check_number

T = TypeVar("T")


@dataclass(frozen=True)
class Radio:
    """Each packet, either way, takes `delay` seconds or is lost with the chance `loss`."""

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
    """Toward the subject, by a drone's own idea of its pose. `noise` is the direction's, in radians."""

    origin: Array
    direction: Array
    noise: float


@dataclass(frozen=True)
class Telemetry:
    """From a drone: the number of the plan that it is flying, its pose by that plan, and what it sees."""

    drone: int
    plan: int
    position: Array
    angles: Array
    ray: Ray | None


@dataclass(frozen=True)
class Orders:
    """To a drone: all its plans that may be to come, and the subject's estimate as of `step`."""

    drone: int
    plans: tuple[Plan, ...]
    step: int
    point: Array
    velocity: Array


class Channel(Generic[T]):
    """One direction of a `Radio`."""

    def __init__(self, radio: Radio, rng: Generator) -> None:
        self._radio, self._rng = radio, rng
        self._due: defaultdict[int, list[T]] = defaultdict(list)

    def send(self, step: int, packet: T) -> None:
        if self._rng.random() >= self._radio.loss:
            self._due[step + self._radio.steps].append(packet)

    def receive(self, step: int) -> list[T]:
        return self._due.pop(step, [])
