"""The interfaces of short-term trackers and of followers, and their results."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from numpy.typing import ArrayLike

from zoo.structures.boxes import Array, Image
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike
from zoo.structures.masks import Mask


@dataclass(frozen=True)
class Estimate:
    """A short-term tracker's `x, y, w, h` box, and its confidence, from 0 to 1, that the subject is there."""

    box: Array
    confidence: float
    mask: Mask | None = None
    peaks: Detections = field(default_factory=Detections)
    """For a loop, the response's secondary peaks: other places in the window that resemble the subject."""


class ShortTermTracker(Protocol):
    """Searches for its subject near its last position. A `tracker=` node."""

    def start(self, image: Image, box: Array) -> None:
        """Initialise on the subject at `box`, as `x, y, w, h`, in an RGB image."""

    def update(self, image: Image) -> Estimate:
        """The subject in the next image."""


@dataclass(frozen=True)
class Result:
    """One frame's result. `box`, as `x, y, w, h`, is a prediction while `occluded`, and None once `lost`."""

    state: Literal["tracking", "occluded", "lost", "waiting"]
    box: Array | None
    confidence: float
    mask: Mask | None = None
    """The subject's pixels while `tracking`, from a tracker that segments."""


class Follower(Protocol):
    """Follows one subject with a short-term tracker, and says when it is lost. A `loop=` node."""

    def start(self, frame: FrameLike, box: ArrayLike, *, time: float | None = None) -> Result:
        """Start on the subject at `box` in a `Frame` or an RGB array: `x, y, w, h`, or an `x, y` click."""

    def update(self, frame: FrameLike, *, time: float | None = None) -> Result:
        """The subject in the next frame.

        `time` is in seconds. Without it, a `Frame` has its own, and arrays are 1/30 s apart.
        """
