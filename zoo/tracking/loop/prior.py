"""The motion prior: where the subject is expected, how unlikely another place is, and its reach."""

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array, Image, centres, from_centres, mean_sides
from zoo.tracking.camera import CameraMotion
from zoo.tracking.loop.motion import Motion
from zoo.tracking.loop.tuning import Tuning
from zoo.tracking.single.steering import image_size, inside

IDENTITY = np.eye(2, 3)
CAMERA_DECAY = 0.8
"""Blur can hide the camera's motion for some frames. The last estimate then decays by this factor."""
MAX_INNOVATION = 4
RATE = 0.3
"""Of the running means of size and velocity."""
BORDER_MARGIN = 0.1
"""A box touches the border from this share of its size."""
MIN_SIZE = 0.04
"""For its highest speed, a subject counts as at least this share of the image's diagonal."""


class MotionPrior:
    """`motion` follows the subject over the ground, once `camera` has taken out the image's own motion."""

    def __init__(self, motion: Motion, camera: CameraMotion | None, tuning: Tuning) -> None:
        self.motion, self.camera, self.tuning = motion, camera, tuning

    def start(self, image: Image, box: Array) -> None:
        """The subject is at `box`."""
        self.motion.start(centres(box))
        self.expected = self._box = box
        self.size, self.warp, self.unseen = box[2:], IDENTITY, 0.0
        self._image_size, self._measured = image_size(image), IDENTITY
        self._last_seen = self._predicted = self._previous = centres(box)
        self._lead, self._velocity = np.zeros(2), np.zeros(2)
        self._exit: Array | None = None
        self._missed, self._error = False, 0.0
        if self.camera:
            self.camera.reset()
            self.camera(image, box[None])

    @property
    def exited(self) -> bool:
        """Whether the subject left through the image's border."""
        return self._exit is not None

    def advance(self, image: Image, elapsed: float) -> None:
        """Move `expected` on to this image. `warp`, `(2, 3)`, is then how the camera moved it."""
        size = image_size(image)
        scale, self._image_size = size / self._image_size, size
        if self.camera:
            measured = self.camera(image, self._box[None])
            decayed = IDENTITY + CAMERA_DECAY * (self._measured - IDENTITY)
            self._measured = decayed if measured is None else measured
        # A stream may change its resolution.
        self.warp = self._measured if (scale == 1).all() else IDENTITY * scale[:, None]
        self.size, self._previous = self.size * scale, centres(self._box) * scale
        coasting = elapsed if self.unseen < self.tuning.max_coast else 0
        self._predicted = self.motion.predict(coasting, self.warp) + self._lead * scale
        self._last_seen = self.warp @ (*self._last_seen, 1)
        if self._exit is not None:
            self._exit = self.warp @ (*self._exit, 1)
        self.expected = self._box = inside(from_centres(self._predicted, self._box[2:] * scale), image)
        self.unseen += elapsed

    def evidence(self, boxes: Array) -> dict[str, Array]:
        """Each box's `innovation`, the prediction's `uncertainty` as a log ratio, and its `size_change`."""
        std = self.tuning.position_std + self.tuning.position_drift * min(self.unseen, self.tuning.max_coast)
        scale = std + self._error
        innovation = np.minimum(np.log1p(np.square(self._distances(boxes) / scale)), MAX_INNOVATION)
        # After a long absence, every place is about as likely, and so are more sizes.
        age = 1 + (self.unseen / self.tuning.max_coast) ** 2
        return {
            "innovation": innovation / age,
            "uncertainty": np.full(len(boxes), np.log(std / self.tuning.position_std) if self._missed else 0),
            "size_change": np.abs(np.log(boxes[:, 2:] / self.size)).sum(axis=1) / np.sqrt(age),
        }

    def is_near(self, boxes: Array) -> NDArray[np.bool_]:
        """Which boxes are near enough to the prediction to continue the track."""
        return self._distances(boxes) <= self.tuning.max_step + 2 * self._error

    def reachable(self, boxes: Array) -> NDArray[np.bool_]:
        """Which boxes the subject could have reached since it was seen, or since it left the image."""
        unit = max(float(np.sqrt(self.size.prod())), MIN_SIZE * float(np.hypot(*self._image_size)))
        speed = self.tuning.max_speed * unit + np.hypot(*self._velocity)
        origins = [self._last_seen, self._predicted, self._previous] if self._exit is None else [self._exit]
        offsets = centres(boxes)[:, None] - np.clip(origins, 0, self._image_size)
        radius = (self.tuning.max_jump + 2 * self._error) * float(
            np.sqrt(self.size.prod())
        ) + speed * self.unseen
        return np.asarray(np.linalg.norm(offsets, axis=2).min(axis=1) <= radius)

    def seen(self, box: Array, continues: bool, trust: float = 1.0) -> None:
        """The subject is at `box`. Unless that `continues` its track, a jump says nothing of its velocity.

        Below a `trust` of 1, the motion model keeps partly to its prediction.
        """
        centre = centres(box)
        if continues or self.is_near(box[None])[0]:
            # A fast subject or a shaking camera makes larger errors normal.
            error = max(self._distances(box[None])[0] - self.tuning.position_std / 2, 0)
            self._error += RATE * (error - self._error) * (not self._missed)
            # The filter is slow, so that it coasts well. The next search starts from the box itself.
            measured = centre + (1 - trust) * (self._predicted - centre)
            self._lead = trust * (measured - self.motion.correct(measured))
            self._velocity += RATE * ((centre - self._last_seen) / self.unseen - self._velocity)
        else:
            self.motion.start(centre)
            self._lead, self._velocity = np.zeros(2), np.zeros(2)
        self._box, self._last_seen, self._exit, self.unseen = box, centre, None, 0.0
        self._missed = False

    def learn_size(self, box: Array, covered: bool) -> None:
        """The subject was seen at `box`, which says less of its size while it is partly `covered`."""
        self.size = self.size * (box[2:] / self.size) ** (RATE / 3 if covered else RATE)

    def missed(self, recently_seen: bool) -> None:
        """The subject was not seen. If it was `recently_seen` and was moving out, it has left the image."""
        self._box = from_centres(centres(self._box), self.size)  # an occluder has probably cut its last box
        self._missed = True
        if recently_seen and self._exit is None:
            reach = self.size * (0.5 + BORDER_MARGIN)
            low, high = self._predicted < reach, self._predicted > self._image_size - reach
            outside = (self._predicted < 0) | (self._predicted > self._image_size)
            heading = self._predicted - self._previous
            if (outside | (low & (heading < 0)) | (high & (heading > 0))).any():
                self._exit = self._predicted

    def forget_position(self) -> None:
        """After a scene cut, the subject may be anywhere."""
        self.unseen, self._exit, self._missed = max(self.unseen, self.tuning.max_coast), None, True

    def _distances(self, boxes: Array) -> Array:
        """In subject sizes, to the nearer of two predictions: it moves on, or the camera holds it still."""
        places = np.array([centres(self.expected), self._previous])
        apart = np.linalg.norm(centres(boxes)[:, None] - places, axis=2)
        return np.asarray(apart.min(axis=1) / mean_sides(self.expected))
