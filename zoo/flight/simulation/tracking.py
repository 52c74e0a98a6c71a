"""The paper's onboard pipeline: render an image, run a tracker on it, and report its box."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from zoo.errors import InputError
from zoo.flight.cameras import Intrinsics, attitude
from zoo.flight.limits import PERIOD
from zoo.flight.simulation.drone import Drone
from zoo.flight.simulation.rendering import Renderer
from zoo.flight.simulation.sensors import Observation
from zoo.structures.boxes import Array, Image, centres
from zoo.structures.frame import Frame

if TYPE_CHECKING:
    from zoo.tracking.single.base import Follower

_BOX_NOISE = 0.08
"""The standard deviation of a box's centre, in units of its `√(w·h)`."""
_MAX_FAILURES = 2
"""The steps for which a tracker may be lost or drifting before it is reinitialised."""


class TrackerSensor:
    """Runs a tracker that gets the true box only in its first image, as an operator would draw it."""

    def __init__(self, follower: "Follower", renderer: Renderer, intrinsics: Intrinsics) -> None:
        self._follower, self._renderer, self._intrinsics = follower, renderer, intrinsics
        self._failures = 0

    def observe(self, step: int, drone: Drone) -> Observation | None:
        self.image, truth = self._renderer.draw(step, drone.position, drone.angles)
        offset = drone.expected - drone.position
        (expected,) = self._intrinsics.project(offset[None] @ attitude(*drone.angles))
        distance, frame = float(np.linalg.norm(offset)), Frame(step, step * PERIOD, self.image)
        if step == 0:
            if truth is None:
                raise InputError("a tracker needs the subject in its first image; start within limits.sight")
            self._first = self.image, truth, distance
            result = self._follower.start(frame, truth)
        else:
            if self._failures >= _MAX_FAILURES and self._intrinsics.in_image(expected):
                self._restart(step, expected, distance)
            result = self._follower.update(frame)
        if result.state != "tracking" or result.box is None:
            self._failures += 1
            return None
        pixel, size = centres(result.box), float(np.sqrt(result.box[2:].prod()))
        _, first_box, first_distance = self._first
        expected_size = np.sqrt(first_box[2:].prod()) * first_distance / distance
        valid = np.linalg.norm(pixel - expected) < expected_size and 0.5 < size / expected_size < 2
        self._failures = 0 if valid else self._failures + 1
        return Observation(pixel, _BOX_NOISE * size, result.box)

    def _restart(self, step: int, pixel: Array, distance: float) -> None:
        """Reinitialise the tracker on the first image, warped to the subject's predicted place and size."""
        image, box, first_distance = self._first
        scale = np.clip(first_distance / distance, 0.3, 3)
        shift = pixel - scale * centres(box)
        warp = np.column_stack([scale * np.eye(2), shift])
        moved: Image = np.asarray(cv2.warpAffine(image, warp, self._intrinsics.resolution), np.uint8)
        self._follower.start(Frame(step - 1, (step - 1) * PERIOD, moved), scale * box + [*shift, 0, 0])
        self._failures = 0
