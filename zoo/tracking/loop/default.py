"""`loop=default`: it knows when the subject is gone, and finds the same one again."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from zoo.detection.base import Detector, NoDetector
from zoo.structures.boxes import Array, Image, centres, iou
from zoo.structures.detections import Detections
from zoo.tracking.camera import CameraMotion, CameraSetting, check_camera
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.base import Loop
from zoo.tracking.loop.course import LONGEST_COAST, Course
from zoo.tracking.loop.embedding import ColourEmbedder, Embed
from zoo.tracking.loop.framing import Framing
from zoo.tracking.loop.identity import Identity
from zoo.tracking.loop.judge import Judge
from zoo.tracking.loop.motion import ConstantVelocity, Motion
from zoo.tracking.loop.search import Search
from zoo.tracking.loop.witnesses import Witnesses
from zoo.tracking.single.base import Estimate, Result, ShortTermTracker
from zoo.tracking.single.steering import Steerable, Steered, inside, visible_part
from zoo.validation import check_number

FALLEN = 0.7
"""The tracker's confidence has fallen if it is under this share of its usual one."""
USUAL_RATE, FAINT = 0.1, 0.05
KNOWN, WELL_KNOWN = 0.25, 0.55
"""The `Framing.strength` from which the detector helps in a search, and from which it can lead one."""
SURVEY, RETRY = 24, 3
"""Frames between wide searches: for strangers while the subject is sure, and for it while it is not."""
ROAM_AFTER = 1.0
"""Seconds of doubt after which the search sweeps the whole image."""
SWITCH = 1.0
"""The log odds by which another box must beat an unbroken track."""
PROBATION = 3
"""After a break, this many sure frames come before anything is learned."""
RECOGNISED, POSSIBLE, STRANGER_GAP = 0.0, -4.0, 2.0
"""Log odds by looks: of the subject, of a new side to it, and by how much a stranger must fall short."""
REIDENTIFIED = RECOGNISED + STRANGER_GAP
"""The log odds by appearance that a box needs in another shot."""
APART, NOTABLE = 0.15, 0.2
"""A stranger overlaps the subject by less than this IoU. Near the subject, it needs this score."""
NOWHERE = np.zeros((0, 4))


@dataclass(frozen=True)
class Sighting:
    """A box that may be the subject. It has a `look` if it was checked, and not just carried on."""

    box: Array
    logit: float
    estimate: Estimate
    leapt: bool = False
    """Whether it breaks with the last frame's box."""
    look: np.ndarray | None = None
    identity: float = 0.0
    around: Detections = field(default_factory=Detections)
    backed: bool = True
    """False if the memory does not recognise it and a detector that should see it does not."""

    @property
    def chance(self) -> float:
        return float(expit(self.logit))


