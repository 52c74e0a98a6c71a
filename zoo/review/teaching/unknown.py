"""The parts of a frame that may hold an object which nobody has checked. The rest counts as background."""

from dataclasses import dataclass

import cv2
import numpy as np

from zoo.detection.base import Detector
from zoo.detection.resizing import fit
from zoo.review.teaching.annotations import Annotations
from zoo.review.teaching.look_alikes import LookAlikes
from zoo.structures.boxes import Array, Image, centres, clip, fill, from_centres, has_area, intersection
from zoo.tracking.camera import CameraMotion

MARGIN, MIN_SIDE = 1.2, 24.0
"""A region is this much larger than its box, and this many pixels at least: an object's cells are the 3×3
around its centre, 8 px apart on the finest level."""
EXPLAINED = 0.6
"""A suggestion with this much of its area in a checked or rejected box is that box."""
MIN_CHANGE = 20
"""Grey levels by which a pixel differs from an aligned neighbouring frame, to count as moving."""
MOTION_SIDE, MAX_MOVING = 1280, 300


@dataclass(frozen=True)
class UnknownRegions:
    """Unchecked tracks, and what the detector, motion or resemblance to the checked objects suggests."""

    annotations: Annotations
    detector: Detector
    look_alikes: LookAlikes

    def __call__(self, frame: int, image: Image, neighbour: Image) -> Array:
        """Boxes in `image`, which is that `frame`. `neighbour` is from a moment before or after."""
        said = self.annotations
        boxes = said.unchecked.at(frame).boxes
        if frame not in said.complete:
            known = np.vstack([said.checked.at(frame).boxes, said.rejected.at(frame).boxes])
            found = np.vstack([self.detector(image).boxes, moving(image, neighbour, known)])
            shared = intersection(found[:, None], known[None]).max(axis=1, initial=0)
            alike = self.look_alikes(image)
            # These are squares around a peak, whatever the object's shape.
            on_known = intersection(from_centres(centres(alike), alike[:, 2:] / 100)[:, None], known[None])
            found, alike = found[shared < EXPLAINED * found[:, 2:].prod(axis=1)], alike[~on_known.any(axis=1)]
            boxes = np.vstack([boxes, found, from_centres(centres(alike), alike[:, 2:] / MARGIN)])
        grown = clip(_grown(boxes, MIN_SIDE), (0, 0, *image.shape[1::-1]))
        return grown[has_area(grown)]


def _grown(boxes: Array, min_side: float = 0.0) -> Array:
    return from_centres(centres(boxes), np.maximum(boxes[:, 2:] * MARGIN, min_side))


def moving(image: Image, neighbour: Image, known: Array) -> Array:
    """The boxes of what moves against the background outside the `known` boxes.

    There are none if most of the image differs, as it does across a cut and between unrelated stills.
    """
    if image.shape != neighbour.shape:
        return np.zeros((0, 4))
    (image, scale), (neighbour, _) = (fit(one, MOTION_SIDE, MOTION_SIDE) for one in (image, neighbour))
    camera, known = CameraMotion(), known / (scale * 2)
    camera(image, known)
    if (warp := camera(neighbour, known[:0])) is not None:
        aligned, flags = image.copy(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(neighbour, warp, image.shape[1::-1], aligned, flags, cv2.BORDER_TRANSPARENT)
        neighbour = aligned
    difference = cv2.absdiff(*(cv2.blur(one, (3, 3)) for one in (image, neighbour)))
    changed = (np.maximum.reduce(cv2.split(difference)) > MIN_CHANGE).astype(np.uint8)
    if changed.mean() > 1 / 3:
        return np.zeros((0, 4))
    fill(changed, _grown(known), 0)
    joined = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    statistics = cv2.connectedComponentsWithStats(joined)[2][1:]
    largest = statistics[np.argsort(-statistics[:, cv2.CC_STAT_AREA], kind="stable")[:MAX_MOVING]]
    return largest[largest[:, cv2.CC_STAT_AREA] >= 9, :4] * np.array(scale * 2)
