"""A seeded park in which people walk, rendered from any camera pose."""

import cmath
import math

import cv2
import numpy as np
from numpy.random import Generator

from zoo.scenes.figures import FigurePose, Sprite, walker
from zoo.scenes.painting import ground, paste
from zoo.structures.boxes import Array, Image, from_centres

MIDDLE = 0.87
"""The height of a pedestrian's centre, in metres."""
WALKING_SPEEDS, ACCELERATION, TURN_RATE = (1.0, 1.6), 1.5, 2.0
"""A pedestrian's range of speeds in m/s, acceleration in m/s², and rate of a deliberate turn in rad/s."""
_TEXELS_PER_METRE, _HAZE, _SKY = 30, 55.0, np.array([190, 205, 225])
_OTHERS = 3


class Walker:
    """A pedestrian who picks a new speed and curvature every few seconds, and sometimes stops.

    A `place` on the ground is the complex number `x + yj`, in metres.
    """

    def __init__(self, rng: Generator, place: complex) -> None:
        self.figure, self.place, self.heading = walker(rng), place, rng.uniform(-np.pi, np.pi)
        self.speed, self.phase = 0.0, 0.0
        self._rng, self._target_speed, self._curvature, self._seconds_left = rng, 0.0, 0.0, 1.0
        self._goal: tuple[complex, float] | None = None

    @property
    def position(self) -> Array:
        """The `x, y, z` of the body's centre."""
        return np.array([self.place.real, self.place.imag, MIDDLE])

    def head_for(self, place: complex, speed: float) -> None:
        """Turn toward `place` at `speed`, instead of wandering, during the next `walk`."""
        self._goal = place, speed

    def walk(self, seconds: float) -> None:
        """Advance by `seconds`."""
        rng, self._seconds_left = self._rng, self._seconds_left - seconds
        if self._seconds_left <= 0:
            self._target_speed = rng.uniform(*WALKING_SPEEDS) * (rng.random() > 0.15)
            self._seconds_left, self._curvature = rng.uniform(3, 9), rng.normal(0, 0.2)
        speed, turn = self._target_speed, self._curvature * self.speed * seconds
        if self._goal:
            (place, speed), self._goal = self._goal, None
            error = math.remainder(cmath.phase(place - self.place) - self.heading, math.tau)
            turn = _clamp(error, TURN_RATE * seconds)
        self.speed += _clamp(speed - self.speed, ACCELERATION * seconds)
        self.heading += turn
        self.phase += 4.2 * self.speed * seconds
        self.place += cmath.rect(self.speed * seconds, self.heading)

    def project(self, position: Array, rotation: Array, matrix: Array) -> tuple[Sprite, Array] | None:
        """The sprite and its box as a camera sees them, or None if that is far out of view."""
        offset = self.position - position
        u, v, depth = matrix @ rotation.T @ offset
        if depth <= 1 or (np.abs(np.array([u, v]) / depth / matrix[:2, 2] - 1) >= 1.4).any():
            return None
        turned = self.heading - np.arctan2(offset[1], offset[0]) + np.pi / 2
        stride = np.arcsin(np.sin(self.phase) * min(1, self.speed))
        pose = FigurePose(turned, np.arctan2(-offset[2], np.hypot(*offset[:2])), phase=stride)
        sprite = self.figure.sprite(pose, 2 * matrix[0, 0] / depth)
        return sprite, from_centres((u / depth, v / depth), np.divide(sprite.shape[1::-1], 2))


class Park:
    """The `subject`, who is the first of the `people`, starts at the origin."""

    def __init__(self, seed: int) -> None:
        rng, *own = np.random.default_rng(seed).spawn(2 + _OTHERS)
        self._ground, self.subject = ground(rng, 1024, 1024), Walker(own[0], 0j)
        self.people = [self.subject, *(Walker(one, complex(*rng.uniform((3, -12), 12))) for one in own[1:])]

    def advance(self, seconds: float) -> None:
        """Advance every pedestrian by `seconds`."""
        for person in self.people:
            person.walk(seconds)

    def gather(self, centre: complex, radius: float) -> None:
        """Turn back whoever is more than `radius` from `centre`."""
        for person in self.people:
            if abs(person.place - centre) > radius:
                person.head_for(centre, WALKING_SPEEDS[1])

    def draw(
        self, position: Array, rotation: Array, matrix: Array, size: tuple[int, int], blank: bool = False
    ) -> tuple[Image, Array]:
        """The image of a camera that does not roll, and each person's box, which is `NaN` out of view.

        A `blank` image is black, and costs little.
        """
        image = (
            np.zeros((*size[::-1], 3), np.uint8)
            if blank
            else self._draw_ground(position, rotation @ np.linalg.inv(matrix), size)
        )
        boxes = np.full((len(self.people), 4), np.nan)
        for index in np.argsort([-np.linalg.norm(person.position - position) for person in self.people]):
            if seen := self.people[index].project(position, rotation, matrix):
                boxes[index] = seen[1] if blank else paste(image, *seen)
        return image, boxes

    def _draw_ground(self, position: Array, to_rays: Array, size: tuple[int, int]) -> Image:
        """Drawn at half size, which is much faster and loses little of its coarse texture."""
        (x, y, z), full_size, size = position, size, (size[0] // 2, size[1] // 2)
        to_rays = to_rays @ [[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]
        homography = (
            np.diag([_TEXELS_PER_METRE, _TEXELS_PER_METRE, 1]) @ [[-z, 0, x], [0, -z, y], [0, 0, 1]] @ to_rays
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image = cv2.warpPerspective(
            self._ground, homography, size, flags=flags, borderMode=cv2.BORDER_REFLECT
        )
        falls = -to_rays[2] @ np.stack(np.broadcast_arrays(size[0] / 2, np.arange(size[1]), 1))
        transmittance = np.exp(-np.square(z / np.maximum(falls, 1e-3) / _HAZE))[:, None, None]
        kept, over = (
            cv2.repeat(column.astype(np.uint8), 1, size[0])
            for column in (transmittance * np.full(3, 255), _SKY * (1 - transmittance))
        )
        return np.asarray(
            cv2.resize(cv2.add(cv2.multiply(image, kept, scale=1 / 255), over), full_size), np.uint8
        )


def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
