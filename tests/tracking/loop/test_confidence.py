"""The confidence of a whole track, and the state that follows from it."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo.tracking.loop.calibration import Logistic
from zoo.tracking.loop.confidence import TrackConfidence
from zoo.tracking.loop.tuning import Tuning


def confidence(threshold=0.5, **weights):
    return TrackConfidence(Logistic({"bias": 0.0, **weights}), threshold, Tuning())


def step(track, first, elapsed=0.1):
    track.verify({"colour_first": first}, elapsed)
    track.update(0.9, 1, 0)
    return track.reportable


def test_one_odd_frame_is_forgiven_and_a_lasting_change_is_not():
    track = confidence(colour_first=-1, bias=-1)
    assert all(step(track, -2) for _ in range(20)) and step(track, 0)
    assert [step(track, 0) for _ in range(20)][-1] is False
    assert [step(track, -2) for _ in range(20)][-1] is True


def test_after_a_break_only_the_new_object_counts():
    track = confidence(colour_first=-1, bias=-1)
    for _ in range(20):
        step(track, -3)
    track.resume()
    assert not step(track, 0) and track.probability == pytest.approx(1 / (1 + math.e))


def test_a_break_lowers_the_confidence_for_a_while():
    track = confidence(resumptions=-2, bias=1)
    track.resume()
    assert not step(track, -3) and step(track, -3, elapsed=60)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(-4, 0), min_size=1, max_size=30), st.floats(0, 1))
def test_no_track_under_the_threshold_is_reportable(distances, threshold):
    track = confidence(threshold, colour_first=-2, bias=-3)
    for distance in distances:
        assert not step(track, distance) or track.probability >= threshold - 1e-9


def test_a_doubtful_track_is_reported_lost_without_a_box(field, people):
    for threshold, state in ((0, "tracking"), (1, "lost")):
        follower = zoo.follower("kcf", f"loop.report_above={threshold}", detector=people, embedder="colours")
        follower.start(field.frame((100, 150, field.RED)), field.box(100, 150))
        result = follower.update(field.frame((102, 150, field.RED)))
        assert (result.state, result.box is None) == (state, state == "lost")


def test_an_undetected_subject_is_reported_at_a_lower_confidence():
    for reliability, reportable in ((1, False), (0, True)):
        track = confidence(0.75)
        track.update(0.9, reliability, 0)
        assert (track.probability, track.reportable) == (0.5, reportable)
