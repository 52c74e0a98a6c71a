"""What a drone senses of the subject and of its own pose. Nothing else on board reads the truth."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from zoo.flight.cameras import Intrinsics, attitude
from zoo.flight.limits import PERIOD
from zoo.flight.obstacles import Obstacles
from zoo.flight.simulation.drone import Drone
from zoo.flight.simulation.link import Ray
from zoo.structures.boxes import Array
from zoo.validation import check_number

_LEAST_NOISE = 0.1
"""In pixels. A filter that is told of none at all has no finite weights."""


@dataclass(frozen=True)
class Noise:
    """Standard deviations for each axis. `conf/simulate.yaml` explains them."""

    pixels: float
    position: float
    degrees: float
    drift: float

    def __post_init__(self) -> None:
        for name, most in (("pixels", 100), ("position", 5), ("degrees", 20), ("drift", 1e6)):
            check_number(f"noise.{name}", getattr(self, name), 0, most)


@dataclass(frozen=True)
class Observation:
    """The subject in an image: a pixel, its standard deviation, and the box that it is the centre of."""

    pixel: Array
    noise: float
    box: Array | None = None


class Sensor(Protocol):
    """One drone's way of finding the subject in its image."""

    def look(self, step: int, drone: Drone) -> Observation | None: ...


@dataclass(frozen=True)
class PixelSensor:
    """The subject's pixel with noise, whenever it is in range, in the image and not hidden."""

    subject: Array
    """`(steps, 3)`"""
    obstacles: Obstacles
    lens: Intrinsics
    sight: float
    noise: float
    rng: Generator

    def look(self, step: int, drone: Drone) -> Observation | None:
        offset, error = self.subject[step] - drone.position, self.rng.normal(0, self.noise, 2)
        (pixel,) = self.lens.project(offset[None] @ attitude(*drone.angles))
        near = np.linalg.norm(offset) <= self.sight
        if near and self.lens.shows(pixel) and self.obstacles.visible(drone.position, self.subject[step]):
            return Observation(pixel + error, max(self.noise, _LEAST_NOISE))
        return None


class Navigation:
    """A drone's idea of its camera's pose, whose error is a first-order Gauss-Markov process."""

    def __init__(self, lens: Intrinsics, noise: Noise, rng: Generator) -> None:
        self._lens, self._rng = lens, rng
        self._spread = np.repeat([noise.position, np.radians(noise.degrees)], 3)
        self._kept = np.exp(-PERIOD / noise.drift) if noise.drift else 0.0
        self._error = rng.normal(0, self._spread)

    def ray(self, drone: Drone, sighting: Observation | None) -> Ray | None:
        """The ray through a sighting. Call it once a step."""
        self._error = self._kept * self._error + np.sqrt(1 - self._kept**2) * self._rng.normal(
            0, self._spread
        )
        if sighting is None:
            return None
        rotation = attitude(*np.append(drone.angles, 0) + self._error[3:])
        direction = rotation @ self._lens.directions(sighting.pixel[None])[0]
        noise = np.hypot(sighting.noise / self._lens.focal, self._spread[3])
        return Ray(drone.position + self._error[:3], direction, noise)
