"""A loosely drawn box, shrunk to its object."""

import numpy as np
from numpy.typing import ArrayLike

from zoo.detection import Detector
from zoo.structures.boxes import Array, Image, centres, clip, intersection, iou, mean_sides, to_corners
from zoo.structures.checks import check_box, check_image
from zoo.tracking.selection.detection import detect
from zoo.tracking.selection.features import CONTEXT, Features, agreement, appearance, trimmings
from zoo.tracking.selection.proposals import Proposals
from zoo.tracking.selection.segmentation import segment
from zoo.tracking.selection.weights import TIGHTEN
from zoo.tracking.selection.windows import Window, bounds

SEGMENT_WINDOWS, DETECTOR_WINDOWS = (1.1, 1.5), (1.3, 2.0, 3.0)
"""Window sizes, in multiples of the box's."""
SMALLEST_SIDE = 4
"""In pixels: a tracker has nothing to follow in less."""


def tighten(image: Image, box: ArrayLike, detector: Detector) -> Array:
    """The object that the `x, y, w, h` box loosely surrounds, or `box` itself if it is not clearly loose."""
    given = check_box(box, check_image(image))
    visible = clip(given, bounds(image))
    if visible[2:].min() <= SMALLEST_SIDE:
        return given
    proposals = propose(image, visible, detector)
    boxes = candidates(proposals, visible)
    tight = TIGHTEN.choose(boxes, describe(boxes, proposals, image, visible)) if len(boxes) else None
    return given if tight is None else tight


def propose(image: Image, box: Array, detector: Detector) -> Proposals:
    """The segments in `box`, and the detections around it."""
    centre, parts = centres(box), []
    for context in SEGMENT_WINDOWS:
        parts.append(segment(Window.around(image, centre, context * box[2:], square=True), centre, box))
    for index, context in enumerate(DETECTOR_WINDOWS if detector.names else ()):
        window = Window.around(image, centre, context * box[2:].max())
        parts.append(detect(image, window, detector, flip=index % 2 == 1))
    return Proposals.joined(parts)


def candidates(proposals: Proposals, box: Array) -> Array:
    """The proposals that `box` could be a loose drawing of: not a detail of it, and not much the same."""
    boxes = proposals.candidates()
    inside = intersection(boxes, box) > 0.9 * boxes[:, 2:].prod(axis=1)
    boxes = clip(boxes, box)
    large = (boxes[:, 2:] >= np.maximum(0.3 * box[2:], SMALLEST_SIDE)).all(axis=1)
    return boxes[inside & large & (iou(boxes, box) < 0.75)]


def describe(boxes: Array, proposals: Proposals, image: Image, box: Array) -> Features:
    """The features of the candidate `boxes`, and the evidence that `box` fits an object as it is."""
    window = Window.around(image, centres(box), CONTEXT * box[2:], square=True)
    both = np.vstack([boxes, box])
    shared = agreement(both, proposals) | appearance(both, [window])
    margins = (to_corners(boxes) - to_corners(box)) * [1, 1, -1, -1] / np.tile(box[2:], 2)
    # No margin can be drawn beyond the image's edge, so its absence there says nothing.
    free = np.abs(to_corners(box) - to_corners(bounds(image))) >= 1
    margins = margins[:, free] if free.any() else margins
    return {
        **{name: values[:-1] for name, values in shared.items()},
        **{f"given_{name}": np.full(len(boxes), values[-1]) for name, values in shared.items()},
        **trimmings(boxes, box, window),
        "least_margin": np.minimum(margins.min(axis=1), 0.12),
        "excess_margin": np.maximum(margins.max(axis=1), 0.28),
        "mean_margin": margins.mean(axis=1),
        "smallness": 1 / np.sqrt(mean_sides(boxes)),
    }
