"""Objects that are larger than any in a detector's training, found in a shrunken copy of the image."""

from collections.abc import Callable

from zoo.detection.resizing import fit
from zoo.structures.boxes import Image, intersection, iou, mean_sides
from zoo.structures.detections import Detections

SHRINK, LARGE = 4, 120
"""The copy is this many times smaller. It supplies objects whose `√(w·h)` is over `LARGE` pixels."""
MIN_SCORE, PART, SAME_IOU = 0.6, 0.7, 0.45
"""At that scale, houses resemble cars and get lower scores. A part has `PART` of its box within another."""


def with_large_objects(detect: Callable[[Image], Detections], image: Image) -> Detections:
    """What `detect` finds, and the large objects of which it finds only parts."""
    found = detect(image)
    side = max(max(image.shape) // SHRINK, 1)
    small, scale = fit(image, side, side)
    large = detect(small).moved(scale)
    if not len(large := large[(large.scores >= MIN_SCORE) & (mean_sides(large.boxes) > LARGE)]):
        return found
    within = intersection(found.boxes[:, None], large.boxes) > PART * found.boxes[:, 2:].prod(1)[:, None]
    is_part = within & (found.classes[:, None] == large.classes) & (found.scores[:, None] < large.scores)
    found = found[~is_part.any(axis=1)]
    repeated = iou(large.boxes[:, None], found.boxes).max(axis=1, initial=0) > SAME_IOU
    return Detections.joined([found, large[~repeated]]).ranked()
