"""One frame's candidates for the subject: associated with the neighbours' tracks, scored, and compared."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.structures.boxes import Array, Image, iou
from zoo.structures.detections import Detections
from zoo.tracking.loop.calibration import Logistic
from zoo.tracking.loop.neighbours import Entry, Neighbour, Neighbours, Observations
from zoo.tracking.loop.proposals import PEAK
from zoo.tracking.loop.subject import SubjectModel
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import inside

MAX_IDENTITY = 5
"""Appearance gives no higher log odds than this: an identical object would have them too."""
RIVALS = 3
"""The most candidates, beside the tracker's, that the embedder runs on in one frame."""
EMBED_ABOVE, TRACK_ABOVE = (-9, 4), (-3, 1)
"""The embedder, or the tracker, runs on a rival from these log odds, and up to this deficit."""
AGREEMENT, SAME_OBJECT, DISTINCT = 0.3, 0.5, 0.1
"""IoUs: from which the tracker confirms a proposal; from which it is on a distractor; and of two objects."""
CORRECTION_DECAY = 0.8


@dataclass(frozen=True)
class Candidate:
    """A box that may be the subject. Its `evidence` holds the inputs of its `logit`."""

    box: Array
    score: float
    """Its detection's, or 0."""
    track: Neighbour
    descriptor: np.ndarray
    evidence: dict[str, float]
    logit: float = 0.0
    estimate: Estimate | None = None
    """What the short-term tracker found there, once it has run."""

    @property
    def continues(self) -> bool:
        """Whether it continues the subject's track of the last frame."""
        return bool(self.evidence["continues"])


def with_identity(evidence: dict[str, float], identity: float) -> dict[str, float]:
    """With the log odds by appearance."""
    return evidence | {"identity": min(identity, MAX_IDENTITY)}


