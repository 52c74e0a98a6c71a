"""The swarm tracker's use of colours."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from zoo.errors import InputError
from zoo.ops.matching import overlapping
from zoo.structures.detections import Detections
from zoo.tracking.multi.swarm import SwarmTracker
from zoo.tracking.multi.swarm.appearance import colour_histograms, covered_shares

RED, BLUE = (200, 30, 30), (30, 30, 200)


def final_ids(tracker, colours, turn, scale=1.0):
    """From left to right, after two objects meet behind a wall, where they pass each other or turn back."""
    for index in range(70):
        gap = 2 * (abs(40 - index) if turn else 40 - index)
        boxes = scale * np.array([[150 - gap, 60, 20, 40], [150 + gap, 60, 20, 40]])[: 2 * (abs(gap) > 12)]
        image = np.full((160, 320, 3), 120, np.uint8)
        for (x, y, w, h), colour in zip(boxes.astype(int), colours, strict=False):
            image[y : y + h, x : x + w] = colour
        jitter = np.random.default_rng(index).normal(0, scale, boxes.shape)
        tracks = tracker.update(Detections(boxes + jitter, np.full(len(boxes), 0.9)), index / 10, image)
        if index == 20:
            first = tracks.ids[np.argsort(tracks.boxes[:, 0])].tolist()
    return [first.index(i) if i in first else None for i in tracks.ids[np.argsort(tracks.boxes[:, 0])]]


def test_colours_tell_turning_back_from_passing():
    assert final_ids(SwarmTracker(), (RED, BLUE), turn=True) == [0, 1]
    assert final_ids(SwarmTracker(), (RED, BLUE), turn=False) == [1, 0]
    assert final_ids(SwarmTracker(appearance=False), (RED, BLUE), turn=True) == [1, 0]


def test_motion_decides_between_look_alikes():
    assert final_ids(SwarmTracker(), (RED, RED), turn=False) == [1, 0]


def test_small_boxes_are_never_embedded():
    final_ids(SwarmTracker(appearance=lambda *_: pytest.fail("embedded")), (RED, BLUE), False, scale=0.4)


def test_a_crowd_has_a_bounded_cost_and_no_template_outlives_its_track():
    counts, rng = [], np.random.default_rng(0)

    def embedder(image, boxes):
        counts.append(len(boxes))
        return colour_histograms(image, boxes)

    tracker, image = SwarmTracker(0.1, appearance=embedder), rng.integers(0, 256, (400, 400, 3), np.uint8)
    for index in range(60):
        if index % 3 == 0:
            boxes = np.c_[rng.uniform(0, 380, (60, 2)), np.full((60, 2), 20)]
        tracker.update(Detections(boxes, np.full(60, 0.9)), index / 30, image)
    assert 6 < max(counts) <= 30 and len(tracker._appearance._templates) < 150


@given(arrays(float, (5, 3, 4), elements=st.floats(-1e7, 1e7) | st.floats(0, 60)))
def test_any_boxes_on_an_image_give_finite_tracks(frames):
    tracker, image = SwarmTracker(), np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    for index, boxes in enumerate(frames.repeat(2, axis=0)):
        assert np.isfinite(tracker.update(Detections(boxes, np.ones(3)), index / 30, image).boxes).all()


@given(arrays(int, (4, 4), elements=st.integers(1, 12)), arrays(bool, 4))
def test_covered_shares_count_pixels(boxes, occluders):
    masks = np.zeros((4, 24, 24), bool)
    for mask, (x, y, w, h) in zip(masks, boxes, strict=True):
        mask[y : y + h, x : x + w] = True
    shares = (masks[:, None] & masks).sum((2, 3)) / masks.sum((1, 2))[:, None] * occluders * (1 - np.eye(4))
    boxes = boxes.astype(float)
    np.testing.assert_allclose(covered_shares(boxes, occluders, overlapping(boxes, boxes)), shares.max(1))


def test_appearance_is_on_or_off():
    with pytest.raises(InputError, match=r"association\.appearance"):
        SwarmTracker(appearance=0.3)
