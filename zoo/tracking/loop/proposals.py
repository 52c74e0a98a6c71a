"""Which window to search in each frame, and the distinct boxes that the searches propose."""

import numpy as np

from zoo.structures.boxes import Array, Image, iou
from zoo.structures.detections import Detections
from zoo.tracking.loop.search import CROWDED, NEAR, SWEEP, WIDE, Window
from zoo.tracking.loop.subject import SubjectModel
from zoo.tracking.single.base import Estimate

MAX_PROPOSALS, MAX_SIZE_RATIO, SAME_OBJECT, SAME_PATCH = 16, 3, 0.4, 0.2
PATCH_PERIOD = 3
"""With a reliable detector, only one search for a lost subject in this many also matches patches."""
PATCH, PEAK = -1, -2
"""The classes of proposals that are no detections: a matching patch, and a peak of the tracker's response."""
_NO_BOXES = np.zeros((0, 4))


def _undetected(boxes: Array, source: int = PATCH) -> Detections:
    return Detections(boxes, np.zeros(len(boxes)), np.full(len(boxes), source))


class Proposer:
    """Each search returns proposals. `found` then holds its raw detections, or None if it ran no detector."""

    def __init__(self, subject: SubjectModel) -> None:
        self.subject, self.tuning = subject, subject.tuning

    def start(self) -> None:
        self.found: Detections | None = None
        self._surveyed, self._searches = -np.inf, 0

    @property
    def needs_tracker(self) -> bool:
        """Whether the next search for a lost subject should also run the tracker at its predicted place."""
        weak = self.subject.detector.reliability <= self.tuning.strong_detector
        return weak and self._searches % PATCH_PERIOD == 0

    def around(self, image: Image, estimate: Estimate, wide: bool) -> Detections:
        """Around the tracker's box, which is the first proposal. A `wide` window takes in its neighbours."""
        subject, due = self.subject, self.subject.clock - self._surveyed >= self.tuning.survey_period
        if not (wide or due):
            self.found = subject.search.detect(image, estimate.box, NEAR)
            return self._distinct(estimate, _NO_BOXES)
        self._surveyed = subject.clock if due else self._surveyed
        patches = self._survey(image, estimate.box, WIDE if due else CROWDED, False)
        if self.found is None and due:  # the detector may yet come to know the subject
            self.found = subject.search.detect(image, estimate.box, NEAR)
        return self._distinct(estimate, patches)

    def anywhere(
        self, image: Image, estimate: Estimate | None, hint: Array | None, missing: float
    ) -> Detections:
        """For a subject `missing` for so many seconds: near a `hint` or its prediction, then farther."""
        self._searches += 1
        place, periodic = self.subject.prior.expected, self._searches % PATCH_PERIOD == 0
        if hint is not None and not periodic:
            place = hint
        elif missing > self.tuning.sweep_after:
            place = self.subject.search.sweep(image, place)
        return self._distinct(estimate, self._survey(image, place, SWEEP, periodic))

    def _survey(self, image: Image, place: Array, window: Window, with_patches: bool) -> Array:
        search, reliability = self.subject.search, self.subject.detector.reliability
        self.found = search.detect(image, place, window) if reliability > self.tuning.weak_detector else None
        with_patches |= reliability <= self.tuning.strong_detector
        return search.similar(image, place) if with_patches else _NO_BOXES

    def _distinct(self, estimate: Estimate | None, patches: Array) -> Detections:
        """One box of a plausible size for each object. The tracker's comes first, as its detection if any."""
        model = self.subject.detector
        parts = [model.aligned(self.found or Detections()), _undetected(patches)]
        if estimate:
            match = model.match(parts[0], estimate.box)
            own = _undetected(estimate.box[None]) if match is None else parts[0][match : match + 1]
            parts = [own, parts[0], _undetected(estimate.peaks.boxes, PEAK), parts[1]]
        every = Detections.joined(parts)
        usable = np.abs(np.log(every.boxes[:, 2:] / self.subject.prior.size)).max(axis=1) < np.log(
            MAX_SIZE_RATIO
        )
        usable[: bool(estimate)] = True
        # Patches and peaks are placed coarsely, so less overlap makes them duplicates.
        limits = np.where(every.scores > 0, SAME_OBJECT, SAME_PATCH)[:, None]
        same, kept = iou(every.boxes[:, None], every.boxes[None]) > limits, list[int]()
        for index in np.flatnonzero(usable).tolist():
            if not same[index, kept].any():
                kept.append(index)
        every = every[np.array(kept, np.int64)]
        centre = estimate.box[:2] if estimate else self.subject.prior.expected[:2]
        # In a crowd, detections go before patches, and near ones before far ones.
        rank = np.lexsort((np.linalg.norm(every.boxes[:, :2] - centre, axis=1), every.scores == 0))
        return every[np.union1d(rank[:MAX_PROPOSALS], np.arange(bool(estimate)))]