class CandidateScorer:
    """Scores by colours first, and spends the embedder and the tracker on the likeliest candidates only."""

    def __init__(self, subject: SubjectModel, neighbours: Neighbours, models: dict[str, Logistic]) -> None:
        self.subject, self.neighbours, self.models = subject, neighbours, models
        self.shortlist: list[Candidate] = []
        """The candidates that the last `choose` compared."""

    def colour_identity(self, image: Image, box: Array) -> float:
        """The log odds that `box` is the subject, by its colours alone."""
        appearance = self.subject.appearance
        return float(self.models["colour"](appearance.cues(appearance.colours(image, box[None])))[0])

    def associate(
        self, image: Image, proposals: Detections, tracked: Array | None, last: float
    ) -> list[Candidate]:
        """Update the neighbours' tracks with the proposals, and score each with no network.

        The subject competes for them if it was `tracked` to some box. `last` is its probability in the last
        frame, or 0 if it was not seen.
        """
        if not len(proposals):
            return []
        appearance, prior, boxes = self.subject.appearance, self.subject.prior, proposals.boxes
        colours, motion = appearance.colours(image, boxes), prior.evidence(boxes)
        distances, detected = (
            appearance.colour_distance(colours),
            proposals.scores > self.subject.tuning.backing_score,
        )
        if self.subject.detector.reliability <= self.subject.tuning.weak_detector:
            detected |= proposals.classes == PEAK
        places = zip(motion["innovation"], motion["uncertainty"], ~prior.reachable(boxes), strict=True)
        seen = Observations(boxes, detected, colours, distances, [Entry(*place) for place in places])
        costs = (
            None
            if tracked is None
            else self.neighbours.subject_costs(seen, prior.expected, prior.unseen, tracked)
        )
        tracks, contested = self.neighbours.update(seen, costs, prior.exited)
        cues, continues = appearance.cues(colours), prior.is_near(boxes) & (last > 0)
        # The camera may have jumped unmeasured, so an unlikely first position must not count for ever.
        fading = 1 + (prior.unseen / self.subject.tuning.entry_memory / (1 + self.neighbours.crowd)) ** 2
        evidence: dict[str, np.ndarray] = cues | motion | self.subject.detector.evidence(proposals)
        evidence |= {
            "identity": self.models["colour"](cues),
            "continues": continues,
            "last_doubt": continues * -np.log(last or 1),
            "first_innovation": ~continues * [track.first.innovation / fading for track in tracks],
            "first_uncertainty": ~continues * [track.first.uncertainty for track in tracks],
            "out_of_reach": ~continues * [track.first.out_of_reach for track in tracks],
            "seen_apart": np.array([min(track.apart, 1) for track in tracks]),
            "contested": contested,
            "crossed": continues & self.subject.recognition.pending & self.neighbours.has_crossed(),
            "covered": (cover := self.neighbours.cover(boxes)),
            "track_covered": continues * cover,
            "exited": np.full(len(boxes), prior.exited),
        }
        rows = [dict(zip(evidence, row, strict=True)) for row in np.array([*evidence.values()]).T.tolist()]
        columns = zip(boxes, proposals.scores.tolist(), tracks, colours, rows, strict=True)
        return [self._scored(Candidate(*column)) for column in columns]

    def choose(
        self, image: Image, candidates: list[Candidate], estimate: Estimate | None, lowest: float = 0.0
    ) -> tuple[Candidate | None, float]:
        """The best candidate that is no distractor, and its probability against the others and against none.

        The tracker's `estimate` belongs to the first candidate. `lowest` is its lowest confidence since the
        last frame in which the subject was tracked.
        """
        free = [one for one in candidates if not self.neighbours.is_distractor(one.track)]
        by_colour, own = {one.track: one.logit for one in free}, []
        if estimate and free and free[0] is candidates[0]:
            own = self.embedded(image, [self._fused(free.pop(0), estimate, 1)])
            if self.subject.tracker.segments:
                own = [self._scored(own[0], mask_unbroken=max(0, 2 * lowest - 1))]
        bar = own[0].logit if own else -np.inf
        rivals = [one for one in free if one.logit > max(EMBED_ABOVE[0], bar - EMBED_ABOVE[1])]
        # With the corrections, a candidate that the networks turned down yields its place to the next.
        rivals.sort(key=lambda one: -one.logit - one.track.correction)
        rivals = sorted(self.embedded(image, rivals[:RIVALS]), key=lambda one: -one.logit)
        if rivals and rivals[0].logit > max(TRACK_ABOVE[0], bar - TRACK_ABOVE[1]):
            rivals[0] = self._tracked(image, rivals[0])
        self.shortlist = [*own, *rivals]
        for one in free:
            one.track.correction *= CORRECTION_DECAY
        for one in self.shortlist:
            one.track.correction = one.logit - by_colour[one.track]
        best = max((one for one in self.shortlist if one.estimate), key=lambda one: one.logit, default=None)
        if best is None or best.estimate is None:
            return None, 0.0
        others = [one for one in self.shortlist if iou(one.box, best.box) < DISTINCT]
        logits = [(one if one.estimate else self._with_estimate(one, best.estimate)).logit for one in others]
        margin = self.subject.tuning.ambiguity_margin
        tied = not best.continues and max(logits, default=-np.inf) > best.logit - margin
        if tied or (best.evidence["crossed"] and self.has_rival(best, margin)):
            return None, 0.0
        return best, float(np.exp(best.logit - np.logaddexp.reduce([0, best.logit, *logits])))

    def has_rival(self, best: Candidate, margin: float) -> bool:
        """Whether another detected object's log odds came within `margin` of the `best` candidate's."""
        tuning = self.subject.tuning
        return any(
            one.score > tuning.backing_score and one.logit > best.logit - margin
            for one in self.shortlist
            if iou(one.box, best.box) < AGREEMENT + DISTINCT
        )

    def _tracked(self, image: Image, candidate: Candidate) -> Candidate:
        estimate = self.subject.tracker.look(image, inside(candidate.box, image))
        taken = np.reshape(
            [track.box for track in self.neighbours.distractors() if not track.unseen], (-1, 4)
        )
        if iou(estimate.box, candidate.box) < AGREEMENT or (iou(taken, estimate.box) > SAME_OBJECT).any():
            return self._with_estimate(candidate, Estimate(candidate.box, 0.0))
        fused = self._fused(candidate, estimate, self.subject.tuning.redetection_gain)
        return fused if candidate.score else self.embedded(image, [fused])[0]

    def _fused(self, candidate: Candidate, estimate: Estimate, boost: float) -> Candidate:
        covered = candidate.evidence["covered"] > self.subject.tuning.max_overlap
        box = self.subject.fuse(estimate.box, candidate.box, candidate.score, covered, boost)
        motion = {name: float(value[0]) for name, value in self.subject.prior.evidence(box[None]).items()}
        return self._with_estimate(
            replace(candidate, box=box, evidence=candidate.evidence | motion), estimate
        )

    def _with_estimate(self, candidate: Candidate, estimate: Estimate) -> Candidate:
        drop = float(np.log(self.subject.relative_confidence(estimate)))
        alone = drop * (1 - candidate.evidence["detected"])
        # Unlike other trackers' confidences, SAM's says something by itself.
        mask = {"mask": 1.0, "mask_confidence": estimate.confidence} if self.subject.tracker.segments else {}
        return self._scored(replace(candidate, estimate=estimate), tracker=drop, tracker_alone=alone, **mask)

    def embedded(self, image: Image, candidates: list[Candidate]) -> list[Candidate]:
        """The candidates, described afresh at their boxes, and scored with the embedder too."""
        if not candidates:
            return []
        appearance, boxes = self.subject.appearance, np.array([candidate.box for candidate in candidates])
        descriptors = appearance.describe(image, boxes, appearance.colours(image, boxes))
        cues = appearance.cues(descriptors)
        cues["identity"] = self.models["appearance"](cues)
        return [
            self._scored(replace(one, descriptor=descriptors[i]), **{k: float(v[i]) for k, v in cues.items()})
            for i, one in enumerate(candidates)
        ]

    def _scored(self, candidate: Candidate, **more: float) -> Candidate:
        evidence = candidate.evidence | more
        evidence = with_identity(evidence, evidence["identity"])
        return replace(candidate, evidence=evidence, logit=float(self.models["candidate"](evidence)))
