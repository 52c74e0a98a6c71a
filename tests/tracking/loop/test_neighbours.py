"""The neighbours' tracks and the motion prior, on bare boxes."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.tracking.loop.motion import ConstantVelocity
from zoo.tracking.loop.neighbours import MAX_TRACKS, Entry, Neighbours, Observations, _marginal_gains
from zoo.tracking.loop.prior import IDENTITY, MotionPrior
from zoo.tracking.loop.tuning import Tuning

IMAGE, COLOURS = np.zeros((360, 640, 3), np.uint8), np.eye(3)


def box(x, y=100):
    return np.array([x, y, 20.0, 45])


def observed(*objects, entry=Entry()):  # noqa: B008
    """Each object is `(x, colour)`. The subject's colour is 0."""
    colours = COLOURS[[colour for _, colour in objects]]
    boxes, distances = np.array([box(x) for x, _ in objects]), np.log(1.01 - colours[:, 0])
    return Observations(boxes, np.ones(len(boxes), bool), colours, distances, [entry] * len(boxes))


def step(neighbours, *objects, warp=IDENTITY, **options):
    neighbours.advance(warp, 0.1, True)
    return neighbours.update(observed(*objects), **options)[0]


def test_identical_objects_keep_their_tracks_through_a_crossing():
    neighbours = Neighbours(Tuning())
    first = step(neighbours, (100, 1), (200, 1))
    for frame in range(1, 25):
        tracks = step(neighbours, (100 + 4 * frame, 1), (200 - 4 * frame, 1))
    assert tracks == first


def test_tracks_move_with_the_camera():
    neighbours = Neighbours(Tuning())
    first = step(neighbours, (100, 1), (160, 1))
    assert step(neighbours, (160, 1), (220, 1), warp=np.array([[1.0, 0, 60], [0, 1, 0]])) == first


def test_a_track_cannot_take_a_box_that_has_the_subjects_colours_and_not_its_own():
    neighbours = Neighbours(Tuning(link_colour=0))
    (track,) = step(neighbours, (100, 1))
    track.apart = 2
    assert step(neighbours, (100, 1)) == [track] and step(neighbours, (100, 0)) != [track]


def test_the_subject_and_an_identical_distractor_each_get_the_nearer_box():
    neighbours = Neighbours(Tuning())
    (twin,) = step(neighbours, (130, 0))
    neighbours.advance(IDENTITY, 0.1, True)
    seen = observed((128, 0), (102, 0))
    # The tracker has jumped to the twin.
    tracks, _ = neighbours.update(seen, neighbours.subject_costs(seen, box(100), 0.1, box(128)))
    assert tracks[0] is twin and tracks[1] is not twin


@pytest.mark.parametrize("exited", [True, False])
def test_after_an_exit_an_object_out_of_reach_is_a_distractor(exited):
    neighbours = Neighbours(Tuning())
    (track,), _ = neighbours.update(observed((100, 0), entry=Entry(out_of_reach=True)), exited=exited)
    assert neighbours.is_distractor(track) == exited


def test_tracks_expire_and_their_number_is_bounded():
    neighbours = Neighbours(Tuning())
    step(neighbours, *[(500 * index, 1) for index in range(2 * MAX_TRACKS)])
    assert len(neighbours.tracks) == MAX_TRACKS
    neighbours.advance(IDENTITY, 2.1, True)
    assert not neighbours.tracks


@given(st.integers(0, 2**32 - 1), st.integers(0, 3), st.integers(1, 4))
def test_marginal_gains_agree_with_exhaustive_search(seed, rows, columns):
    gains = np.maximum(np.random.default_rng(seed).normal(size=(rows, columns)), 0)

    def best(allowed):
        choices = itertools.permutations([*allowed, *[None] * rows], rows)
        return max(sum(gains[r, c] for r, c in enumerate(choice) if c is not None) for choice in choices)

    expected = [best(range(columns)) - best({*range(columns)} - {column}) for column in range(columns)]
    np.testing.assert_allclose(_marginal_gains(gains), expected, atol=1e-12)


def walked(positions, missed):
    prior = MotionPrior(ConstantVelocity(), None, Tuning())
    prior.start(IMAGE, box(positions[0]))
    for x in positions[1:]:
        prior.advance(IMAGE, 0.1)
        prior.seen(box(x), True)
    for frame in range(missed):
        prior.advance(IMAGE, 0.1)
        prior.missed(frame < 4)
    return prior


def test_a_subject_that_walked_out_can_return_only_near_its_exit_at_first():
    places = np.array([box(610), box(300), box(0)])
    assert walked(range(560, 625, 5), 5).exited
    assert walked(range(560, 625, 5), 5).reachable(places).tolist() == [True, False, False]
    assert walked(range(560, 625, 5), 100).reachable(places).all()


def test_a_subject_that_vanishes_in_the_open_or_while_walking_in_has_not_exited():
    assert not walked(range(300, 360, 5), 5).exited
    assert not walked(range(622, 612, -2), 5).exited


def test_a_far_box_is_unlikely_at_first_and_less_so_after_a_long_absence():
    places = np.array([box(360), box(100)])
    soon, late = (walked(range(300, 360, 5), missed).evidence(places) for missed in (1, 100))
    assert soon["innovation"][0] < 0.1 and soon["innovation"][1] > 3
    assert late["innovation"].max() < 0.3 and late["uncertainty"][0] > soon["uncertainty"][0]
