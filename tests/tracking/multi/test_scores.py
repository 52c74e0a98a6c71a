"""What scores mean: the swarm tracker's calibration, and `threshold` with every method."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.api.tracker import track_config
from zoo.errors import InputError
from zoo.structures.detections import Detections
from zoo.tracking.multi.swarm import SwarmTracker

METHODS = ["swarm", "bytetrack", "gnmot"]


def street(index, moving, static, classes=(0, 0)):
    """A walker at the top, and a box below that stays where it is."""
    boxes = np.array([[20 + 3 * index, 20, 20, 40], [250, 120, 20, 40]], float)
    return Detections(boxes, np.array([moving, static]), np.array(classes))


def last_scores(association, frames):
    association.reset()
    tracks = [association.update(found, index / 30) for index, found in enumerate(frames)][-1]
    return sorted(tracks.scores.tolist())


@pytest.mark.parametrize(
    ("moving", "static", "classes", "reported"),
    [
        (0.85, 0.52, (0, 0), [0.85]),
        (0.85, 0.75, (0, 0), [0.75, 0.85]),
        (0.55, 0.52, (0, 0), [0.52, 0.55]),
        (0.85, 0.52, (0, 1), [0.52, 0.85]),
        (0.52, 0.85, (0, 0), [0.52, 0.85]),
    ],
)
def test_a_static_box_is_judged_by_the_moving_ones_of_its_class(moving, static, classes, reported):
    assert last_scores(SwarmTracker(), [street(i, moving, static, classes) for i in range(60)]) == reported


def test_an_object_that_has_moved_may_stop_and_score_less():
    frames = [street(i, 0.85, 0.55) for i in range(150)]
    for index, found in enumerate(frames):
        found.boxes[1, 0] += 2 * min(index, 30)
    assert last_scores(SwarmTracker(), frames) == [0.55, 0.85]


def test_static_means_on_the_ground_under_a_panning_camera():
    noise = np.random.default_rng(0).integers(0, 256, (50, 130, 3), np.uint8)
    ground, tracker = cv2.resize(noise, (520, 200), interpolation=cv2.INTER_CUBIC), SwarmTracker()
    for index in range(60):
        found = street(index, 0.85, 0.52)
        found.boxes[:, 0] -= 3 * index  # the camera follows the walker
        tracks = tracker.update(found, index / 30, ground[:, 3 * index : 3 * index + 320].copy())
    assert tracks.scores.tolist() == [0.85]


def test_a_detector_that_scores_low_gets_tracks_once_something_moves():
    assert last_scores(SwarmTracker(), [street(i, 0.35, 0.34) for i in range(60)]) == [0.34, 0.35]
    assert last_scores(SwarmTracker(), [street(0, 0.35, 0.34)] * 60) == []


def test_a_weak_moving_box_is_not_scaled_up_beside_confident_tracks():
    assert last_scores(SwarmTracker(), [street(i, 0.3, 0.9) for i in range(90)]) == [0.9]


@pytest.mark.parametrize("method", METHODS)
def test_threshold_sets_which_objects_are_tracked_and_keeps_their_scores(method):
    frames = [street(i, 0.85, 0.3) for i in range(60)]
    for threshold, reported in ((0.2, [0.3, 0.85]), (0.5, [0.85]), (0.9, [])):
        tracker = zoo.tracker(method, detector="none", threshold=threshold)
        assert last_scores(tracker.association, frames) == reported


@given(st.floats(0.05, 0.9), st.floats(0, 1))
def test_a_steady_box_is_tracked_if_and_only_if_it_is_above_the_threshold(threshold, score):
    association = SwarmTracker()
    association.threshold = threshold
    reported = last_scores(association, [street(0, score, 0)] * 25)
    assert abs(score - threshold) < 0.03 or reported == [score] * (score > threshold)


def test_threshold_lowers_a_detectors_default_and_refuses_a_conflict():
    assert track_config(["detector=detr", "threshold=0.3"]).detector.threshold == 0.15
    assert track_config(["threshold=0.3"]).detector.threshold == 0.05
    with pytest.raises(InputError, match=r"detector\.threshold=0\.5"):
        track_config(["threshold=0.3", "detector.threshold=0.5"])
    with pytest.raises(InputError, match="twice"):
        zoo.tracker("threshold=0.3", threshold=0.3)
    for wrong in ("30", "high", "0"):
        with pytest.raises(InputError, match="threshold must be a number"):
            zoo.tracker("detector=none", f"threshold={wrong}")
