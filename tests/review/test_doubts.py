"""Doubtful places, and the timeline's lanes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.review.contents import Contents
from zoo.review.doubts import Doubts
from zoo.review.timeline import lane
from zoo.review.tracks import ABSENT, LOST, OCCLUDED, STATES, TRACKING, TrackInfo, TrackRows

TIMES = np.arange(100) / 10


def walk():
    frames = np.arange(1, 101)
    return TrackRows.of(frames, [[100 + 3 * frame, 200, 20, 40] for frame in frames], 0.9, TRACKING)


def found(rows, checked=False):
    contents = Contents({1: rows}, {1: TrackInfo(checked=checked)})
    return [(one.frame, one.reason) for one in Doubts(TIMES, (640, 480)).of(contents, 1)]


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("states", LOST, "is lost"),
        ("states", OCCLUDED, "is occluded"),
        ("scores", 0.3, "has a low confidence"),
    ],
)
def test_a_stretch_is_one_place_unless_it_is_checked_or_set_by_a_person(column, value, reason):
    rows = walk()
    getattr(rows, column)[[39, 40, 44, 69]] = value
    assert found(rows) == [(40, reason), (70, reason)] and not found(rows, checked=True)
    rows.by_person[69] = True
    assert found(rows) == [(40, reason)]


def test_ends_gaps_and_jumps_are_doubtful_and_a_stride_or_the_images_edge_is_not():
    rows = walk()
    assert not found(rows) and not found(rows[::3])
    assert found(rows[20:60]) == [(21, "starts in mid-image"), (60, "ends in mid-image")]
    assert found(rows[(rows.frames <= 30) | (rows.frames > 40)]) == [(30, "has a gap")]
    rows.boxes[50:, 1] += 60
    assert found(rows) == [(51, "jumps")]
    rows.boxes[:, 1] = 2
    assert not found(rows[20:60])


def test_the_next_doubt_visits_every_place_and_wraps():
    contents, doubts = (
        Contents({1: walk()[20:60], 2: walk()[20:]}, dict.fromkeys((1, 2), TrackInfo())),
        Doubts(TIMES, (640, 480)),
    )
    places = [(21, 1), (21, 2), (60, 1)]
    for backward, step in ((False, 1), (True, -1)):
        for number, place in enumerate(places):
            following = doubts.following(contents, *place, backward)
            assert (following.frame, following.track) == places[(number + step) % 3]


@given(
    st.dictionaries(
        st.integers(1, 60), st.tuples(st.integers(0, 3), st.floats(0, 1), st.booleans()), min_size=1
    ),
    st.integers(1, 20),
    st.integers(1, 30),
)
def test_a_lane_shows_the_worst_of_each_column(given_rows, first, columns):
    frames = sorted(given_rows)
    states, scores, by_person = zip(*(given_rows[frame] for frame in frames), strict=True)
    drawn = lane(TrackRows.of(frames, [0, 0, 1, 1], scores, states, by_person), first, 50, columns)
    for column in range(columns):
        rows = [given_rows[n] for n in frames if n <= 50 and (n - first) * columns // (51 - first) == column]
        letters = [
            "p" if person and state not in (LOST, ABSENT) else STATES[state][0] for state, _, person in rows
        ]
        assert drawn["states"][column] == max(letters, key="atolp".index, default=" ")
        lowest = min((score for state, score, _ in rows if state <= OCCLUDED), default=1)
        assert int(drawn["scores"][column]) == min(int(10 * lowest), 9)
