"""Simulated measurements of the subject and the drone's pose. No other onboard code reads the truth."""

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

_MIN_NOISE = 0.1
"""In pixels. With zero measurement noise, the filter's weights would be infinite."""


@dataclass(frozen=True)
class SensorNoise:
    """Standard deviations for each axis. `conf/simulate.yaml` explains them."""

    pixels: float
    position: float
    degrees: float
    drift: float

    def __post_init__(self) -> None:
        for name, maximum in (("pixels", 100), ("position", 5), ("degrees", 20), ("drift", 1e6)):
            check_number(f"noise.{name}", getattr(self, name), 0, maximum)


@dataclass(frozen=True)
class Observation:
    """The subject in an image: a pixel, its standard deviation, and the box that it is the centre of."""

    pixel: Array
    noise: float
    box: Array | None = None


class Sensor(Protocol):
    """Finds the subject in one drone's image."""

    def observe(self, step: int, drone: Drone) -> Observation | None: ...


@dataclass(frozen=True)
class PixelSensor:
    """The subject's pixel with noise, whenever it is in range, in the image and not hidden."""

    subject: Array
    """`(steps, 3)`"""
    obstacles: Obstacles
    intrinsics: Intrinsics
    sight: float
    noise: float
    rng: Generator

    def observe(self, step: int, drone: Drone) -> Observation | None:
        offset, error = self.subject[step] - drone.position, self.rng.normal(0, self.noise, 2)
        (pixel,) = self.intrinsics.project(offset[None] @ attitude(*drone.angles))
        near = np.linalg.norm(offset) <= self.sight
        if (
            near
            and self.intrinsics.in_image(pixel)
            and self.obstacles.visible(drone.position, self.subject[step])
        ):
            return Observation(pixel + error, max(self.noise, _MIN_NOISE))
        return None


class NoisyPose:
    """A drone's estimate of its camera's pose, whose error is a first-order Gauss-Markov process."""

    def __init__(self, intrinsics: Intrinsics, noise: SensorNoise, rng: Generator) -> None:
        self._intrinsics, self._rng = intrinsics, rng
        self._std = np.repeat([noise.position, np.radians(noise.degrees)], 3)
        self._correlation = np.exp(-PERIOD / noise.drift) if noise.drift else 0.0
        self._error = rng.normal(0, self._std)

    def ray(self, drone: Drone, observation: Observation | None) -> Ray | None:
        """The ray through an observation. Call it once per step."""
        self._error = self._correlation * self._error + np.sqrt(1 - self._correlation**2) * self._rng.normal(
            0, self._std
        )
        if observation is None:
            return None
        rotation = attitude(*np.append(drone.angles, 0) + self._error[3:])
        direction = rotation @ self._intrinsics.directions(observation.pixel[None])[0]
        noise = np.hypot(observation.noise / self._intrinsics.focal, self._std[3])
        return Ray(drone.position + self._error[:3], direction, noise)
