"""`loop=default`: it knows when the subject is gone, and finds the same one again."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from zoo.boxes import Array, Image, centres, iou
from zoo.detection import Detections, Detector
from zoo.errors import InputError, require_within
from zoo.tracking.camera import CameraMotion
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.base import Loop
from zoo.tracking.loop.course import Course
from zoo.tracking.loop.embedding import Embed
from zoo.tracking.loop.framing import SAME, Framing
from zoo.tracking.loop.identity import Identity
from zoo.tracking.loop.judge import Judge
from zoo.tracking.loop.motion import Motion
from zoo.tracking.loop.search import Search
from zoo.tracking.single.base import Estimate, Result, ShortTermTracker
from zoo.tracking.single.steering import Steerable, Steered, inside, visible_part

FALLEN = 0.7
"""The tracker's confidence has fallen if it is under this share of its usual one."""
KNOWN, WELL_KNOWN = 0.25, 0.55
"""The `Framing.strength` from which a wide search by the detector is worth its time."""
SURVEY, RETRY = 24, 3
"""Frames between wide searches: for strangers while the subject is sure, and for it while it is doubtful."""
LEADS = 3
PLAUSIBLE = 0.5
"""The tracker is sent to a lead with this chance."""
SWITCH = 1.0
"""The log odds by which another box must beat an unbroken track."""
PROBATION = 3
"""After a break, this many sure frames come before anything is learned."""
RECOGNISED, POSSIBLE = 0.0, -4.0
CROWDED = 0.15


@dataclass(frozen=True)
class Sighting:
    """A box that may be the subject. It has a `look` if it was checked, and not just carried on."""

    box: Array
    logit: float
    estimate: Estimate
    leapt: bool = False
    look: np.ndarray | None = None
    identity: float = 0.0
    around: Detections = field(default_factory=Detections)

    @property
    def chance(self) -> float:
        return float(expit(self.logit))


