"""The base class of loops, and `loop=none`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from numpy.typing import ArrayLike

from zoo.detection.base import Detector, NoDetector
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image
from zoo.structures.checks import check_prompt
from zoo.structures.frame import DEFAULT_RATE, FrameLike, image_of, time_of
from zoo.tracking.cuts import SceneCuts, Thumbnail
from zoo.tracking.loop.presence import Presence
from zoo.tracking.selection import box_at_point
from zoo.tracking.single.base import Result, ShortTermTracker
from zoo.validation import check_number


class Loop(ABC):
    """A `Follower` made of `begin` and `step`, which get checked input.

    After a scene cut, `reidentify` takes the place of `step` until it finds the subject or the shot returns.
    """

    detector: Detector = NoDetector()
    _time: float | None = None

    def start(self, frame: FrameLike, box: ArrayLike, *, time: float | None = None) -> Result:
        """Start on the subject at `box` in a `Frame` or an RGB array: `x, y, w, h`, or an `x, y` click."""
        image, time = image_of(frame), time_of(frame, time, None)
        checked = self.select(image, check_prompt(box, image))
        self.begin(image, checked)
        # This frame is not compared with the next: it may be an older one that only shows the subject.
        self._time, self._cuts = time, SceneCuts()
        self._left_shot: Thumbnail | None = None
        return Result("tracking", checked, 1.0)

    def update(self, frame: FrameLike, *, time: float | None = None) -> Result:
        """The subject in the next frame. Without a `time` in seconds, arrays are 1/30 s apart."""
        if self._time is None:
            raise InputError("there is no subject yet; call start(frame, box) first")
        image, time = image_of(frame), time_of(frame, time, self._time)
        # Rounded, so that results do not depend on where the clock began.
        # Frames without a usable clock count as a video's usual step.
        elapsed = max(round(time - self._time, 9), 0) or 1 / DEFAULT_RATE
        self._time = time
        previous = self._cuts.latest
        if self._cuts(image):
            returned = self._left_shot is not None and self._cuts.shows(self._left_shot)
            self._left_shot = None if returned else self._left_shot or previous
        if self._left_shot is None:
            return self.step(image, elapsed)
        result = self.reidentify(image, elapsed)
        if result.state == "tracking":
            self._left_shot = None
        return result

    def select(self, image: Image, prompt: Array) -> Array:
        """The subject's box, from the user's box or click."""
        return box_at_point(image, prompt, self.detector) if len(prompt) == 2 else prompt

    def reidentify(self, image: Image, elapsed: float) -> Result:
        """The subject in another shot, where its last position says nothing. By default it is not found."""
        return Result("lost", None, 0.0)

    @abstractmethod
    def begin(self, image: Image, box: Array) -> None:
        """Initialise on the subject at `box`."""

    @abstractmethod
    def step(self, image: Image, elapsed: float) -> Result:
        """The subject, `elapsed` seconds after the last frame."""


class OpenLoop(Loop):
    """The tracker alone. The subject is lost while the probability of its box is under `lost_below`.

    `presence` replaces, by name, the fitted weights of that probability.
    """

    def __init__(
        self, tracker: ShortTermTracker, lost_below: float = 0.5, presence: Mapping[str, float] | None = None
    ) -> None:
        self.tracker, self.lost_below = tracker, check_number("loop.lost_below", lost_below, 0)
        self.presence = Presence(presence or {})

    def begin(self, image: Image, box: Array) -> None:
        self.tracker.start(image, box)
        self.presence.start(image, box)

    def step(self, image: Image, elapsed: float) -> Result:
        estimate = self.tracker.update(image)
        probability = self.presence(image, estimate)
        if probability < self.lost_below:
            return Result("lost", None, probability)
        return Result("tracking", estimate.box, probability, estimate.mask)
