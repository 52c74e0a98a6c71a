import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.camera import CameraMotion

NO_BOXES = np.zeros((0, 4))
TEXTURE = cv2.resize(
    np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8),
    (1280, 960),
    interpolation=cv2.INTER_CUBIC,
)


def view(left, width=640, height=480):
    return np.ascontiguousarray(TEXTURE[100 : 100 + height, left : left + width])


@given(st.floats(-25, 25), st.floats(-25, 25), st.floats(-2, 2), st.floats(0.97, 1.03))
def test_a_known_warp_is_recovered(x, y, degrees, zoom):
    warp = cv2.getRotationMatrix2D((320, 240), degrees, zoom) + np.array([[0, 0, x], [0, 0, y]])
    camera = CameraMotion()
    assert camera(view(0), NO_BOXES) is None
    moved = cv2.warpAffine(view(0), warp, (640, 480), borderMode=cv2.BORDER_REFLECT)
    corners = np.array([[0, 0, 1], [640, 480, 1]]).T
    np.testing.assert_allclose(camera(moved, NO_BOXES) @ corners, warp @ corners, atol=1)


def test_it_recovers_after_a_black_frame_and_another_resolution():
    camera, black = CameraMotion(), np.zeros((480, 640, 3), np.uint8)
    images = [view(0), black, view(0, 401, 301), view(7, 401, 301), view(0, 3, 2), view(0, 2000, 1)]
    warps = [camera(image, NO_BOXES) for image in images]
    assert [warp is not None for warp in warps] == [False, False, False, True, False, False]
    assert warps[3][0, 2] == pytest.approx(-7, abs=0.2)
    tracker = zoo.tracker("detector=none")
    for index, image in enumerate(images[:3]):
        tracks = tracker.update(
            Frame(index, index / 30, image), Detections(np.array([[50, 50, 20, 20.0]]), np.ones(1))
        )
    assert tracks.ids.tolist() == [1]


def test_sensor_noise_is_no_background():
    camera, rng = CameraMotion(), np.random.default_rng(0)
    assert [camera(rng.integers(120, 126, (480, 640, 3), np.uint8), NO_BOXES) for _ in range(2)] == [None] * 2


def test_optical_flow_finds_a_pan_that_the_boxes_do_not_show():
    """The pan brings a new object to where the only object was."""

    def last_ids(*overrides):
        tracker = zoo.tracker("detector=none", *overrides)
        for index in range(11):
            lefts = [300] if index < 10 else [270, 300]
            boxes = np.array([[left, 200, 12, 12] for left in lefts], float)
            frame = Frame(index, index / 30, view(30 * (index == 10)))
            tracks = tracker.update(frame, Detections(boxes, np.full(len(boxes), 0.9)))
        return tracks.ids[np.argsort(tracks.boxes[:, 0])].tolist()

    assert (last_ids(), last_ids("association.camera=null")) == ([1, 2], [2, 1])
