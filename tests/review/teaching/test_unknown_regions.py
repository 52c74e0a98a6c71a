import cv2
import numpy as np
import pytest

from zoo.datasets.detection.clip import box_rows
from zoo.detection.base import NoDetector
from zoo.review.teaching.annotations import Annotations
from zoo.review.teaching.look_alikes import LookAlikes
from zoo.review.teaching.related import RelatedDetector
from zoo.review.teaching.unknown import UnknownRegions, moving
from zoo.structures.boxes import centres, enclose_rotated, from_centres, intersection, to_corners
from zoo.structures.detections import Detections

NONE = np.zeros((0, 4))


def ground(rng, height=480, width=800):
    noise = cv2.GaussianBlur(rng.normal(0, 40, (height, width)), (0, 0), 1.5)
    return np.dstack([(120 + noise).clip(0, 255).astype(np.uint8)] * 3)


def car_park(seed):
    """40 parked cars, dark and bright, at any heading."""
    rng = np.random.default_rng(seed)
    image, places = ground(rng), np.array(list(np.ndindex(8, 5))) * (100, 96) + rng.uniform(30, 60, (40, 2))
    angles = rng.uniform(0, 180, 40)
    for place, angle in zip(places, angles, strict=True):
        colour = rng.integers(0, 50, 3) + rng.choice([0, 190])
        cv2.fillPoly(image, [cv2.boxPoints((place, (30, 14), angle)).round().astype(int)], colour.tolist())
    return image, rng.permutation(enclose_rotated(from_centres(places, np.tile((30, 14), (40, 1))), angles))


def mask_of(boxes):
    mask = np.zeros((480, 800), bool)
    for left, top, right, bottom in to_corners(boxes).round().astype(int):
        mask[top:bottom, left:right] = True
    return mask


def covered(regions, boxes):
    x, y = centres(boxes).astype(int).T
    return mask_of(regions)[y, x]


def regions_of(image, cars, detector, look_alikes, **said):
    annotations = Annotations(["car"], box_rows(1, cars[:3], 0), **said)
    return UnknownRegions(annotations, detector, look_alikes)(1, image, image)


@pytest.mark.parametrize("seed", range(3))
def test_three_checked_cars_of_an_unknown_class_do_not_make_the_others_background(seed):
    image, cars = car_park(seed)
    regions = regions_of(image, cars, NoDetector(), LookAlikes([(image, cars[:3])]))
    assert covered(regions, cars[3:]).mean() > 0.85 and mask_of(regions).mean() < 0.35


def test_what_a_person_said_outweighs_a_suggestion():
    image, cars = car_park(0)
    bare = np.array([[2.0, 2, 12, 12], [786, 466, 12, 12]])

    def detector(image):
        return Detections(np.vstack([cars, bare[:1]]), np.ones(41), np.zeros(41, int))

    said = {"rejected": box_rows(1, cars[3:6]), "unchecked": box_rows(1, bare[1:])}
    regions = regions_of(image, cars, detector, lambda image: cars, **said)
    assert covered(regions, np.vstack([cars[6:], bare])).all() and not covered(regions, cars[:6]).any()
    regions = regions_of(image, cars, detector, lambda image: cars, complete=[1], **said)
    assert len(regions) == 1 and covered(regions, bare[1:]).all()


@pytest.mark.parametrize(
    ("name", "checked", "classes", "recall"),
    [
        ("walker", [range(20)], {0}, 0.95),  # one box that is mistaken for a vehicle is too few
        ("walker", [range(15, 25)], {0, 1}, 1),
        ("van", [range(20, 30), range(25, 35)], {1}, 0.5),
        ("Vehicle", [range(30, 40)], {1}, 0),
        ("sheep", [range(30, 40)], set(), 0),
    ],
)
def test_a_detectors_class_is_related_by_its_name_or_by_the_checked_boxes(name, checked, classes, recall):
    image, boxes = car_park(0)

    def detector(image):
        return Detections(boxes[:30], np.ones(30), np.repeat([0, 1], [19, 11]))

    detector.names = ("person", "vehicle")
    related = RelatedDetector(detector, [name], [[(image, boxes[rows])] for rows in checked])
    assert (set(related(image).classes), related.recall) == (classes, recall)


def test_motion_is_found_against_a_panning_camera():
    scene = ground(np.random.default_rng(0), 500, 830)
    image, neighbour = scene[:480, :800].copy(), scene[9:489, 14:814].copy()
    image[100:120, 200:220] = neighbour[100:120, 230:250] = 255
    here, there = np.array([[200.0, 100, 20, 20], [244, 109, 20, 20]])
    found = moving(image, neighbour, NONE)
    assert intersection(found, here).sum() == 400 and mask_of(found).sum() < 3 * 400
    assert not intersection(moving(image, neighbour, here[None]), here).any()
    assert intersection(found, there).sum() == 400


def test_unrelated_images_have_no_motion():
    image = ground(np.random.default_rng(0))
    assert not len(moving(image, image // 2, NONE)) and not len(moving(image, image[:100], NONE))
