"""A seeded park in which a person walks among others, rendered from any camera pose."""

import cv2
import numpy as np
from numpy.random import Generator

from zoo.scenes.figures import FigurePose, walker
from zoo.scenes.painting import ground, paste
from zoo.structures.boxes import Array, Image, from_centres

MIDDLE = 0.87
"""The height of a pedestrian's centre, in metres."""
_TEXELS_PER_METRE, _HAZE, _SKY = 30, 55.0, np.array([190, 205, 225])
_OTHERS, _MAX_DISTANCE = 3, 22.0


class Walker:
    """A pedestrian who picks a new speed and curvature every few seconds, and sometimes stops."""

    def __init__(self, rng: Generator, position: Array) -> None:
        self.figure, self.position, self.heading = walker(rng), position, rng.uniform(-np.pi, np.pi)
        self.speed, self.phase = 0.0, 0.0
        self._rng, self._target_speed, self._curvature, self._seconds_left = rng, 0.0, 0.0, 1.0

    def walk(self, seconds: float) -> None:
        """Advance by `seconds`."""
        rng, self._seconds_left = self._rng, self._seconds_left - seconds
        if self._seconds_left <= 0:
            self._target_speed, self._seconds_left = (
                rng.uniform(1.0, 1.6) * (rng.random() > 0.15),
                rng.uniform(3, 9),
            )
            self._curvature = rng.normal(0, 0.2)
        self.speed += np.clip(self._target_speed - self.speed, -1.5 * seconds, 1.5 * seconds)
        self.heading += self._curvature * self.speed * seconds
        self.phase += 4.2 * self.speed * seconds
        self.position = self.position + self.speed * seconds * np.array(
            [np.cos(self.heading), np.sin(self.heading), 0]
        )


class Park:
    """The `subject` starts at the origin. The others stay within sight of it."""

    def __init__(self, seed: int) -> None:
        rng, *own = np.random.default_rng(seed).spawn(2 + _OTHERS)
        self._ground, self.subject = ground(rng, 1024, 1024), Walker(own[0], np.array([0, 0, MIDDLE]))
        self._others = [Walker(one, np.array([*rng.uniform((3, -12), 12), MIDDLE])) for one in own[1:]]

    def advance(self, seconds: float) -> None:
        """Advance every pedestrian by `seconds`."""
        for person in (self.subject, *self._others):
            person.walk(seconds)
            x, y, _ = self.subject.position - person.position
            if np.hypot(x, y) > _MAX_DISTANCE:
                person.heading = np.arctan2(y, x)

    def draw(
        self, position: Array, rotation: Array, matrix: Array, size: tuple[int, int]
    ) -> tuple[Image, Array]:
        """The image of a camera that does not roll, and the subject's box, which is `NaN` out of view."""
        (x, y, z), to_rays = position, rotation @ np.linalg.inv(matrix)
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
        frame = np.asarray(cv2.add(cv2.multiply(image, kept, scale=1 / 255), over), np.uint8)
        box = np.full(4, np.nan)
        for person in sorted(
            (self.subject, *self._others), key=lambda p: -np.linalg.norm(p.position - position)
        ):
            offset = person.position - position
            u, v, depth = matrix @ rotation.T @ offset
            if depth > 1 and (np.abs(np.array([u, v]) / depth / size - 0.5) < 0.7).all():
                turned = person.heading - np.arctan2(offset[1], offset[0]) + np.pi / 2
                stride = np.arcsin(np.sin(person.phase) * min(1, person.speed))
                pose = FigurePose(turned, np.arctan2(-offset[2], np.hypot(*offset[:2])), phase=stride)
                sprite = person.figure.sprite(pose, 2 * matrix[0, 0] / depth)
                drawn = paste(
                    frame, sprite, from_centres((u / depth, v / depth), np.divide(sprite.shape[1::-1], 2))
                )
                box = drawn if person is self.subject else box
        return frame, box
