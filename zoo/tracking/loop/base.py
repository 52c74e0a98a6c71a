"""Following one subject: what `zoo.follower` returns."""

import numpy as np
from numpy.typing import ArrayLike

from zoo.boxes import Array, Image, centres, has_area
from zoo.config import build, compose, explained, quoted
from zoo.errors import InputError
from zoo.io.video import Frame
from zoo.tracking.single.base import Follower, Result, ShortTermTracker

MIN_SIDE = 1


def checked_box(box: ArrayLike, image: Image) -> Array:
    """A user's box as floats. It may cross the picture's edge, but its centre must lie inside."""
    values = np.array(box, dtype=float)
    shown = ",".join(f"{value:g}" for value in values.flatten())
    if values.shape != (4,) or not has_area(values) or values[2:].min() < MIN_SIDE:
        raise InputError(f"box {shown} is not X,Y,W,H in pixels, with sides of at least {MIN_SIDE}")
    height, width = image.shape[:2]
    middle = centres(values)
    if (middle < 0).any() or (middle > (width, height)).any():
        raise InputError(f"box {shown} has its centre outside the {width}×{height} picture")
    return values


class OpenLoop:
    """The tracker alone. The subject counts as lost while its confidence is under `lost_below`."""

    def __init__(self, tracker: ShortTermTracker, lost_below: float) -> None:
        self.tracker, self.lost_below = tracker, float(lost_below)
        self._started = False

    def start(self, frame: Frame, box: ArrayLike) -> Result:
        """Forget any earlier subject, and take the one at `box`."""
        checked = checked_box(box, frame.image)
        self.tracker.start(frame.image, checked)
        self._started = True
        return Result("tracking", checked, 1.0)

    def update(self, frame: Frame) -> Result:
        """The subject in the next frame."""
        if not self._started:
            raise InputError("there is no subject yet; call start(frame, box) first")
        estimate = self.tracker.update(frame.image)
        if estimate.confidence < self.lost_below:
            return Result("lost", None, estimate.confidence)
        return Result("tracking", estimate.box, estimate.confidence)


def follower(*overrides: str) -> Follower:
    """A follower from the command line's words, such as `tracker=mamba` and `tracker.weights=RUN`."""
    config = compose("follow", [quoted(word, "tracker.weights") for word in overrides])
    # Bound afterwards, since Hydra would copy a tracker that is a dataclass into a config.
    loop, tracker = build(config.loop, _partial_=True), build(config.tracker)
    with explained(TypeError, ValueError):
        return loop(tracker=tracker)
