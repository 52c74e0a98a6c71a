"""Proposals from a detector, which include each rider together with what they ride."""

import numpy as np

from zoo.detection import Detections, Detector
from zoo.detection.base import on_crops
from zoo.structures.boxes import Image, centres, clip, has_area, intersection
from zoo.tracking.selection.proposals import Method, Proposals
from zoo.tracking.selection.windows import Window, bounds, enclose

PEOPLE = ("person", "pedestrian", "people")
MOUNTS = ("bicycle", "motorcycle", "motorbike", "motor", "horse")
LIMIT = 50
"""Detections kept per window, which bounds the cost of a detector without a threshold."""


def detect(image: Image, window: Window, detector: Detector, flip: bool = False) -> Proposals:
    """The objects that lie whole in `window`. With `flip`, the detector sees its mirror image."""
    if not detector.names:
        return Proposals()
    run = on_crops(detector)
    found = run(np.ascontiguousarray(window.pixels[:, ::-1]) if flip else window.pixels)
    found = found[has_area(found.boxes) & (found.scores > 0)].ranked()[:LIMIT]
    single = Proposals(found.boxes, found.scores, np.full(len(found), Method.DETECTION))
    both = Proposals.joined([single, _riders(found, detector.names)])
    boxes = clip(both.boxes, bounds(window.pixels))
    if flip:
        boxes[:, 0] = window.pixels.shape[1] - boxes[:, 0] - boxes[:, 2]
    boxes = window.to_image(boxes, window.pixels)
    whole = has_area(boxes) & ~window.cuts(boxes, image, 0.015)
    return Proposals(boxes, np.minimum(both.scores, 1), both.methods)[whole]


def _riders(found: Detections, names: tuple[str, ...]) -> Proposals:
    if not len(found.classes):
        return Proposals()
    people, mounts = (
        found[np.isin(found.classes, [index for index, name in enumerate(names) if name.lower() in kinds])]
        for kinds in (PEOPLE, MOUNTS)
    )
    person, mount = people.boxes[:, None], mounts.boxes[None]
    smaller = np.minimum(person[..., 2:].prod(axis=-1), mount[..., 2:].prod(axis=-1))
    offset = centres(mount) - centres(person)
    above = (offset[..., 1] > 0) & (np.abs(offset[..., 0]) < mount[..., 2] / 2)
    riding = above & (intersection(person, mount) > 0.15 * smaller)
    scores = np.sqrt(people.scores[:, None] * mounts.scores[None])[riding]
    return Proposals(enclose(person, mount)[riding], scores, np.full(len(scores), Method.RIDER))