class DefaultLoop(Loop):
    """Checks the tracker every `interval` frames, and at once when its confidence falls.

    A track goes on while its chance is over `lost_below`, and is taken up again at `found_above`. It is
    learned from at `sure`. A subject that is not seen is `occluded` for `patience` seconds, and then `lost`.
    """

    def __init__(
        self,
        tracker: ShortTermTracker,
        detector: Detector,
        embedder: Embed,
        bank: Bank,
        motion: Motion,
        camera: CameraMotion | None,
        judge: Judge,
        interval: int,
        sure: float,
        found_above: float,
        lost_below: float,
        patience: float,
    ) -> None:
        for name, chance in (("sure", sure), ("found_above", found_above), ("lost_below", lost_below)):
            require_within(f"loop.{name}", chance, 0, 1)
        require_within("loop.interval", interval, 1, 1e6)
        require_within("loop.patience", patience, 0, 1e6)
        if camera is not None and not callable(camera):
            raise InputError(f"loop.camera is a node, or null to turn it off, not {camera!r}")
        self.tracker = tracker if isinstance(tracker, Steerable) else Steered(tracker)
        self.identity, self.search = Identity(embedder, bank), Search(detector)
        self.course, self.judge = Course(motion, camera), judge
        self.interval, self.patience = interval, patience
        self.sure, self.found_above, self.lost_below = sure, found_above, lost_below

    def begin(self, image: Image, box: Array) -> None:
        box = inside(box, image)
        for part in (self.tracker, self.identity, self.search, self.course):
            part.start(image, box)
        self.framing = Framing()
        self.framing.learn(self.search.near(image, box), box)
        self._last: Sighting | None = Sighting(box, np.inf, Estimate(box, 1.0))
        self._usual: float | None = None
        self._clock = self._hidden = 0.0
        self._frame, self._checked, self._surveyed, self._probation = 0, -self.interval, 0, 0
        self.identity.reject(self._leads(image, *self._wider(image, box), box, CROWDED)[2])

    def step(self, image: Image, elapsed: float) -> Result:
        self._frame, self._clock = self._frame + 1, self._clock + elapsed
        self.course.advance(image, elapsed)
        seen = self._find(image)
        chance = seen.chance if seen else 0.0
        if seen is None or chance < (self.found_above if seen.leapt else self.lost_below):
            self._last, self._hidden = None, self._hidden + elapsed
            self.identity.retract()
            self.course.missed()
            if self._hidden < self.patience and self.course.in_view:
                return Result("occluded", visible_part(self.course.expected, image), chance)
            return Result("lost", None, chance)
        self._last, self._hidden = seen, 0.0
        self.course.seen(seen.box, chance, seen.leapt)
        if seen.leapt:
            self.identity.retract()
            self._probation = PROBATION
        if chance >= self.sure:
            self._probation = max(0, self._probation - 1)
            if not self._probation:
                self._learn(image, seen)
        return Result("tracking", visible_part(seen.box, image), chance)

    def _find(self, image: Image) -> Sighting | None:
        """The best sighting: where it is expected, then among the detections near that, then farther off."""
        lost = self._hidden > self.patience
        if lost and (self._frame % 2 or self.framing.strength > WELL_KNOWN):
            return self._best(image, None, *self._wider(image, self.course.expected))
        seen = self._examine(image, self.course.expected, self._last is None)
        if seen.look is None:
            return seen
        doubtful = seen.chance < self.sure or seen.identity < RECOGNISED
        wide = self._frame - self._surveyed >= (RETRY if seen.chance < self.sure else SURVEY // (1 + doubtful)) or seen.chance < self.lost_below
        if not wide:
            near = seen.around[seen.around.scores > 0.2]
            return self._best(image, seen, near, np.zeros((0, 4))) if len(near) > 1 or doubtful else seen
        found, similar = self._wider(image, self.course.expected, detect=not lost)
        return self._best(image, seen, Detections.joined([seen.around, found]), similar)

    def _examine(self, image: Image, place: Array, leapt: bool, lead: bool = False) -> Sighting:
        """What the tracker finds at `place`, with the detector's and the memory's word on it."""
        estimate, last = self.tracker.look(image, place), self._last
        if lead and iou(estimate.box, place) < 0.3:
            estimate = Estimate(place, 0.2 * (self._usual or 1))
        leapt = leapt or self.course.strays(estimate.box)
        share = (estimate.confidence + 0.05) / ((self._usual or max(estimate.confidence, 0.5)) + 0.05)
        calm = last and not leapt and not self._probation and last.chance >= self.sure and share > FALLEN
        if last and calm and self._frame - self._checked < self.interval:
            correction = centres(last.box) - centres(last.estimate.box)
            return Sighting(inside(estimate.box + [*correction, 0, 0], image), last.logit, estimate)
        self._checked = self._frame
        around = self.search.near(image, estimate.box)
        box, score = self.framing.fuse(around, estimate.box, leapt)
        boxes = inside(box, image)[None]
        looks = self.identity.looks(image, boxes)
        identity = self.identity(looks)
        unbroken = not leapt and not self._probation
        (logit,) = self._weigh(boxes, identity, np.array([score]), tracker=np.log(min(share, 1)), unbroken=unbroken)
        return Sighting(boxes[0], logit, estimate, leapt, looks[0], identity[0], around)

    def _weigh(self, boxes: Array, identity: Array, scores: Array, **more: float) -> Array:
        evidence = self.framing.support(scores) | self.course.surprise(boxes)
        return self.judge(identity=np.minimum(identity, 5), **evidence, **more)

    def _wider(self, image: Image, around: Array, detect: bool = True) -> tuple[Detections, Array]:
        self._surveyed = self._frame
        return self.search.wider(image, around, detect and self.framing.strength > KNOWN, self.course.doubt > 1)

    def _leads(
        self, image: Image, found: Detections, similar: Array, taken: Array | None, overlap: float
    ) -> tuple[Array, Array, np.ndarray]:
        """The few boxes, apart from `taken`, that are most like the subject; their scores; and their looks."""
        boxes = np.vstack([self.framing.boxes(found), similar])
        scores = np.concatenate([found.scores, np.zeros(len(similar))])
        usable = np.abs(np.log(boxes[:, 2:] / self.course.size)).max(axis=1) < np.log(3)
        if taken is not None:
            usable &= iou(boxes, taken) < overlap
        if not usable.any():
            return boxes[:0], scores[:0], boxes[:0]
        boxes, scores = boxes[usable], scores[usable]
        chosen: list[int] = []
        for index in np.argsort(-self._weigh(boxes, self.identity.by_colour(image, boxes) - 3, scores)):
            if len(chosen) < LEADS and not (iou(boxes[chosen], boxes[index]) > SAME).any():
                chosen.append(index)
        return boxes[chosen], scores[chosen], self.identity.looks(image, boxes[chosen])

    def _best(self, image: Image, seen: Sighting | None, found: Detections, similar: Array) -> Sighting | None:
        """`seen`, unless a lead proves better. Beside a sure sighting, the leads are noted as strangers."""
        boxes, scores, looks = self._leads(image, found, similar, seen.box if seen else None, SAME)
        if not len(boxes):
            return seen
        identity = self.identity(looks)
        logits = self._weigh(boxes, identity, scores)
        best, bar = logits.argmax(), -np.inf if seen is None else seen.logit + SWITCH * (not seen.leapt)
        if logits[best] > bar and expit(logits[best]) > PLAUSIBLE:
            other = self._examine(image, inside(boxes[best], image), leapt=True, lead=True)
            if other.logit > bar and other.chance >= self.found_above:
                return other
        if seen and seen.chance >= self.sure and not (seen.leapt or self._probation):
            self.identity.reject(looks[(iou(boxes, seen.box) < CROWDED) & (identity < seen.identity - 2)])
        return seen

    def _learn(self, image: Image, seen: Sighting) -> None:
        confidence = seen.estimate.confidence
        self._usual = confidence if self._usual is None else 0.9 * self._usual + 0.1 * confidence
        self.tracker.learn(image, seen.box)
        if seen.look is None:
            return
        self.framing.learn(seen.around, seen.estimate.box)
        self.course.trust(seen.box)
        if seen.identity > POSSIBLE:
            self.identity.confirm(seen.look, seen.chance, self._clock, seen.identity > RECOGNISED)
        if seen.identity > RECOGNISED:
            self.course.anchor()
            self.search.remember(image, seen.box)
