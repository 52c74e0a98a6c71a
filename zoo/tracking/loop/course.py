"""The subject's course through the image: where it is expected, and how surprising another place is."""

import copy

import numpy as np

from zoo.structures.boxes import Array, Image, centres, from_centres, mean_sides
from zoo.tracking.camera import CameraMotion
from zoo.tracking.loop.motion import Motion
from zoo.tracking.single.steering import image_size, inside

STEP_SPREAD, WANDER = 0.3, 1.5
"""In units of the subject's `√(w·h)`: the error of a prediction, and its growth in a second of doubt."""
LONGEST_COAST = 3.0
"""Seconds of doubt after which the last velocity says nothing more."""
STRIDE = 0.8
"""The longest move, in the same units, that continues a track."""
STILL, CAMERA_CARRY = np.eye(2, 3), 0.8
SIZE_RATE, MOST_SURPRISE = 0.3, 4


class Course:
    """`motion` follows the subject over the ground, once `camera` has taken out the image's own motion."""

    def __init__(self, motion: Motion, camera: CameraMotion | None) -> None:
        self.motion, self.camera = motion, camera
        self._adrift = 0.0

    def start(self, image: Image, box: Array) -> None:
        """The subject is at `box`."""
        self.motion.start(centres(box))
        self.expected, self.size, self.doubt, self.in_view = box, box[2:], 0.0, True
        self._box, self._lead, self._picture = box, np.zeros(2), image_size(image)
        self._held, self._warp = centres(box), STILL
        self.anchor()
        if self.camera:
            self.camera.reset()
            self.camera(image, box[None])

    def advance(self, image: Image, elapsed: float) -> None:
        """Move `expected` on to this image."""
        picture, self._held = image_size(image), centres(self._box)
        scale, self._picture = picture / self._picture, picture
        warp = self._camera_move(image)
        if (scale != 1).any():  # a stream may change its resolution
            warp, self._held = np.column_stack([np.diag(scale), np.zeros(2)]), self._held * scale
        self.size = self.size * scale
        centre = self.motion.predict(elapsed if self.doubt < LONGEST_COAST else 0, warp) + self._lead * scale
        self.in_view = bool(((centre >= 0) & (centre <= picture)).all())
        self.expected = self._box = inside(from_centres(centre, self._box[2:] * scale), image)
        self._anchored = self._anchor.predict(elapsed if self._adrift < LONGEST_COAST else 0, warp)
        self.doubt, self._adrift = self.doubt + elapsed, self._adrift + elapsed

    def _camera_move(self, image: Image) -> Array | None:
        """Blur or parallax can hide it for some frames, in which the camera has hardly stopped dead."""
        if self.camera is None:
            return None
        measured = self.camera(image, self._box[None])
        self._warp = STILL + CAMERA_CARRY * (self._warp - STILL) if measured is None else measured
        return self._warp

    def surprise(self, boxes: Array) -> dict[str, Array]:
        """How far each box is from a prediction, how vague that is, and how odd the box's size is.

        The kindest of three predictions counts. The subject goes on with its track; or the camera holds it
        still in the image; or the track has strayed, and the subject is on its old course.
        """
        places = np.clip([centres(self.expected), self._held, self._anchored], 0, self._picture)
        spreads = STEP_SPREAD + WANDER * np.minimum([self.doubt, self.doubt, self._adrift], LONGEST_COAST)
        apart = np.linalg.norm(centres(boxes)[:, None] - places, axis=2) / mean_sides(self.expected)
        distance = np.minimum(np.log1p(np.square(apart / spreads)), MOST_SURPRISE)
        vagueness = np.log(spreads / STEP_SPREAD)
        kindest = (distance + vagueness).argmin(axis=1)
        return {
            "distance": distance[np.arange(len(boxes)), kindest],
            "vagueness": vagueness[kindest],
            "resize": np.abs(np.log(boxes[:, 2:] / self.size)).sum(axis=1),
        }

    def strays(self, box: Array) -> bool:
        """Whether `box` is too far, from `expected` and from the last box, to go on with the same track."""
        apart = np.linalg.norm(centres(box) - [centres(self.expected), self._held], axis=1)
        return bool(apart.min() > STRIDE * mean_sides(self.expected))

    def anchor(self) -> None:
        """The subject was recognised: remember its course up to here."""
        self._anchor, self._anchored, self._adrift = copy.deepcopy(self.motion), centres(self._box), 0.0

    def seen(self, box: Array, confidence: float, leapt: bool) -> None:
        """The subject is at `box`. If it `leapt` there, the way says nothing about its velocity."""
        centre = centres(box)
        if leapt and self.strays(box):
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
