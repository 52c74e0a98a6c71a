"""Which neighbours are ruled out as the subject, and the one way in which that can be undone."""

from dataclasses import replace

import numpy as np

from zoo.structures.boxes import Array, Image, intersection
from zoo.tracking.loop.candidates import RIVALS, Candidate, CandidateScorer
from zoo.tracking.loop.neighbours import Entry


class Exclusion:
    """An object that is seen apart from the subject becomes a distractor, for as long as its track lasts."""

    def __init__(self, scorer: CandidateScorer) -> None:
        self.scorer, self.subject, self.neighbours = scorer, scorer.subject, scorer.neighbours
        self.tuning = scorer.subject.tuning

    def start(self, image: Image, box: Array, others: list[Candidate]) -> None:
        """The user has shown the subject at `box`, so one sighting of the `others` is enough."""
        self._exclude(image, box, others, self.tuning.neighbour_hits, len(others))

    def update(
        self, image: Image, box: Array, best: Candidate, candidates: list[Candidate], settled: bool
    ) -> None:
        """The subject is `best`, at `box`. Objects that may yet prove to be the subject are not counted."""
        identity, others = (
            best.evidence["identity"],
            [one for one in candidates if one.track is not best.track],
        )
        for one in others:  # it is not the subject now, so it cannot become it by staying where it is
            one.track.first = replace(one.track.first, innovation=one.evidence["innovation"], uncertainty=0.0)
        if self.subject.recognition.pending:
            if best.evidence["covered"] <= self.tuning.max_overlap:
                self.review(image, others, identity)
            others = [one for one in others if not one.track.has_crossed]
        if settled:
            limit = max(identity + self.tuning.rival_margin, 0)
            self._exclude(image, box, [one for one in others if one.evidence["identity"] < limit], 1, 1)

    def review(self, image: Image, candidates: list[Candidate], identity: float) -> None:
        """Release a distractor's track that crossed the subject, and has evidently changed over to it.

        Its identity score must keep beating `identity`, and its colours must have changed toward the
        subject's. An identical object's never do.
        """
        tuning = self.tuning
        crossed = [
            one for one in candidates if one.track.has_crossed and self.neighbours.is_distractor(one.track)
        ]
        changed = [one for one in crossed if one.track.change > tuning.exchange_change]
        changed.sort(key=lambda one: -one.evidence["identity"])
        for one in self.scorer.embedded(image, changed[:RIVALS]):
            lead = one.evidence["identity"] - identity - tuning.recognition_margin
            one.track.lead = max(0, one.track.lead + lead)
            if one.track.lead > tuning.exchange_evidence:
                one.track.apart, one.track.lead, one.track.first = 0, 0.0, Entry()

    def _exclude(self, image: Image, box: Array, others: list[Candidate], hits: float, stored: int) -> None:
        """Count the `others` that lie apart from `box`, and store the appearance of `stored` at most."""
        shared = [intersection(one.box, box) / min(one.box[2:].prod(), box[2:].prod()) for one in others]
        apart = [one for one, share in zip(others, shared, strict=True) if share < self.tuning.apart_overlap]
        for one in apart:
            one.track.apart += hits
            one.track.twin = one.track.subject_distance < self.tuning.twin_distance
        due = [one for one in apart if self.neighbours.is_distractor(one.track) and one.track.is_due]
        due.sort(key=lambda one: (one.track.stored > -np.inf, -one.evidence["identity"]))
        for one in due[:stored]:
            self.subject.appearance.add_distractor(image, one.box, one.descriptor)
            one.track.stored = one.track.age
