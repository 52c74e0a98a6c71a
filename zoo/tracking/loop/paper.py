"""`loop=paper`: section 3 of the closed-loop paper."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from zoo.detection import Detector
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, iou, units
from zoo.structures.detections import Detections
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.base import Loop
from zoo.tracking.loop.embedding import Embed
from zoo.tracking.loop.motion import Motion
from zoo.tracking.single.base import Result, ShortTermTracker
from zoo.tracking.single.steering import inside
from zoo.validation import check_number


@dataclass(frozen=True)
class Filters:
    """Equation 19: detections over `confidence`, whose width over height lies within `aspect`."""

    confidence: float
    aspect: tuple[float, float]

    def __post_init__(self) -> None:
        check_number("loop.filters.confidence", self.confidence, 0, 1)
        if np.shape(self.aspect) != (2,):
            raise InputError(f"loop.filters.aspect must be [LOW,HIGH], not {self.aspect}")
        check_number("loop.filters.aspect's low end", self.aspect[0], 0, self.aspect[1])

    def __call__(self, found: Detections) -> Detections:
        aspects = found.boxes[:, 2] / found.boxes[:, 3]
        shaped = (aspects >= self.aspect[0]) & (aspects <= self.aspect[1])
        return found[shaped & (found.scores > self.confidence)]


@dataclass(frozen=True)
class Score:
    """Equations 13 to 16. `weights` are those of confidence, appearance, overlap and motion.

    The overlap fades over `decay` frames. The motion term halves at `spread` times the subject's `√(w·h)`
    from the prediction. The sigmoid on confidence has the slope `steepness` and its middle at 0.5.
    """

    weights: tuple[float, float, float, float]
    decay: float
    spread: float
    steepness: float

    def __post_init__(self) -> None:
        if np.shape(self.weights) != (4,) or min(self.weights) < 0 or not math.isclose(sum(self.weights), 1):
            raise InputError(f"loop.score.weights must be four shares that sum to 1, not {self.weights}")
        for name in ("decay", "spread", "steepness"):
            check_number(f"loop.score.{name}", getattr(self, name), 1e-3, 1e6)

    def __call__(
        self, found: Detections, similarity: np.ndarray, confirmed: Array, age: int, predicted: Array
    ) -> Array:
        """`confirmed` is the last box that passed the existence test, `age` frames ago."""
        distances = np.linalg.norm(centres(found.boxes) - predicted, axis=1)
        terms = (
            expit(self.steepness * (found.scores - 0.5)),
            similarity,
            iou(found.boxes, confirmed) * math.exp(-age / self.decay),
            1 / (1 + distances / (self.spread * units(confirmed))),
        )
        return np.asarray(self.weights) @ np.stack(terms)


@dataclass(frozen=True)
class Interval:
    """Equation 2: the frames until the next detection, from the IoU of the tracker and the best detection."""

    agreement: float
    multiplier: int
    shortest: int

    def __post_init__(self) -> None:
        check_number("loop.interval.agreement", self.agreement, 0, 1)
        check_number("loop.interval.multiplier", self.multiplier, 1, 1e6)
        check_number("loop.interval.shortest", self.shortest, 1, 1e6)

    def __call__(self, overlap: float) -> int:
        return math.ceil(10 * overlap) * self.multiplier if overlap >= self.agreement else self.shortest


class PaperLoop(Loop):
    """Now and then, the detector's best box on the whole image confirms the tracker or restarts it.

    The subject exists while that box scores over `exists`. Otherwise the state is `occluded`, and the box is
    the tracker's own, unconfirmed.
    """

    def __init__(
        self,
        tracker: ShortTermTracker,
        detector: Detector,
        embedder: Embed,
        filters: Filters,
        bank: Bank,
        motion: Motion,
        score: Score,
        interval: Interval,
        exists: float,
    ) -> None:
        check_number("loop.exists", exists, 0, 1)
        self.tracker, self.detector, self.embedder = tracker, detector, embedder
        self.filters, self.bank, self.motion = filters, bank, motion
        self.score, self.interval, self.exists = score, interval, exists

    def begin(self, image: Image, box: Array) -> None:
        self.tracker.start(image, box)
        self.bank.start(self.embedder(image, box[None])[0])
        self.motion.start(centres(box))
        self._confirmed, self._age, self._wait, self._present = box, 0, self.interval.shortest, True

    def step(self, image: Image, elapsed: float) -> Result:
        found, predicted = self.tracker.update(image), self.motion.predict(elapsed)
        box, self._age, self._wait = found.box, self._age + 1, self._wait - 1
        if self._wait <= 0 and self.detector.names:
            box = self._check(image, box, predicted)
        self.motion.correct(centres(box))
        return Result("tracking" if self._present else "occluded", box, found.confidence)

    def _check(self, image: Image, tracked: Array, predicted: Array) -> Array:
        """Equations 19 to 26. Returns the box to report."""
        found, self._wait, self._present = self.filters(self.detector(image)), self.interval.shortest, False
        if len(found):
            looks = self.embedder(image, found.boxes)
            scores = self.score(found, self.bank.similarity(looks), self._confirmed, self._age, predicted)
            best = scores.argmax()
            self._present = bool(scores[best] > self.exists)
        if not self._present:
            self.motion.start(centres(tracked))
            return tracked
        self.bank.offer(looks[best], scores[best])
        overlap = float(iou(found.boxes[best], tracked))
        if overlap < self.interval.agreement:
            tracked = found.boxes[best]
            self.tracker.start(image, inside(tracked, image))
            self.motion.start(centres(tracked))
        self._confirmed, self._age, self._wait = tracked, 0, self.interval(overlap)
        return tracked
