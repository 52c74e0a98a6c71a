"""The probability that the whole track is on the subject. A frame's own assumes no earlier mistake."""

import numpy as np
from scipy.special import expit, logit

from zoo.tracking.loop.calibration import Logistic
from zoo.tracking.loop.embedding import INITIAL_DISTANCE
from zoo.tracking.loop.tuning import Tuning

MAX_LOGIT, MAX_RESUMPTIONS = 8, 5
_FIRST = ("colour_first", "embedding_first")


class TrackConfidence:
    """Templates that were learned from another object match it well. The first appearance does not.

    The track is `reportable` until its probability falls under `threshold`, and again from a little over it.
    """

    def __init__(self, model: Logistic, threshold: float, tuning: Tuning) -> None:
        self.model, self.threshold, self.tuning = model, threshold, tuning
        self.start()

    def start(self) -> None:
        """The user has shown the subject."""
        self.probability, self.reportable = 1.0, True
        self.evidence: dict[str, float] = {}
        """The model's latest inputs."""
        self._first = dict.fromkeys(_FIRST, INITIAL_DISTANCE)
        self._resumptions, self._verifications = 0.0, 0

    def resume(self) -> None:
        """The track goes on after a break, which is a chance of a mistake."""
        self._resumptions, self._verifications = min(self._resumptions + 1, MAX_RESUMPTIONS), 0

    def verify(self, cues: dict[str, float], elapsed: float) -> None:
        """A candidate with these `cues` was accepted, `elapsed` seconds after the last verification."""
        self._verifications += 1
        self._resumptions *= float(np.exp(-elapsed / self.tuning.resumption_memory))
        rate = max(1 / self._verifications, self.tuning.first_rate)
        for name in self._first.keys() & cues.keys():
            self._first[name] += rate * (cues[name] - self._first[name])

    def update(self, frame_probability: float, reliability: float, crowd: float) -> None:
        """From the frame's probability, the detector's reliability and the number of look-alikes."""
        self.evidence = self._first | {
            "logit": float(np.clip(logit(frame_probability), -MAX_LOGIT, MAX_LOGIT)),
            "resumptions": float(np.log1p(self._resumptions)),
            "undetectable": 1 - reliability,
            "crowd": float(np.log1p(crowd)),
        }
        odds = float(self.model(self.evidence))
        self.probability = float(expit(odds))
        needed = logit(self.threshold) - self.tuning.undetectable_margin * (1 - reliability)
        self.reportable = bool(odds >= needed + self.tuning.report_margin * (not self.reportable))
