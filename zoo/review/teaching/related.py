"""Those of a detector's classes whose detections may be objects of a class that is taught.

The other classes must count as background. Left out of the loss, they would keep their objectness, and come
out under a taught name.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from zoo.detection.base import Detector
from zoo.structures.boxes import Array, Image, iou
from zoo.structures.detections import Detections

MIN_SHARE = 0.1
"""Of a taught class's boxes, on which another class must be detected to be related to it."""


class RelatedDetector:
    """`detector`, for the classes among the taught `names`, or as which it detects the checked boxes.

    `examples` has, for each taught class, images with some of its boxes.
    """

    def __init__(
        self, detector: Detector, names: Sequence[str], examples: Iterable[Sequence[tuple[Image, Array]]]
    ) -> None:
        self.names, self._detector = detector.names, detector
        taught = {name.casefold() for name in names}
        self._classes = [index for index, name in enumerate(self.names) if name.casefold() in taught]
        self.recall = 1.0
        """The share of the examples that it finds, for the taught class of which it finds the fewest."""
        for images in examples:
            votes = Counter(one for image, boxes in images for one in _detected_as(detector(image), boxes))
            total = sum(len(boxes) for _, boxes in images)
            related = {index: count for index, count in votes.items() if count >= MIN_SHARE * total}
            self._classes += related
            self.recall = min(self.recall, sum(related.values()) / max(total, 1))

    def __call__(self, image: Image) -> Detections:
        found = self._detector(image)
        return found[np.isin(found.classes, self._classes)]


def _detected_as(found: Detections, boxes: Array) -> list[int]:
    """The class of the best detection on each of `boxes` that has any."""
    scores = (iou(boxes[:, None], found.boxes[None]) > 0.5) * found.scores
    return [int(found.classes[row.argmax()]) for row in scores if row.any()]
