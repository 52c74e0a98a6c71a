"""The paper's whole chain on board: a rendered image, a tracker that is passed in, and its box."""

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
_PATIENCE = 2
"""The steps for which a tracker may be lost, or astray, before it is started again."""


class TrackerSensor:
    """Is given the subject's true box in its first image, as an operator would draw it, and never again."""

    def __init__(self, follower: "Follower", renderer: Renderer, lens: Intrinsics) -> None:
        self._follower, self._renderer, self._lens = follower, renderer, lens
        self._doubts = 0

    def look(self, step: int, drone: Drone) -> Observation | None:
        self.image, truth = self._renderer.draw(step, drone.position, drone.angles)
        offset = drone.expected - drone.position
        (expected,) = self._lens.project(offset[None] @ attitude(*drone.angles))
        distance, frame = float(np.linalg.norm(offset)), Frame(step, step * PERIOD, self.image)
        if step == 0:
            if truth is None:
                raise InputError("a tracker needs the subject in its first image; start within limits.sight")
            self._first = self.image, truth, distance
            result = self._follower.start(frame, truth)
        else:
            if self._doubts >= _PATIENCE and self._lens.shows(expected):
                self._restart(step, expected, distance)
            result = self._follower.update(frame)
        if result.state != "tracking" or result.box is None:
            self._doubts += 1
            return None
        pixel, size = centres(result.box), float(np.sqrt(result.box[2:].prod()))
        _, first_box, first_distance = self._first
        wanted = np.sqrt(first_box[2:].prod()) * first_distance / distance
        sound = np.linalg.norm(pixel - expected) < wanted and 0.5 < size / wanted < 2
        self._doubts = 0 if sound else self._doubts + 1
        return Observation(pixel, _BOX_NOISE * size, result.box)

    def _restart(self, step: int, pixel: Array, distance: float) -> None:
        """Show the tracker the first image again, moved and scaled to where the subject should now be."""
        image, box, first_distance = self._first
        scale = np.clip(first_distance / distance, 0.3, 3)
        shift = pixel - scale * centres(box)
        warp = np.column_stack([scale * np.eye(2), shift])
        moved: Image = np.asarray(cv2.warpAffine(image, warp, self._lens.resolution), np.uint8)
        self._follower.start(Frame(step - 1, (step - 1) * PERIOD, moved), scale * box + [*shift, 0, 0])
        self._doubts = 0
