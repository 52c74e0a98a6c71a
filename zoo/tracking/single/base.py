"""What a short-term tracker and a follower are, and what they answer."""

from dataclasses import dataclass
from typing import Literal, Protocol

from numpy.typing import ArrayLike

from zoo.structures.boxes import Array, Image
from zoo.structures.frame import Frame


@dataclass(frozen=True)
class Estimate:
    """A short-term tracker's best guess, and the chance, from 0 to 1, that the subject is there."""

    box: Array
    confidence: float


class ShortTermTracker(Protocol):
    """Looks for its subject near where it last was. A `tracker=` node."""

    def start(self, image: Image, box: Array) -> None:
        """Forget any earlier subject, and take the one at `box`."""

    def update(self, image: Image) -> Estimate:
        """The subject in the next image."""


@dataclass(frozen=True)
class Result:
    """One frame's answer. `box` is `x, y, w, h` while `tracking`, a guess while `occluded`, else None."""

    state: Literal["tracking", "occluded", "lost", "waiting"]
    box: Array | None
    confidence: float


class Follower(Protocol):
    """Follows one subject with a short-term tracker, and says when it is lost. A `loop=` node."""

    def start(self, frame: Frame, box: ArrayLike) -> Result:
        """Forget any earlier subject, and take the one at `box`."""

    def update(self, frame: Frame) -> Result:
        """The subject in the next frame."""
