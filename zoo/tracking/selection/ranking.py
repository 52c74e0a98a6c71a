"""A fitted linear score for candidates, and the vote that makes one box of them."""

from dataclasses import dataclass

import numpy as np

from zoo.structures.boxes import Array, iou
from zoo.tracking.selection.features import Features


@dataclass(frozen=True)
class Ranker:
    """A conditional logit model: the candidates compete in a softmax with a zero for "none of them"."""

    weights: dict[str, float]
    """By the name of the feature."""
    bias: float
    threshold: float
    """The log-odds against "none of them" that a choice needs."""

    def logits(self, features: Features) -> Array:
        """One for each candidate."""
        return np.sum([self.weights[name] * values for name, values in features.items()], axis=0) + self.bias

    def choose(self, boxes: Array, features: Features) -> Array | None:
        """The box that the candidates vote for, if they are credible."""
        logits = self.logits(features)
        return vote(boxes, logits) if np.logaddexp.reduce(logits) > self.threshold else None


def vote(boxes: Array, logits: Array) -> Array:
    """Box voting (Gidaris and Komodakis 2015) around the candidate with the highest expected IoU."""
    overlap, probability = iou(boxes[:, None], boxes[None]), np.exp(logits - np.logaddexp.reduce(logits))
    best = np.argmax(overlap**2 @ probability)
    return np.average(boxes, axis=0, weights=probability * overlap[best] ** 2 * (overlap[best] > 0.4))
