"""Clicks and loose boxes, on painted scenes and on real frames."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.datasets.sot.box_files import read_boxes
from zoo.detection import Detections
from zoo.detection.base import NoDetector
from zoo.errors import InputError
from zoo.structures.boxes import centres, from_corners, iou, to_corners
from zoo.tracking.selection import box_at_point, tighten
from zoo.video.files import frames

RED, BLUE, YELLOW = (220, 30, 30), (30, 40, 220), (240, 230, 40)
NONE = NoDetector()


def scene(*objects, size=(640, 480)):
    """Grass, with a rectangle for each `(box, colour)`."""
    tile = np.random.default_rng(0).normal((90, 120, 80), 4, (240, 320, 3)).astype(np.uint8)
    image = np.tile(tile, (size[1] // 240 + 1, size[0] // 320 + 1, 1))[: size[1], : size[0]]
    for (x, y, w, h), colour in objects:
        image[y : y + h, x : x + w] = colour
    return image


def loosened(box, shares=(0.3, 0.2, 0.4, 0.3)):
    return from_corners(to_corners(box) + np.tile(box[2:], 2) * shares * (-1, -1, 1, 1))


class ColourDetector:
    """A user's detector, for which each class is all the pixels of some colours."""

    def __init__(self, **colours):
        self.names, self._colours = tuple(colours), list(colours.values())

    def __call__(self, image):
        masks = [
            np.any([np.abs(image - np.array(colour)).max(axis=2) < 40 for colour in colours], axis=0)
            for colours in self._colours
        ]
        boxes = np.array([cv2.boundingRect(mask.astype(np.uint8)) for mask in masks], float)
        return Detections(boxes, np.full(len(boxes), 0.9), np.arange(len(boxes)))[boxes[:, 2] > 0]


class WildDetector:
    """Reports boxes without classes: empty, not finite, beyond the image, and one that could be real."""

    names = ("thing",)

    def __call__(self, image):
        height, width = image.shape[:2]
        boxes = [[5, 5, 0, 9], [np.nan, 0, 9, 9], [-50, -50, 900, 900], [width / 4, height / 4, 70, 90]]
        return Detections(np.array(boxes), np.full(4, 0.9))


@pytest.mark.parametrize(
    ("box", "size"),
    [
        ((300, 200, 10, 10), (640, 480)),
        ((300, 200, 20, 60), (640, 480)),
        ((15, 425, 70, 40), (640, 480)),
        ((70, 60, 480, 350), (640, 480)),
        ((3000, 1500, 14, 12), (3840, 2160)),
        ((1000, 500, 1500, 900), (3840, 2160)),
    ],
)
def test_a_click_finds_an_unknown_object_of_any_size(box, size):
    point = np.array(box[:2]) + np.array(box[2:]) * (0.35, 0.6)
    assert iou(box_at_point(scene((box, RED), size=size), point, NONE), box) > 0.75


def test_a_detector_joins_the_parts_of_an_object():
    image = scene(((300, 200, 30, 50), RED), ((300, 250, 30, 40), BLUE), ((345, 200, 30, 90), YELLOW))
    found = box_at_point(image, (315, 225), ColourDetector(person=[RED, BLUE]))
    assert iou(found, (300, 200, 30, 90)) > 0.85


def test_a_rider_comes_with_the_bicycle():
    image = scene(((280, 245, 70, 45), BLUE), ((303, 200, 24, 65), RED))
    detector, both = ColourDetector(person=[RED], bicycle=[BLUE]), np.array([280, 200, 70, 90.0])
    assert iou(box_at_point(image, (315, 240), detector), both) > 0.85
    assert np.array_equal(tighten(image, both, detector), both)


