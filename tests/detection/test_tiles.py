from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.detection.base import BaseDetector
from zoo.detection.tiles import spans
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.multi.tracker import Tracker


class Blobs(BaseDetector):
    """Finds bright patches exactly, and so also the pieces that a seam cuts off."""

    def __init__(self, smallest_view=0, **options):
        super().__init__(["blob"], 0.1, **options)
        self.smallest_view = smallest_view

    def predict(self, image):
        if image.shape[1] < self.smallest_view:
            return Detections()
        boxes = cv2.connectedComponentsWithStats((image[..., 0] > 127).astype(np.uint8))[2][1:, :4]
        return Detections(boxes.astype(float), np.full(len(boxes), 0.9), np.zeros(len(boxes), np.int64))


def white_boxes(boxes, width=1000, height=700):
    image = np.zeros((height, width, 3), np.uint8)
    for x, y, w, h in boxes:
        image[y : y + h, x : x + w] = 255
    return image


@given(st.integers(1, 9000), st.integers(64, 1500), st.integers(1, 32))
def test_spans_cover_the_length_and_overlap(length, tile, overlap):
    parts = spans(length, tile, overlap)
    assert (parts[0][0], sum(parts[-1])) == (0, length)
    assert all(size <= tile for _, size in parts)
    assert all(start + size - following >= overlap for (start, size), (following, _) in pairwise(parts))


@given(st.integers(0, 700), st.integers(0, 400), st.integers(4, 300), st.integers(4, 300))
def test_an_object_of_any_size_and_place_gets_one_box(x, y, w, h):
    found = Blobs(tile=256, overlap=48)(white_boxes([(x, y, w, h)]))
    np.testing.assert_allclose(found.boxes, [(x, y, w, h)], atol=2)
    assert found.names == ("blob",)


@given(st.integers(0, 30))
def test_close_neighbours_stay_apart(shift):
    boxes = [(x + shift, y + shift, 10, 10) for x in range(170, 300, 13) for y in range(170, 300, 13)]
    assert sorted(map(tuple, Blobs(tile=256, overlap=48)(white_boxes(boxes)).boxes.tolist())) == boxes


def test_pieces_are_merged_when_the_overview_misses_the_object():
    box = (300, 200, 1500, 900)
    found = Blobs(smallest_view=641, tile=1024)(white_boxes([box], 2400, 1400))
    assert found.boxes.tolist() == [list(box)]


@pytest.mark.slow
def test_a_tiny_target_crosses_a_seam_in_4k_with_one_box_and_one_id():
    detector = Blobs(tile=1024)
    (_, seam), (start, _) = spans(3840, 1024, 128)[:2]
    tracker, ids = Tracker(detector, zoo.tracker("detector=none").association), set()
    for index, x in enumerate(range(start - 21, seam + 21, 8)):
        box = (x, spans(2160, 1024, 128)[1][0] - 5, 10, 10)
        tracks = tracker.update(Frame(index, index / 30, white_boxes([box], 3840, 2160)))
        assert tracker.detections.boxes.tolist() == [list(box)]
        ids.update(tracks.ids.tolist())
    assert len(ids) == 1
    np.testing.assert_allclose(tracks.boxes, [box], atol=2)