class DefaultLoop(Loop):
    """Checks the tracker every `interval` frames, and at once if its confidence falls or colours change.

    A track goes on while its chance is over `lost_below`, and is taken up again at `found_above`. It is
    learned from at `sure`, which a box also needs if neither the memory nor the detector backs it.
    A subject that is not seen is `occluded` for `patience` seconds, and then `lost`.
    Without a `detector` there are no detections, and without an `embedder` it uses colour histograms.
    """

    def __init__(
        self,
        tracker: ShortTermTracker,
        detector: Detector | None = None,
        embedder: Embed | None = None,
        bank: Bank | None = None,
        motion: Motion | None = None,
        camera: CameraSetting = "auto",
        judge: Judge | None = None,
        interval: int = 3,
        sure: float = 0.93,
        found_above: float = 0.7,
        lost_below: float = 0.3,
        patience: float = 0.19,
    ) -> None:
        for name, chance in (("sure", sure), ("found_above", found_above), ("lost_below", lost_below)):
            check_number(f"loop.{name}", chance, 0, 1)
        check_number("loop.interval", interval, 1, 1e6)
        check_number("loop.patience", patience, 0, 1e6)
        camera = check_camera("loop.camera", camera, CameraMotion(side=320, corners=60))
        detector = NoDetector() if detector is None else detector
        embedder = ColourEmbedder() if embedder is None else embedder
        bank, motion, judge = bank or Bank(quality=0.0), motion or ConstantVelocity(), judge or Judge()
        self.tracker = tracker if isinstance(tracker, Steerable) else Steered(tracker)
        self.identity, self.course, self.framing = Identity(embedder, bank), Course(motion, camera), Framing()
        self.search = Search(detector)
        self.witnesses = Witnesses(self.identity, self.course, self.framing, judge)
        self.interval, self.patience = interval, patience
        self.sure, self.found_above, self.lost_below = sure, found_above, lost_below

    def begin(self, image: Image, box: Array) -> None:
        box = inside(box, image)
        for part in (self.tracker, self.identity, self.search, self.course):
            part.start(image, box)
        self.framing.start(self.search.near(image, box), box)
        self._last: Sighting | None = Sighting(box, np.inf, Estimate(box, 1.0))
        self._usual: float | None = None
        self._clock = self._hidden = 0.0
        self._frame, self._checked, self._surveyed, self._probation = 0, -self.interval, 0, 0
        if others := self.witnesses.leads(image, *self._wider(image), box):
            self.identity.reject(others.looks[iou(others.boxes, box) < APART])

    def reidentify(self, image: Image, elapsed: float) -> Result:
        self._last, self._hidden = None, max(self._hidden, self.patience)
        self.course.doubt = max(self.course.doubt, LONGEST_COAST)
        return self.step(image, elapsed, REIDENTIFIED)

    def step(self, image: Image, elapsed: float, least_identity: float = -np.inf) -> Result:
        self._frame, self._clock = self._frame + 1, self._clock + elapsed
        self.course.advance(image, elapsed)
        seen = self._find(image)
        if seen and seen.identity < least_identity:
            seen = None
        chance = seen.chance if seen else 0.0
        if seen is None or chance < self._bar(seen):
            self._last, self._hidden = None, self._hidden + elapsed
            self.identity.retract()
            self.course.missed()
            if self._hidden < self.patience and self.course.in_view:
                return Result("occluded", visible_part(self.course.expected, image), chance)
            return Result("lost", None, chance)
        self._last, self._hidden = seen, 0.0
        self.course.seen(seen.box, chance * seen.backed, seen.leapt)
        if seen.leapt:
            self.identity.retract()
            self._probation = PROBATION
        if chance >= self.sure and seen.backed:
            self._probation = max(0, self._probation - 1)
            if not self._probation:
                self._learn(image, seen)
        return Result("tracking", visible_part(seen.box, image), chance)

    def _bar(self, seen: Sighting) -> float:
        """The chance that `seen` needs to be reported."""
        return self.sure if not seen.backed else self.found_above if seen.leapt else self.lost_below

    def _find(self, image: Image) -> Sighting | None:
        """The best sighting: where it is expected, then among the detections near that, then farther off."""
        lost = self._hidden > self.patience
        if lost and (self._frame % 2 or self.framing.strength > WELL_KNOWN):
            return self._best(image, None, *self._wider(image))
        seen = self._examine(image, self.course.expected, leapt=self._last is None)
        if seen.look is None:
            return seen
        unsure, unrecognised = seen.chance < self.sure, seen.identity < RECOGNISED
        pause = RETRY if unsure else SURVEY // 2 if unrecognised else SURVEY
        if self._frame - self._surveyed >= pause or seen.chance < self._bar(seen):
            found, similar = self._wider(image, detect=not lost)
            return self._best(image, seen, Detections.joined([seen.around, found]), similar)
        return self._best(image, seen, seen.around[seen.around.scores > NOTABLE], NOWHERE)

    def _examine(self, image: Image, place: Array, leapt: bool, lead: bool = False) -> Sighting:
        """What the tracker finds at `place`, checked by the detector and the memory if that is due."""
        estimate, last = self.tracker.look(image, place), self._last
        usual = self._usual or max(estimate.confidence, 0.5)
        if lead and iou(estimate.box, place) < 0.3:  # the tracker does not see it, which is not the last word
            estimate = Estimate(place, 0.2 * usual)
        leapt = leapt or self.course.strays(estimate.box)
        share, unbroken = (estimate.confidence + FAINT) / (usual + FAINT), not (leapt or self._probation)
        calm = unbroken and share > FALLEN and self._frame - self._checked < self.interval
        calm = calm and self.identity.by_colour(image, estimate.box[None])[0] > POSSIBLE / 2
        if calm and last and last.chance >= self.sure and last.backed:
            correction = centres(last.box) - centres(last.estimate.box)
            return Sighting(inside(estimate.box + np.append(correction, (0, 0)), image), last.logit, estimate)
        self._checked = self._frame
        around = self.search.near(image, estimate.box)
        fused, score = self.framing.fuse(around, estimate.box, leapt)
        box, tracker = inside(fused, image), np.log(min(share, 1))
        heard = self.witnesses.hear(image, box[None], np.array([score]), tracker=tracker, unbroken=unbroken)
        backed = heard.identity[0] > RECOGNISED or score > 0 or self.framing.strength < KNOWN
        return Sighting(
            box, heard.logits[0], estimate, leapt, heard.looks[0], heard.identity[0], around, backed
        )

    def _wider(self, image: Image, detect: bool = True) -> tuple[Detections, Array]:
        self._surveyed, detect = self._frame, detect and self.framing.strength > KNOWN
        return self.search.wider(image, self.course.expected, detect, self.course.doubt > ROAM_AFTER)

    def _best(
        self, image: Image, seen: Sighting | None, found: Detections, similar: Array
    ) -> Sighting | None:
        """`seen`, unless a lead proves better. Beside a recognised subject, leads are noted as strangers."""
        leads = self.witnesses.leads(image, found, similar, seen.box if seen else None)
        if leads is None:
            return seen
        bar = -np.inf if seen is None else seen.logit + SWITCH * (not seen.leapt)
        if leads.logits.max() > max(bar, 0):
            other = self._examine(
                image, inside(leads.boxes[leads.logits.argmax()], image), leapt=True, lead=True
            )
            if other.logit > bar and other.chance >= self.found_above:
                return other
        if seen and seen.identity > RECOGNISED and not (seen.leapt or self._probation):
            unlike = leads.identity < min(seen.identity - STRANGER_GAP, RECOGNISED + STRANGER_GAP)
            self.identity.reject(leads.looks[unlike & (iou(leads.boxes, seen.box) < APART)])
        return seen

    def _learn(self, image: Image, seen: Sighting) -> None:
        usual = self._usual or seen.estimate.confidence
        self._usual = usual + USUAL_RATE * (seen.estimate.confidence - usual)
        self.tracker.learn(image, seen.box)
        if seen.look is None:
            return
        recognised = seen.identity > RECOGNISED
        self.course.trust(seen.box)
        if recognised or self.framing.strength > KNOWN:
            self.framing.learn(seen.around, seen.estimate.box)
        if seen.identity > POSSIBLE:
            self.identity.confirm(seen.look, seen.chance, self._clock, recognised)
        if recognised:
            self.course.anchor()
            self.search.remember(image, seen.box)
