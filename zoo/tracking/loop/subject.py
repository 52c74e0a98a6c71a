"""All that the default loop has learned of its subject, and the updates that a confident frame makes."""

from dataclasses import dataclass

import numpy as np

from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.structures.detections import Detections
from zoo.tracking.loop.anchor import SizeAnchor
from zoo.tracking.loop.appearance import AppearanceModel
from zoo.tracking.loop.detector_model import DetectorModel
from zoo.tracking.loop.presence import relative_confidence
from zoo.tracking.loop.prior import MotionPrior
from zoo.tracking.loop.recognition import Recognition
from zoo.tracking.loop.search import NEAR, Search
from zoo.tracking.loop.tuning import Tuning
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import Steerable

USUAL_RATE = 0.1


@dataclass
class SubjectModel:
    """Its template in the tracker, its appearance, motion and size, and how the detector sees it."""

    tracker: Steerable
    appearance: AppearanceModel
    prior: MotionPrior
    search: Search
    tuning: Tuning

    def __post_init__(self) -> None:
        self.detector, self.anchor = DetectorModel(self.tuning), SizeAnchor(self.appearance, self.tuning)
        self.recognition = Recognition(self.tuning)

    def start(self, image: Image, box: Array) -> None:
        """Forget any earlier subject, and take the one at `box`."""
        for part in (self.tracker, self.appearance, self.search, self.prior):
            part.start(image, box)
        self.detector.start(self.search.detect(image, box, NEAR), box)
        self.anchor.start(box)
        self.recognition.start()
        self.clock, self._usual = 0.0, 0.0

    def advance(self, image: Image, elapsed: float) -> None:
        """Move the predictions on to this image."""
        self.clock += elapsed
        self.prior.advance(image, elapsed)
        self.anchor.advance(self.prior.warp)

    def relative_confidence(self, estimate: Estimate) -> float:
        """The tracker's confidence over its running mean, which makes trackers comparable. At most 1."""
        return relative_confidence(estimate.confidence, self._usual)

    def fuse(self, tracked: Array, detected: Array, score: float, covered: bool, boost: float = 1.0) -> Array:
        """The tracker's box, drawn toward a detection. Beside a distractor, both may cover two objects."""
        boost *= self.tuning.mask_gain if self.tracker.segments else 1
        if not covered:
            return self.detector.fuse(tracked, detected, score, boost)
        change = np.abs(np.log(detected[2:] / self.prior.size)).sum()
        box = self.detector.fuse(
            tracked, detected, score, boost * np.exp(-self.tuning.covered_decay * change)
        )
        return from_centres(centres(box), box[2:] * (self.prior.size / box[2:]) ** self.tuning.covered_hold)

    def learn(self, image: Image, box: Array, estimate: Estimate, found: Detections | None) -> None:
        """The subject is at `box`, in full view. `found` are the detections there, if the detector ran."""
        self._usual += (USUAL_RATE if self._usual else 1) * (estimate.confidence - self._usual)
        self.tracker.learn(image, box)
        if found is not None:
            self.detector.learn(found, estimate.box)

    def learn_appearance(self, image: Image, box: Array, descriptor: np.ndarray, identity: float) -> None:
        """Offer a template. One that the bank does not recognise is a new view, and is replaced sooner."""
        if identity > self.tuning.min_identity:
            self.appearance.learn(descriptor, 1 if identity > 0 else 0.5, self.clock)
        if identity > 0:
            self.search.learn(image, box)
