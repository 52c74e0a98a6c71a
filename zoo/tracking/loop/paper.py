"""`loop=paper`: section 3 of the closed-loop paper."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from zoo.detection.base import Detector, NoDetector
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, iou, mean_sides
from zoo.structures.detections import Detections
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.base import Loop
from zoo.tracking.loop.embedding import ColourEmbedder, Embed
from zoo.tracking.loop.motion import Motion, PaperKalman
from zoo.tracking.single.base import Result, ShortTermTracker
from zoo.tracking.single.steering import inside
from zoo.validation import check_array, check_integer, check_number


@dataclass(frozen=True)
class Filters:
    """Equation 19: detections over `confidence`, whose width over height lies within `aspect`."""

    confidence: float = 0.5
    aspect: tuple[float, float] = (0.2, 5)

    def __post_init__(self) -> None:
        check_number("loop.filters.confidence", self.confidence, 0, 1)
        check_array("loop.filters.aspect", self.aspect, (2,))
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

    weights: tuple[float, float, float, float] = (0.4, 0.3, 0.2, 0.1)
    decay: float = 15
    spread: float = 1.0
    steepness: float = 5.0

    def __post_init__(self) -> None:
        weights = check_array("loop.score.weights", self.weights, (4,))
        if weights.min() < 0 or not math.isclose(weights.sum(), 1):
            raise InputError(f"loop.score.weights must be non-negative and sum to 1, not {self.weights}")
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
            1 / (1 + distances / (self.spread * mean_sides(confirmed))),
        )
        return np.asarray(self.weights) @ np.stack(terms)


@dataclass(frozen=True)
class Interval:
    """Equation 2: the frames until the next detection, from the IoU of the tracker and the best detection."""

    agreement: float = 0.6
    multiplier: int = 5
    shortest: int = 10

    def __post_init__(self) -> None:
        check_number("loop.interval.agreement", self.agreement, 0, 1)
        check_integer("loop.interval.multiplier", self.multiplier, 1, 1e6)
        check_integer("loop.interval.shortest", self.shortest, 1, 1e6)

    def __call__(self, overlap: float) -> int:
        return math.ceil(10 * overlap) * self.multiplier if overlap >= self.agreement else self.shortest


class PaperLoop(Loop):
    """At intervals, the detector's best box on the whole image confirms the tracker or restarts it.

    The subject exists while that box scores over `exists`. Otherwise the state is `occluded`, and the box is
    the tracker's own, unconfirmed.
    Without a `detector` there are no detections, and without an `embedder` it uses colour histograms.
    """

    def __init__(
        self,
        tracker: ShortTermTracker,
        detector: Detector | None = None,
        embedder: Embed | None = None,
        filters: Filters | None = None,
        bank: Bank | None = None,
        motion: Motion | None = None,
        score: Score | None = None,
        interval: Interval | None = None,
        exists: float = 0.5,
    ) -> None:
        self.exists = check_number("loop.exists", exists, 0, 1)
        self.tracker, self.detector = tracker, NoDetector() if detector is None else detector
        self.embedder = ColourEmbedder() if embedder is None else embedder
        self.filters, self.bank, self.motion = filters or Filters(), bank or Bank(), motion or PaperKalman()
        self.score, self.interval = score or Score(), interval or Interval()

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
            embeddings = self.embedder(image, found.boxes)
            scores = self.score(
                found, self.bank.similarity(embeddings), self._confirmed, self._age, predicted
            )
            best = scores.argmax()
            self._present = bool(scores[best] > self.exists)
        if not self._present:
            self.motion.start(centres(tracked))
            return tracked
        self.bank.offer(embeddings[best], scores[best])
        overlap = float(iou(found.boxes[best], tracked))
        if overlap < self.interval.agreement:
            tracked = found.boxes[best]
            self.tracker.start(image, inside(tracked, image))
            self.motion.start(centres(tracked))
        self._confirmed, self._age, self._wait = tracked, 0, self.interval(overlap)
        return tracked
