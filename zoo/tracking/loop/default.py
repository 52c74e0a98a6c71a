"""`loop=default`: it follows the subject among its neighbours, says when it is gone, and finds it again."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from zoo import notices
from zoo.detection.base import Detector, NoDetector
from zoo.structures.boxes import Array, Image, centres, from_centres, iou
from zoo.tracking import selection
from zoo.tracking.camera import CameraMotion, CameraSetting, check_camera
from zoo.tracking.loop.appearance import AppearanceModel
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.base import Loop
from zoo.tracking.loop.calibration import Calibration
from zoo.tracking.loop.candidates import SAME_OBJECT, Candidate, CandidateScorer
from zoo.tracking.loop.confidence import TrackConfidence
from zoo.tracking.loop.detector_choice import better_detector
from zoo.tracking.loop.embedding import ColourEmbedder, Embed
from zoo.tracking.loop.exclusion import Exclusion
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


class DefaultLoop(Loop):
    """Verifies the tracker at least every `interval` frames, and at once if anything about it changes.

    A track continues while its probability is at least `lost_below`, and resumes at `found_above`. Models are
    updated from `sure`. A subject that is not seen is `occluded` for `patience` seconds, and then `lost`.
    So is one whose whole track has a confidence under `report_above`.
    With `tighten`, a clearly loose first box is shrunk to its object.
    Without a `detector` there are no detections, and without an `embedder` it uses colour histograms alone.
    One of `other_detectors` replaces `detector` for a subject that it sees clearly better in the first frame.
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
        sure: float = 0.85,
        found_above: float = 0.45,
        lost_below: float = 0.3,
        patience: float = 0.39,
        tighten: bool = True,
        report_above: float = 0.75,
        other_detectors: Mapping[str, Detector] | None = None,
    ) -> None:
        thresholds = {"sure": sure, "found_above": found_above, "lost_below": lost_below}
        for name, threshold in (thresholds | {"report_above": report_above}).items():
            check_number(f"loop.{name}", threshold, 0, 1)
        self.interval = check_number("loop.interval", interval, 1, 1e6)
        check_number("loop.patience", patience, 0, 1e6)
        self.tighten = check_bool("loop.tighten", tighten)
        camera = check_camera("loop.camera", camera, CameraMotion(side=320, corners=60))
        self.tuning = tuning = tuning or Tuning()
        self.tracker = tracker if isinstance(tracker, Steerable) else Steered(tracker)
        self.detector = NoDetector() if detector is None else detector
        self.other_detectors = other_detectors or {}
        self.chosen_detector: str | None = None
        """Which of `other_detectors` serves the current subject, if any."""
        embedder = ColourEmbedder() if embedder is None else embedder
        appearance = AppearanceModel(embedder, bank or Bank(quality=0.0), tuning)
        self.prior = MotionPrior(motion or ConstantVelocity(), camera, tuning)
        self.subject = SubjectModel(self.tracker, appearance, self.prior, Search(self.detector), tuning)
        self.neighbours, self.proposer = Neighbours(tuning), Proposer(self.subject)
        models = (judge or Calibration()).models(appearance.embedder)
        self.scorer = CandidateScorer(self.subject, self.neighbours, models)
        self.exclusion = Exclusion(self.scorer)
        self.machine = StateMachine(lost_below, found_above, sure, patience, tuning)
        self.confidence = TrackConfidence(models["confidence"], report_above, tuning)

    def select(self, image: Image, prompt: Array) -> Array:
        if len(prompt) == 4 and self.tighten:
            return selection.tighten(image, prompt, self.detector)
        return super().select(image, prompt)

    def begin(self, image: Image, box: Array) -> None:
        box = inside(box, image)
        self.chosen_detector = other = better_detector(self.detector, self.other_detectors, image, box)
        if other:
            notices.inform(f"Using detector.weights={other}: it sees this subject best")
        self.subject.search.detector = self.other_detectors[other] if other else self.detector
        self.subject.start(image, box)
        for part in (self.machine, self.neighbours, self.proposer, self.confidence):
            part.start()
        self._best: Candidate | None = None
        self._lowest_confidence = 1.0
        self._verified, self._unverified, self._shift, self._resize = 0.0, np.inf, np.zeros(2), np.ones(2)
        proposals = self.proposer.around(image, Estimate(box, 1), wide=True)
        own, *others = self.scorer.associate(image, proposals, box, 1)
        self.neighbours.remove(own.track)
        self.exclusion.start(image, box, others)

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
        since = self.subject.clock - self._verified
        if machine.phase is Phase.LOST and since < self.tuning.search_period:
            machine.wait(elapsed)
            return Result("lost", None, machine.probability)
        estimate = self._track(image)
        confidence = estimate.confidence if estimate and not machine.is_lost else 0
        self._lowest_confidence = min(self._lowest_confidence, confidence)
        if estimate and since < self.interval * self.tuning.frame_time and self._is_steady(image, estimate):
            return self._carry_on(image, estimate)
        self._verified, self._unverified, was_lost = self.subject.clock, 0, machine.is_lost
        candidates = self._candidates(image, estimate)
        best, probability = self.scorer.choose(image, candidates, estimate, self._lowest_confidence)
        if best and best.evidence["identity"] < max(min_identity, self.tuning.veto_identity):
            best = None
        resumptions = machine.resumptions
        phase, self._best = machine.update(self._measurement(best, probability), elapsed), best
        if best and best.estimate and phase is Phase.TRACKING:
            if machine.resumptions > resumptions:
                self.confidence.resume()
            self.confidence.verify(best.evidence, since)
            box = self._accept(image, best, best.estimate, since)
            self.exclusion.update(image, box, best, candidates, machine.is_settled)
            return self._tracking(image, box, best.estimate)
        self.exclusion.review(image, candidates, self.tuning.exchange_identity)
        self.subject.appearance.retract()
        self.prior.missed(not was_lost)
        occluded = phase is Phase.OCCLUDED and not self.prior.exited
        self.neighbours.touch(self.prior.expected if occluded else None)
        if occluded and self.confidence.reportable:
            return Result("occluded", visible_part(self.prior.expected, image), machine.probability)
        return Result("lost", None, machine.probability)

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
        """Report the tracker's box, with the corrections of the last verification."""
        self._unverified += 1
        box = from_centres(centres(estimate.box) + self._shift, estimate.box[2:] * self._resize)
        box = inside(box, image)
        self.prior.seen(box, True)
        self.tracker.learn(image, box)
        return self._tracking(image, box, estimate)

    def _tracking(self, image: Image, box: Array, estimate: Estimate) -> Result:
        self._lowest_confidence = estimate.confidence
        self.confidence.update(
            self.machine.probability, self.subject.detector.reliability, self.neighbours.crowd
        )
        if not self.confidence.reportable:
            return Result("lost", None, self.confidence.probability)
        return Result("tracking", visible_part(box, image), self.confidence.probability, estimate.mask)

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
        last = machine.probability if machine.phase is Phase.TRACKING else 0
        return self.scorer.associate(image, proposals, tracked, last)

    def _measurement(self, best: Candidate | None, probability: float) -> Measurement:
        covered = self.neighbours.cover(self.prior.expected[None])[0] > 2 * self.tuning.max_overlap
        if best is None:
            return Measurement(covered=covered, exited=self.prior.exited)
        last = self._best if self.machine.is_lost else None
        again = last is not None and bool(iou(last.track.box, best.track.box) > SAME_OBJECT)
        if not best.continues:  # each look-alike is another chance of a false match
            caution = self.tuning.crowd_caution * np.log1p(self.neighbours.crowd)
            twin = self.tuning.twin_caution * self.neighbours.twin_unaccounted
            caution = caution + twin if self.machine.is_lost else caution / 2
            # Part of a distractor can pass for a partly hidden subject.
            doubtful = best.evidence["covered"] > self.tuning.max_overlap and best.evidence["identity"] < 0
            probability = 0.0 if doubtful else float(expit(logit(probability) - caution))
        out_of_reach = bool(best.evidence["out_of_reach"])
        return Measurement(probability, best.continues or again, out_of_reach, covered, self.prior.exited)

    def _accept(self, image: Image, best: Candidate, estimate: Estimate, elapsed: float) -> Array:
        """`best` is the subject, `elapsed` seconds after the last verification. Returns its box."""
        subject, box, identity = self.subject, inside(best.box, image), best.evidence["identity"]
        covered = best.evidence["covered"] > self.tuning.max_overlap
        subject.recognition.update(
            identity,
            covered or self.scorer.has_rival(best, self.tuning.rival_margin) or not best.continues,
            elapsed,
        )
        if not best.continues:
            subject.appearance.retract()
            if best.score:
                subject.anchor.start(box)
        box = subject.anchor.check(image, box, best.score > self.tuning.backing_score)
        self._unverified = 0 if iou(box, estimate.box) > self.tuning.steady_iou else np.inf
        self._shift = centres(box) - centres(estimate.box)
        self._resize = (box[2:] / estimate.box[2:]) ** self.tuning.size_carry
        self.prior.seen(box, best.continues, self.tuning.covered_trust if covered else 1)
        self.prior.learn_size(box, covered or not np.allclose(visible_part(box, image), box))
        self.neighbours.remove(best.track)
        self.neighbours.touch(box)
        if self.machine.may_learn and not subject.recognition.pending:
            subject.learn(image, box, estimate, self.proposer.found)
            subject.learn_appearance(image, box, best.descriptor, identity)
        return box
