"""Which of several detectors sees the subject best."""

from collections.abc import Mapping

from zoo.detection.base import Detector
from zoo.detection.scenery import is_grey, thumbnail
from zoo.structures.boxes import Array, Image, iou
from zoo.tracking.loop.search import NEAR, WIDE, detect_around

MARGIN, SAME_OBJECT = 0.4, 0.5
"""How much better another detector must score, and the IoU from which a detection is of the subject."""


def subject_score(detector: Detector, image: Image, box: Array) -> float:
    """Its score for the object at `box`, averaged over the loop's largest and smallest zoom."""
    views = [detect_around(detector, image, box, window) for window in (NEAR, WIDE)]
    return sum(one.scores[iou(one.boxes, box) >= SAME_OBJECT].max(initial=0) for one in views) / len(views)


def better_detector(
    detector: Detector, others: Mapping[str, Detector], image: Image, box: Array
) -> str | None:
    """The one of `others` that scores the subject highest, if it clearly beats `detector`."""
    if "thermal" in others and not is_grey(thumbnail(image)):  # it has never seen colour
        others = {name: other for name, other in others.items() if name != "thermal"}
    if not others or (needed := subject_score(detector, image, box) + MARGIN) >= 1:
        return None
    scores = {name: subject_score(other, image, box) for name, other in others.items()}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= needed else None
