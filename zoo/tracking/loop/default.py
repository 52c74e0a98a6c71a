"""`loop=default`: it follows the subject among its neighbours, says when it is gone, and finds it again."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from zoo.detection.base import Detector, NoDetector
from zoo.structures.boxes import Array, Image, centres, from_centres, intersection, iou
from zoo.tracking import selection
from zoo.tracking.camera import CameraMotion, CameraSetting, check_camera
from zoo.tracking.loop.appearance import AppearanceModel
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.base import Loop
from zoo.tracking.loop.calibration import Calibration
from zoo.tracking.loop.candidates import Candidate, CandidateScorer
from zoo.tracking.loop.embedding import ColourEmbedder, Embed
from zoo.tracking.loop.motion import ConstantVelocity, Motion
from zoo.tracking.loop.neighbours import Neighbours
from zoo.tracking.loop.prior import MotionPrior
from zoo.tracking.loop.proposals import Proposer
from zoo.tracking.loop.search import Search
from zoo.tracking.loop.states import Measurement, Phase, StateMachine
from zoo.tracking.loop.subject import SubjectModel
from zoo.tracking.loop.tuning import Tuning
from zoo.tracking.single.base import Estimate, Result, ShortTermTracker
from zoo.tracking.single.steering import Steerable, Steered, inside, visible_part
from zoo.validation import check_bool, check_number

MAX_LOGIT, MAX_RESUMPTIONS = 8, 5


class DefaultLoop(Loop):
    """Verifies the tracker at least every `interval` frames, and at once if anything about it changes.

    A track continues while its probability is at least `lost_below`, and resumes at `found_above`. Models are
    updated from `sure`. A subject that is not seen is `occluded` for `patience` seconds, and then `lost`.
    With `tighten`, a clearly loose first box is shrunk to its object.
    Without a `detector` there are no detections, and without an `embedder` it uses colour histograms alone.
    """

    def __init__(
        self,
        tracker: ShortTermTracker,
        detector: Detector | None = None,
        embedder: Embed | None = None,
        bank: Bank | None = None,
        motion: Motion | None = None,
        camera: CameraSetting = "auto",
        judge: Calibration | None = None,
        tuning: Tuning | None = None,
        interval: int = 3,
        sure: float = 0.93,
        found_above: float = 0.7,
        lost_below: float = 0.3,
        patience: float = 0.39,
        tighten: bool = True,
    ) -> None:
        for name, threshold in (("sure", sure), ("found_above", found_above), ("lost_below", lost_below)):
            check_number(f"loop.{name}", threshold, 0, 1)
        self.interval = check_number("loop.interval", interval, 1, 1e6)
        check_number("loop.patience", patience, 0, 1e6)
        self.tighten = check_bool("loop.tighten", tighten)
        camera = check_camera("loop.camera", camera, CameraMotion(side=320, corners=60))
        self.tuning = tuning = tuning or Tuning()
        self.tracker = tracker if isinstance(tracker, Steerable) else Steered(tracker)
        self.detector = NoDetector() if detector is None else detector
        embedder = ColourEmbedder() if embedder is None else embedder
        appearance = AppearanceModel(embedder, bank or Bank(quality=0.0), tuning)
        self.prior = MotionPrior(motion or ConstantVelocity(), camera, tuning)
        self.subject = SubjectModel(self.tracker, appearance, self.prior, Search(self.detector), tuning)
        self.neighbours, self.proposer = Neighbours(tuning), Proposer(self.subject)
        models = (judge or Calibration()).models(appearance.embedder)
        self.scorer = CandidateScorer(self.subject, self.neighbours, models)
        self.machine = StateMachine(lost_below, found_above, sure, patience, tuning)

    def select(self, image: Image, prompt: Array) -> Array:
        if len(prompt) == 4 and self.tighten:
            return selection.tighten(image, prompt, self.detector)
        return super().select(image, prompt)

    def begin(self, image: Image, box: Array) -> None:
        box = inside(box, image)
        self.subject.start(image, box)
        for part in (self.machine, self.neighbours, self.proposer):
            part.start()
        self._best: Candidate | None = None
        self._verified, self._unverified, self._shift, self._resize = 0.0, np.inf, np.zeros(2), np.ones(2)
        own, *others = self.scorer.associate(
            image, self.proposer.around(image, Estimate(box, 1), True), box, 1
        )
        self.neighbours.remove(own.track)
        self._note_distractors(image, box, others, at_start=True)

    def reidentify(self, image: Image, elapsed: float) -> Result:
        if not self.machine.is_lost:
            self.neighbours.start()
        self.machine.lose()
        self.prior.forget_position()
        return self.step(image, elapsed, self.tuning.cut_identity)

    def step(self, image: Image, elapsed: float, min_identity: float = -np.inf) -> Result:
        machine, self.scorer.shortlist = self.machine, []
        self.subject.advance(image, elapsed)
        self.neighbours.advance(self.prior.warp, elapsed, machine.phase is Phase.TRACKING)
        due = self.subject.clock - self._verified >= self.tuning.verify_period
        if machine.phase is Phase.LOST and not due:
            machine.update(
                Measurement(machine.probability * (machine.probability < machine.found_above)), elapsed
            )
            return Result("lost", None, machine.probability)
        estimate = self._track(image)
        if estimate and not due and self._is_steady(image, estimate):
            return self._carry_on(image, estimate)
        interval, self._verified, self._unverified = (
            self.subject.clock - self._verified,
            self.subject.clock,
            0,
        )
        candidates = self._candidates(image, estimate)
        best, probability = self.scorer.choose(image, candidates, estimate)
        if best and best.evidence["identity"] < min_identity:
            best, probability = None, 0.0
        was_lost = machine.is_lost
        phase = machine.update(self._measurement(best, probability), elapsed)
        self._best = best
        if best and best.estimate and phase is Phase.TRACKING:
            box = self._accept(image, best, best.estimate, interval)
            self._watch_neighbours(image, box, best, candidates)
            return self._tracking(image, box, best.estimate)
        self.scorer.check_exchange(image, candidates, 1.0)
        self.subject.appearance.retract()
        self.prior.missed(not was_lost)
        occluded = phase is Phase.OCCLUDED and not self.prior.exited
        self.neighbours.touch(self.prior.expected if occluded else None)
        if occluded:
            return Result("occluded", visible_part(self.prior.expected, image), probability)
        return Result("lost", None, probability)

    def track_evidence(self) -> dict[str, float]:
        """The inputs of the reported confidence. A frame's probability assumes that all earlier ones were right."""
        return {
            "logit": float(np.clip(logit(self.machine.probability), -MAX_LOGIT, MAX_LOGIT)),
            "resumptions": float(np.log1p(min(self.machine.resumptions, MAX_RESUMPTIONS))),
            "crowd": float(np.log1p(self.neighbours.crowd)),
        }

    def _track(self, image: Image) -> Estimate | None:
        """The short-term tracker's result at the likeliest place, if there is one."""
        if not self.machine.is_lost:
            estimate = self.tracker.look(image, self.prior.expected)
            return replace(estimate, box=self.subject.anchor.limit(estimate.box))
        if self.machine.phase is Phase.CONFIRMING and self._best:
            return self.tracker.look(image, inside(self._best.track.box, image))
        return self.tracker.look(image, self.prior.expected) if self.proposer.needs_tracker else None

    def _is_steady(self, image: Image, estimate: Estimate) -> bool:
        """Whether the tracker's box needs no verification."""
        return (
            self.machine.may_learn
            and not self.subject.recognition.pending
            and self._unverified + 1 < self.interval
            and self.subject.relative_confidence(estimate) >= self.tuning.confidence_drop
            and bool(self.prior.is_near(estimate.box[None])[0])
            and self.neighbours.cover(estimate.box[None])[0] <= self.tuning.max_overlap
            and self.scorer.colour_identity(image, estimate.box) > self.tuning.steady_identity
        )

    def _carry_on(self, image: Image, estimate: Estimate) -> Result:
        self._unverified += 1
        size = estimate.box[2:] * self._resize
        box = inside(from_centres(centres(estimate.box) + self._shift, size), image)
        self.prior.seen(box, True)
        self.tracker.learn(image, box)
        return self._tracking(image, box, estimate)

    def _tracking(self, image: Image, box: Array, estimate: Estimate) -> Result:
        confidence = float(expit(self.scorer.models["confidence"](self.track_evidence())))
        return Result("tracking", visible_part(box, image), confidence, estimate.mask)

    def _candidates(self, image: Image, estimate: Estimate | None) -> list[Candidate]:
        machine = self.machine
        if estimate and machine.phase is not Phase.LOST:
            crowded = self.neighbours.nearest(estimate.box) < self.tuning.crowd_radius
            proposals = self.proposer.around(image, estimate, crowded or not machine.may_learn)
        else:
            promising = self._best if machine.probability > self.tuning.hint_probability else None
            hint = inside(promising.track.box, image) if promising else None
            proposals = self.proposer.anywhere(image, estimate, hint, machine.missing)
        tracked = estimate.box if estimate and not machine.is_lost else None
        return self.scorer.associate(
            image, proposals, tracked, machine.probability * (machine.phase is Phase.TRACKING)
        )

    def _measurement(self, best: Candidate | None, probability: float) -> Measurement:
        covered = self.neighbours.cover(self.prior.expected[None])[0] > 2 * self.tuning.max_overlap
        if best is None:
            return Measurement(covered=covered, exited=self.prior.exited)
        again = self.machine.is_lost and self._best is not None and self._best.track is best.track
        out_of_reach = bool(best.evidence["out_of_reach"])
        return Measurement(probability, best.continues or again, out_of_reach, covered, self.prior.exited)

    def _accept(self, image: Image, best: Candidate, estimate: Estimate, elapsed: float) -> Array:
        """`best` is the subject. Returns its box."""
        subject, box, identity = self.subject, inside(best.box, image), best.evidence["identity"]
        covered = best.evidence["covered"] > self.tuning.max_overlap
        contested = any(
            one.score and one.logit > best.logit - 2 and iou(one.box, box) < 0.4
            for one in self.scorer.shortlist
        )
        subject.recognition.update(identity, covered or contested or not best.continues, elapsed)
        if not best.continues:
            subject.appearance.retract()
            if best.score:
                subject.anchor.start(box)
        box = subject.anchor.check(image, box, best.score > 0)
        self._shift = centres(box) - centres(estimate.box)
        self._resize = (box[2:] / estimate.box[2:]) ** self.tuning.size_carry
        self.prior.seen(box, best.continues, self.tuning.covered_trust if covered else 1)
        self.prior.learn_size(box, covered)
        self.neighbours.remove(best.track)
        self.neighbours.touch(box)
        if self.machine.may_learn and not subject.recognition.pending:
            subject.learn(image, box, estimate, self.proposer.found)
            subject.learn_appearance(image, box, best.descriptor, identity)
        return box

    def _watch_neighbours(
        self, image: Image, box: Array, best: Candidate, candidates: list[Candidate]
    ) -> None:
        """Note the objects beside the subject at `box`, but for those that may yet prove to be the subject."""
        identity, pending = best.evidence["identity"], self.subject.recognition.pending
        others = [one for one in candidates if one.track is not best.track]
        if pending:
            self.scorer.check_exchange(image, others, identity)
            others = [one for one in others if not one.track.has_crossed]
        if self.machine.is_settled:
            limit = max(identity + self.tuning.rival_margin, 0)
            self._note_distractors(image, box, [one for one in others if one.evidence["identity"] < limit])

    def _note_distractors(
        self, image: Image, box: Array, others: list[Candidate], at_start: bool = False
    ) -> None:
        """Count the `others` that lie apart from the subject's `box`, and store the appearance of some."""
        shared = [intersection(one.box, box) / min(one.box[2:].prod(), box[2:].prod()) for one in others]
        apart = [one for one, share in zip(others, shared, strict=True) if share < self.tuning.apart_overlap]
        for one in apart:
            one.track.apart += self.tuning.neighbour_hits if at_start else 1
        due = [one for one in apart if self.neighbours.is_distractor(one.track) and one.track.is_due]
        due.sort(key=lambda one: (one.track.stored > -np.inf, -one.evidence["identity"]))
        for one in due if at_start else due[:1]:
            self.subject.appearance.add_distractor(image, one.box, one.descriptor)
            one.track.stored = one.track.age
