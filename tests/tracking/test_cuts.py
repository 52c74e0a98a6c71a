"""Scene cuts: finding them, and what trackers and followers do at one."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.cuts import SceneCuts

GREEN, BROWN, GREY = (0.4, 1, 0.4), (1, 0.7, 0.4), (1, 1, 1)
BOXES = np.array([[60.0, 50, 20, 44], [200, 90, 20, 44]])
RED, BLUE = (230, 30, 30), (30, 30, 230)


def ground(seed, tint, pan=0):
    cells = np.random.default_rng(seed).integers(20, 230, (15, 60, 1)) * np.array(tint)
    return cv2.resize(cells.astype(np.uint8), (720, 180), interpolation=cv2.INTER_CUBIC)[:, pan : pan + 320]


def shot(seed, tint, colour, boxes=BOXES, length=8):
    image = ground(seed, tint).copy()
    for x, y, w, h in boxes.astype(int):
        image[y : y + h, x : x + w] = colour
        image[y + 16 : y + 22, x : x + w] = 240
    return [image] * length


def cuts_in(images):
    cuts = SceneCuts()
    return [index for index, image in enumerate(images) if cuts(image)]


@given(st.integers(0, 999), st.sampled_from([(GREEN, BROWN), (GREY, GREY)]), st.integers(0, 3))
def test_a_cut_is_found_in_its_first_frame_also_through_black(seed, tints, black):
    first, second = ground(seed, tints[0]), ground(seed + 1, tints[1])
    assert cuts_in([first] * 3 + [np.zeros_like(first)] * black + [second] * 3) == [3 + black]


def test_black_bars_do_not_hide_a_cut():
    first, second = (np.pad(ground(*one), ((0, 0), (200, 200), (0, 0))) for one in ((0, GREEN), (1, BROWN)))
    assert cuts_in([first, first, second]) == [2]


@given(st.lists(st.integers(0, 130), min_size=3, max_size=8))
def test_a_jerking_pan_is_no_cut(pans):
    assert cuts_in([ground(0, GREEN, pan) for pan in [0, 0, *pans]]) == []


@given(st.floats(0.3, 3), st.integers(0, 255))
def test_a_flash_is_no_cut(gain, offset):
    image = ground(0, BROWN)
    assert cuts_in([image, image, cv2.convertScaleAbs(image, alpha=gain, beta=offset), image]) == []


def test_something_that_hides_half_the_view_is_no_cut():
    image = ground(0, GREEN)
    assert cuts_in([image, image, np.hstack([ground(1, BROWN)[:, :160], image[:, 160:]]), image]) == []


def test_real_clips_hold_no_cut_until_they_are_joined(data):
    names = (
        "sot_davis/motocross-jump",
        "sot/val/uav123_bike1",
        "sot_davis/drift-straight",
        "sot_davis/libby",
    )
    clips = [itertools.islice(zoo.frames(data / name), 40) for name in names]
    assert cuts_in(frame.image for frame in itertools.chain(*clips)) == [40, 80, 120]


@pytest.mark.parametrize("association", ["swarm", "bytetrack", "gnmot"])
def test_no_id_passes_a_cut_or_is_used_again(association):
    tracker = zoo.tracker("detector=none", f"association={association}")
    images = [*shot(0, GREEN, RED), *shot(1, BROWN, BLUE), *shot(0, GREEN, RED)]
    found = Detections(BOXES, np.full(2, 0.9), np.zeros(2, np.int64))
    for _ in range(2):
        ids = [set(), set(), set()]
        for index, image in enumerate(images):
            ids[index // 8].update(tracker.update(Frame(index, index / 30, image), found).ids.tolist())
        assert ids == [{1, 2}, {3, 4}, {5, 6}]
        tracker.reset()


def follow(loop, images):
    follower = zoo.follower(f"loop={loop}", "tracker=csrdcf", "detector=none", "embedder=colours")
    follower.start(Frame(0, 0, images[0]), BOXES[0])
    return [follower.update(Frame(index, index / 30, image)) for index, image in enumerate(images, start=1)]


@pytest.mark.parametrize("loop", ["default", "paper", "none"])
def test_a_follower_is_lost_in_another_shot_and_goes_on_when_its_own_returns(loop):
    own = shot(0, GREEN, RED, BOXES[:1])
    results = follow(loop, [*own, *shot(1, BROWN, BLUE), *own])
    assert [result.state for result in results[:16]] == ["tracking"] * 8 + ["lost"] * 8
    assert results[-1].state == "tracking" and iou(results[-1].box, BOXES[0]) > 0.7


def test_the_default_loop_finds_its_own_subject_in_another_shot():
    last = follow("default", [*shot(0, GREEN, RED, BOXES[:1]), *shot(1, BROWN, RED, BOXES[1:], 12)])[-1]
    assert last.state == "tracking" and iou(last.box, BOXES[1]) > 0.5


def test_the_start_frame_may_show_the_subject_on_other_ground():
    """As when the simulator restarts a tracker, or a user picks on a held frame."""
    follower = zoo.follower("loop=none", "tracker=csrdcf")
    follower.start(Frame(0, 0, shot(0, GREEN, RED)[0]), BOXES[0])
    assert follower.update(Frame(1, 0.1, shot(1, BROWN, RED)[0])).state == "tracking"