@pytest.mark.parametrize("detector", [NONE, ColourDetector(person=[RED])])
def test_a_click_on_bare_ground_or_sky_is_refused(detector):
    sky = np.tile(np.linspace((90, 140, 230), (200, 220, 250), 480).astype(np.uint8)[:, None], (1, 640, 1))
    for image in (sky, scene(), scene(((500, 50, 30, 60), RED)), np.zeros((1, 1, 3), np.uint8)):
        with pytest.raises(InputError, match=r"^no object stands out at point .*; give a box around it$"):
            box_at_point(image, np.array(image.shape[1::-1]) * (0.3, 0.6), detector)


@pytest.mark.parametrize("point", [(-1, 5), (5, 481), (np.nan, 5), (1, 2, 3), "middle", None])
def test_a_bad_point_is_refused(point):
    with pytest.raises(InputError, match=r"outside the 640×480 image|not X,Y|must be numbers"):
        box_at_point(scene(), point, NONE)


@pytest.mark.parametrize("detector", [NONE, ColourDetector(car=[RED])])
@pytest.mark.parametrize("box", [(300, 200, 12, 10), (300, 200, 30, 80), (150, 120, 300, 200)])
def test_only_a_loose_box_is_tightened(box, detector):
    image, box = scene((box, RED)), np.array(box, float)
    assert iou(tighten(image, loosened(box), detector), box) > 0.8
    for drawn in (box, loosened(box, (0.04, 0.03, -0.02, 0.04)), np.array([20, 20, 60, 60])):
        assert np.array_equal(tighten(image, drawn, detector), drawn)


def test_a_detail_does_not_replace_its_object():
    box = (300, 200, 60, 60)
    assert tighten(scene((box, YELLOW), ((315, 215, 30, 30), RED)), box, NONE).tolist() == list(box)


@given(
    st.tuples(st.integers(1, 200), st.integers(1, 200)),
    st.tuples(st.floats(0, 1), st.floats(0, 1)),
    st.tuples(st.integers(1, 120), st.integers(1, 120)),
    st.sampled_from([NONE, WildDetector()]),
)
def test_results_stay_within_their_bounds(size, place, extent, detector):
    point = np.multiply(size, place)
    painted = (*np.maximum(point - np.array(extent) / 3, 0).astype(int), *(2 * np.array(extent) // 3))
    image, drawn = scene((painted, RED), size=size), np.array([*(point - np.array(extent) / 2), *extent])
    drawn[:2] += 1e-9 * (0.5 - np.array(place))  # so that rounding cannot move its centre out of the image
    tight = tighten(image, drawn, detector)
    assert ((to_corners(tight) - to_corners(drawn)) * (1, 1, -1, -1) > -1e-6).all() and tight[2:].min() >= 1
    try:
        box = box_at_point(image, point, detector)
    except InputError as error:
        assert "stands out" in str(error)
        return
    low, high = to_corners(box).reshape(2, 2)
    assert (low >= 0).all() and (high <= np.add(size, 1e-6)).all() and box[2:].min() >= 1
    assert (low <= point).all() and (point <= high + 1e-6).all()


@pytest.fixture(scope="module")
def starts(data):
    """The first frame and label of each validation sequence."""
    folders = sorted((data / "sot" / "val").iterdir())
    return [(next(iter(frames(one))).image, read_boxes(one / "groundtruth.txt")[0]) for one in folders]


def test_real_clicks_without_a_detector(starts):
    assert np.mean([iou(box_at_point(image, centres(box), NONE), box) for image, box in starts]) > 0.55


def test_real_boxes_without_a_detector(starts):
    assert all(np.array_equal(tighten(image, box, NONE), box) for image, box in starts)
    assert np.mean([iou(tighten(image, loosened(box), NONE), box) for image, box in starts]) > 0.5


def test_a_click_does_not_depend_on_opencvs_random_state(starts):
    image, box = starts[0]
    results = []
    for seed in (1, 2):
        cv2.setRNGSeed(seed)
        results.append(box_at_point(image, centres(box), NONE))
    assert np.array_equal(*results)
