"""Whether a tracker that runs alone still has its subject. A correlation filter cannot tell by itself."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from zoo.structures.boxes import Array, Image
from zoo.tracking.loop.calibration import FOLDER, read_weights
from zoo.tracking.loop.embedding import INITIAL_DISTANCE, ColourEmbedder, log_distance
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import inside

RATE, LEARN_ABOVE, FLOOR = 0.05, 0.8, 0.05


def relative_confidence(confidence: float, usual: float) -> float:
    """A tracker's confidence over its running mean, which is 0 until it has one. At most 1."""
    return min(1.0, (confidence + FLOOR) / ((usual or max(confidence, 0.5)) + FLOOR))


class Presence:
    """A logistic regression on the fall in the tracker's confidence, and on the change in the box's colours.

    The references are updated only while the subject is present, so they do not learn the background when
    the tracker does. `weights` replace the fitted ones by name.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.model = read_weights(FOLDER.with_name("presence.json"), {"presence": weights}, "loop")[
            "presence"
        ]
        self._colours = ColourEmbedder()

    def start(self, image: Image, box: Array) -> None:
        """The subject is at `box`."""
        self._templates = self._colours(image, box[None]).repeat(2, axis=0)  # the first, and a running mean
        self._confidence, self._distance, self._last = 0.0, INITIAL_DISTANCE, 1.0

    def __call__(self, image: Image, estimate: Estimate) -> float:
        """The probability that `estimate` is on the subject."""
        self.box = inside(np.asarray(estimate.box, float), image)
        colours = self._colours(image, self.box[None])
        distance, usual = float(log_distance(colours, self._templates).min()), self._confidence
        self.evidence = {
            "tracker": float(np.log(relative_confidence(estimate.confidence, usual))),
            "distance": distance,
            "novelty": max(distance - self._distance, 0),
            "last_doubt": float(-np.log(max(self._last, FLOOR))),
        }
        self._last = float(expit(self.model(self.evidence)))
        if self._last > LEARN_ABOVE:
            self._confidence += (RATE if usual else 1) * (estimate.confidence - usual)
            self._distance += RATE * (distance - self._distance)
            mixed = self._templates[1] + 2 * RATE * (colours[0] - self._templates[1])
            self._templates[1] = mixed / np.linalg.norm(mixed)
        return self._last
