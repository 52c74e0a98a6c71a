"""What every loop shares, and `loop=none`."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, has_area
from zoo.structures.frame import DEFAULT_RATE, Frame
from zoo.tracking.cuts import SceneCuts, Thumbnail
from zoo.tracking.single.base import Result, ShortTermTracker

MIN_SIDE = 1


def checked_box(box: ArrayLike, image: Image) -> Array:
    """A user's box as floats. It may cross the image's edge, but its centre must lie inside."""
    values = np.array(box, dtype=float)
    shown = ",".join(f"{value:g}" for value in values.flatten())
    if values.shape != (4,) or not has_area(values) or values[2:].min() < MIN_SIDE:
        raise InputError(f"box {shown} is not X,Y,W,H in pixels, with sides of at least {MIN_SIDE}")
    height, width = image.shape[:2]
    middle = centres(values)
    if (middle < 0).any() or (middle > (width, height)).any():
        raise InputError(f"box {shown} has its centre outside the {width}×{height} image")
    return values


class Loop(ABC):
    """A `Follower` made of `begin` and `step`, which get checked input.

    After a scene cut, `reidentify` takes the place of `step` until it finds the subject or the shot returns.
    """

    _time: float | None = None

    def start(self, frame: Frame, box: ArrayLike) -> Result:
        """Forget any earlier subject, and take the one at `box`."""
        checked = checked_box(box, frame.image)
        self.begin(frame.image, checked)
        # This frame is not compared with the next: it may be an older one that only shows the subject.
        self._time, self._cuts = frame.time, SceneCuts()
        self._left_shot: Thumbnail | None = None
        return Result("tracking", checked, 1.0)

    def update(self, frame: Frame) -> Result:
        """The subject in the next frame."""
        if self._time is None:
            raise InputError("there is no subject yet; call start(frame, box) first")
        # Frames without a usable clock count as a video's usual step.
        elapsed = frame.time - self._time if frame.time > self._time else 1 / DEFAULT_RATE
        self._time = frame.time
        previous = self._cuts.latest
        if self._cuts(frame.image):
            returned = self._left_shot is not None and self._cuts.shows(self._left_shot)
            self._left_shot = None if returned else self._left_shot or previous
        if self._left_shot is None:
            return self.step(frame.image, elapsed)
        result = self.reidentify(frame.image, elapsed)
        if result.state == "tracking":
            self._left_shot = None
        return result

    def reidentify(self, image: Image, elapsed: float) -> Result:
        """The subject in another shot, where its last position says nothing. By default it is not found."""
        return Result("lost", None, 0.0)

    @abstractmethod
    def begin(self, image: Image, box: Array) -> None:
        """Take the subject at `box`."""

    @abstractmethod
    def step(self, image: Image, elapsed: float) -> Result:
        """The subject, `elapsed` seconds after the last frame."""


class OpenLoop(Loop):
    """The tracker alone. The subject counts as lost while its confidence is under `lost_below`."""

    def __init__(self, tracker: ShortTermTracker, lost_below: float) -> None:
        self.tracker, self.lost_below = tracker, float(lost_below)

    def begin(self, image: Image, box: Array) -> None:
        self.tracker.start(image, box)

    def step(self, image: Image, elapsed: float) -> Result:
        estimate = self.tracker.update(image)
        if estimate.confidence < self.lost_below:
            return Result("lost", None, estimate.confidence)
        return Result("tracking", estimate.box, estimate.confidence)
