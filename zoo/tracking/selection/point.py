"""The box of the object under one click."""

import numpy as np
from numpy.typing import ArrayLike

from zoo.detection import Detector
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, clip, to_corners
from zoo.structures.checks import check_image, check_point
from zoo.tracking.selection.detection import detect
from zoo.tracking.selection.features import Features, agreement, appearance
from zoo.tracking.selection.proposals import Proposals
from zoo.tracking.selection.segmentation import SIDE, segment
from zoo.tracking.selection.weights import POINT
from zoo.tracking.selection.windows import Window, bounds, enclose

SCALES, SMALLEST_WINDOW = 12, 24


def box_at_point(image: Image, point: ArrayLike, detector: Detector) -> Array:
    """The `x, y, w, h` box of the object at the pixel `x, y`. It lies in the image and contains the point."""
    click = check_point(point, check_image(image))
    windows = pyramid(image, click)
    proposals = propose(image, windows, click, detector)
    boxes = proposals.candidates()
    box = POINT.choose(boxes, describe(boxes, proposals, windows, click)) if len(boxes) else None
    if box is None:
        raise InputError(f"no object stands out at point {click[0]:g},{click[1]:g}; give a box around it")
    pixel = np.array([*np.minimum(np.floor(click), bounds(image)[2:] - 1), 1, 1])
    return clip(enclose(box, pixel), bounds(image))


def pyramid(image: Image, point: Array) -> list[Window]:
    """Windows around `point`, from a few pixels to the whole image."""
    sides = np.geomspace(SMALLEST_WINDOW, max(*image.shape[:2], SMALLEST_WINDOW), SCALES)
    return [Window.around(image, point, side) for side in sides]


def propose(image: Image, windows: list[Window], point: Array, detector: Detector) -> Proposals:
    """The detections and segments at `point`, in every window."""
    parts = []
    for index, window in enumerate(windows):
        segments = segment(window, point, window.box)
        parts.append(segments[~window.cuts(segments.boxes, image, 1.5 / SIDE)])
        # Mirroring every other window makes neighbouring scales err more independently.
        parts.append(detect(image, window, detector, flip=index % 2 == 1))
    found = Proposals.joined(parts)
    return found[_offsets(found.boxes, point).max(axis=1) < 0.55]


def describe(boxes: Array, proposals: Proposals, windows: list[Window], point: Array) -> Features:
    """The features of the candidate `boxes`."""
    offsets, aspect = _offsets(boxes, point), np.log(boxes[:, 3] / boxes[:, 2])
    whole = windows[-1].box
    return {
        **agreement(boxes, proposals),
        **appearance(boxes, windows),
        "offset": np.linalg.norm(offsets, axis=1),
        "offset_squared": (offsets**2).sum(axis=1),
        "image_edges": (np.abs(to_corners(boxes) - to_corners(whole)) < 0.04 * whole[2:].min()).mean(axis=1),
        "aspect": aspect,
        "elongation": aspect**2,
    }


def _offsets(boxes: Array, point: Array) -> Array:
    return np.abs(centres(boxes) - point) / boxes[:, 2:]
