"""The subject's course through the picture: where it is expected, and how surprising another place is."""

import numpy as np

from zoo.boxes import Array, Image, centres, from_centres, units
from zoo.tracking.camera import CameraMotion
from zoo.tracking.loop.motion import Motion
from zoo.tracking.single.steering import inside, picture_size

STEP_SPREAD, WANDER = 0.3, 1.5
"""In units of the subject's `√(w·h)`: the error of a prediction, and its growth in a second of doubt."""
LONGEST_COAST = 3.0
"""Seconds of doubt after which the last velocity says nothing more."""
SIZE_RATE = 0.3


class Course:
    """`motion` follows the subject over the ground, once `camera` has taken out the picture's own motion."""

    def __init__(self, motion: Motion, camera: CameraMotion | None) -> None:
        self.motion, self.camera = motion, camera

    def start(self, image: Image, box: Array) -> None:
        """The subject is at `box`."""
        self.motion.start(centres(box))
        self.expected, self.size, self.doubt, self.in_view = box, box[2:], 0.0, True
        self._box, self._lead, self._picture = box, np.zeros(2), picture_size(image)
        if self.camera:
            self.camera.reset()
            self.camera(image, box[None])

    def advance(self, image: Image, elapsed: float) -> None:
        """Move `expected` on to this picture."""
        warp, picture = self.camera(image, self._box[None]) if self.camera else None, picture_size(image)
        scale, self._picture = picture / self._picture, picture
        if (scale != 1).any():  # a stream may change its resolution
            warp = np.column_stack([np.diag(scale), np.zeros(2)])
        self.size = self.size * scale
        centre = self.motion.predict(elapsed if self.doubt < LONGEST_COAST else 0, warp) + self._lead * scale
        self.in_view = bool(((centre >= 0) & (centre <= picture)).all())
        self.expected = self._box = inside(from_centres(centre, self._box[2:] * scale), image)
        self.doubt += elapsed

    def surprise(self, boxes: Array) -> dict[str, Array]:
        """How far each box is from `expected`, how vague that is, and how odd the box's size is."""
        spread = STEP_SPREAD + WANDER * min(self.doubt, LONGEST_COAST)
        apart = np.linalg.norm(centres(boxes) - centres(self.expected), axis=1) / units(self.expected)
        return {
            "distance": np.minimum(np.log1p(np.square(apart / spread)), 4),
            "vagueness": np.full(len(boxes), np.log(spread / STEP_SPREAD)),
            "resize": np.abs(np.log(boxes[:, 2:] / self.size)).sum(axis=1),
        }

    def seen(self, box: Array, confidence: float, leapt: bool) -> None:
        """The subject is at `box`. If it `leapt` there, the way says nothing about its velocity."""
        centre = centres(box)
        if leapt and np.linalg.norm(centre - centres(self.expected)) > units(self.expected):
            self.motion.start(centre)
            self._lead = np.zeros(2)
        else:
            # The filter is slow, so that it coasts well. The next search starts from the box itself.
            self._lead = centre - self.motion.correct(centre)
        self._box = box
        self.doubt *= 1 - confidence

    def trust(self, box: Array) -> None:
        """The subject was seen whole at `box`."""
        self.size = self.size * (box[2:] / self.size) ** SIZE_RATE

    def missed(self) -> None:
        """The subject was not seen. What hid it has probably bent its box."""
        self._box = from_centres(centres(self._box), self.size)
