"""The default loop's behaviour, on painted figures and on real footage."""

import gc
import pickle

import numpy as np
import pytest

import zoo
from zoo.config import build, compose
from zoo.datasets.sot.box_files import read_boxes
from zoo.detection.base import NoDetector
from zoo.structures.boxes import centres, from_centres, iou
from zoo.structures.frame import Frame
from zoo.tracking.single.base import Estimate


def loop(detector, *overrides, tracker=None):
    config = compose("follow", ["tracker=csrdcf", "embedder=colours", *overrides])
    parts = {"tracker": tracker or build(config.tracker), "embedder": build(config.embedder)}
    return build(config.loop, _partial_=True)(detector=detector, **parts)


def walk_on(follower, field, *others):
    """The subject walks from x = 100 to 160."""
    follower.start(field.frame((100, 150, field.RED), *others), field.box(100, 150))
    return [follower.update(field.frame((x, 150, field.RED), *others)) for x in range(103, 161, 3)]


@pytest.mark.parametrize("detects", [True, False])
@pytest.mark.parametrize("tracker", ["csrdcf", "kcf", "goturn", "mamba"])
def test_a_subject_that_leaves_is_lost_and_found_elsewhere(field, people, tracker, detects):
    follower, distractor = (
        loop(people if detects else NoDetector(), f"tracker={tracker}"),
        (260, 140, field.BLUE),
    )
    assert {result.state for result in walk_on(follower, field, distractor)} == {"tracking"}
    gone = [follower.update(field.frame(distractor)) for _ in range(30)]
    assert "tracking" not in {result.state for result in gone[2:]}
    assert [(result.state, result.box) for result in gone[4:]] == [("lost", None)] * 26
    back = [follower.update(field.frame((520, 60, field.RED), distractor)) for _ in range(20)]
    assert back[-1].state == "tracking" and iou(back[-1].box, field.box(520, 60)) > 0.5


def test_an_occluded_subject_coasts_on_its_motion_model(field, people):
    follower = loop(people, "loop.patience=1")
    walk_on(follower, field)
    hidden = [follower.update(field.frame()) for _ in range(6)]
    assert [result.state for result in hidden] == ["occluded"] * 6
    assert iou(hidden[-1].box, field.box(178, 150)) > 0.7


def test_a_distractor_in_its_place_is_not_followed_or_learned(field, people):
    follower = loop(people)
    walk_on(follower, field, (230, 150, field.BLUE))
    memory = pickle.dumps((follower.tracker._filter, follower.subject.appearance.bank.embeddings))
    results = [follower.update(field.frame((x, 150, field.BLUE))) for x in range(163, 250, 3)]
    assert "tracking" not in {result.state for result in results}
    assert pickle.dumps((follower.tracker._filter, follower.subject.appearance.bank.embeddings)) == memory


@pytest.mark.parametrize("detects", [True, False])
def test_a_twin_that_was_seen_beside_the_subject_never_becomes_it(field, people, detects):
    follower = loop(people if detects else NoDetector(), "tracker=mamba")
    walk_on(follower, field, (230, 150, field.RED))
    # The subject vanishes, and its twin walks to the very place.
    twin = [(max(x, 165), 150, field.RED) for x in range(230, 80, -3)]
    assert "tracking" not in {follower.update(field.frame(figure)).state for figure in twin}
    back = [follower.update(field.frame(twin[-1], (240, 170, field.RED))) for _ in range(12)]
    assert all(iou(result.box, field.box(240, 170)) > 0.5 for result in back if result.state == "tracking")


def test_twins_that_cross_are_not_exchanged(field, people):
    follower = loop(people, "tracker=mamba")
    follower.start(field.frame((100, 150, field.RED), (220, 156, field.RED)), field.box(100, 150))
    for x in range(104, 221, 4):
        result = follower.update(field.frame((x, 150, field.RED), (320 - x, 156, field.RED)))
        assert result.state != "tracking" or iou(result.box, field.box(x, 150)) > 0.1
        assert result.state == "tracking" or x > 140


def test_two_equal_candidates_leave_the_subject_lost(field, people):
    def after_an_absence(*places):
        follower = loop(people)
        follower.start(field.frame((300, 150, field.RED)), field.box(300, 150))
        for figures in [[(300, 150, field.RED)]] * 10 + [[]] * 10:
            follower.update(field.frame(*figures))
        return {follower.update(field.frame(*[(x, 150, field.RED) for x in places])).state for _ in range(15)}

    assert after_an_absence(260, 340) == {"lost"}
    assert "tracking" in after_an_absence(260)


@pytest.mark.parametrize(("x", "returns"), [(600, True), (300, False)])
def test_a_subject_that_left_the_image_returns_only_where_it_could(field, people, x, returns):
    follower = loop(people)
    follower.start(field.frame((560, 150, field.RED)), field.box(560, 150))
    for position in range(565, 660, 5):
        follower.update(field.frame((position, 150, field.RED)))
    states = {follower.update(field.frame((x, 150, field.RED))).state for _ in range(20)}
    assert ("tracking" in states) == returns


class Growing:
    """A tracker whose box grows by a tenth in every frame, at full confidence."""

    def start(self, image, box):
        self.box = box

    def update(self, image):
        self.box = from_centres(centres(self.box), self.box[2:] * 1.1)
        return Estimate(self.box, 1.0)


def test_a_box_cannot_grow_away_from_what_was_picked(field):
    follower = loop(NoDetector(), tracker=Growing())
    follower.start(field.frame((100, 150, field.RED)), field.box(100, 150))
    results = [follower.update(field.frame((100, 150, field.RED))) for _ in range(60)]
    assert min(iou(result.box, field.box(100, 150)) for result in results) > 0.35


def test_a_loose_box_is_tightened_unless_that_is_turned_off(field, people):
    frame, loose = field.frame((100, 150, field.RED)), (90, 130, 44, 96)
    assert iou(loop(people).start(frame, loose).box, field.box(100, 150)) > 0.7
    assert loop(people, "loop.tighten=false").start(frame, loose).box.tolist() == [*loose]


@pytest.mark.parametrize("tracker", ["csrdcf", "kcf", "mil", "goturn", "mamba"])
def test_each_tracker_alone_says_lost_when_its_subject_is_gone(field, tracker):
    follower = zoo.follower(tracker, loop="none")
    seen = walk_on(follower, field)[: 2 if tracker == "mil" else None]  # MIL drifts, at random
    assert {result.state for result in seen} == {"tracking"}
    assert {follower.update(field.frame()).state for _ in range(30)} == {"lost"}


def test_a_sudden_pan_is_compensated(field):
    def after_the_pan(*overrides):
        follower = loop(NoDetector(), *overrides)
        twins = [(300, 150, field.RED), (355, 150, field.RED)]
        follower.start(field.frame(*twins), field.box(300, 150))
        for _ in range(5):
            follower.update(field.frame(*twins))
        return follower.update(field.frame(*[(x - 55, y, c) for x, y, c in twins], pan=55)).box

    assert iou(after_the_pan(), field.box(245, 150)) > 0.7
    assert iou(after_the_pan("loop.camera=null"), field.box(300, 150)) > 0.7  # the identical distractor


def test_a_follow_shot_survives_a_camera_estimate_that_comes_and_goes(field):
    follower = loop(NoDetector())
    camera = follower.prior.camera

    class Flaky:
        reset = camera.reset

        def __call__(self, image, boxes):
            warp = camera(image, boxes)
            return warp if field.index % 5 > 2 else None

    follower.prior.camera, subject = Flaky(), (300, 150, field.RED)
    follower.start(field.frame(subject), field.box(300, 150))
    results = [follower.update(field.frame(subject, pan=pan)) for pan in range(33, 460, 33)]
    assert {result.state for result in results} == {"tracking"}
    assert iou([result.box for result in results], field.box(300, 150)).min() > 0.7


def test_falling_confidence_calls_the_detector_on_a_crop_and_then_wider(field, people):
    follower = loop(people, "loop.interval=1000", "loop.tighten=false")
    walk_on(follower, field)
    assert len(people.shapes) <= 4
    people.shapes.clear()
    follower.update(field.frame())
    follower.update(field.frame())
    assert people.shapes[0][1] >= 192 and people.shapes[1][1] >= 256


class Brightest:
    """A user's tracker, with `start` and `update` alone: the reddest place near its last box."""

    def start(self, image, box):
        self.box = box

    def update(self, image):
        rows, columns = np.nonzero((image[..., 0] > 200) & (image[..., 1:].max(axis=2) < 60))
        near = np.hypot(columns - self.box[0], rows - self.box[1]) < 60
        if near.any():
            self.box = np.array([columns[near].min(), rows[near].min() - self.box[3] / 5.6, *self.box[2:]])
        return Estimate(self.box, float(near.any()))


def test_a_tracker_with_only_start_and_update_is_steered(field, people):
    follower = loop(people, tracker=Brightest())
    assert iou(walk_on(follower, field)[-1].box, field.box(160, 150)) > 0.7
    results = [follower.update(field.frame((500, 250, field.RED))) for _ in range(40)]
    assert iou(results[-1].box, field.box(500, 250)) > 0.7


def test_a_second_start_forgets_the_first_subject(field, people):
    used, fresh = loop(people), loop(people)
    used.start(field.frame((400, 60, field.BLUE)), field.box(400, 60))
    for _ in range(12):
        used.update(field.frame((400, 60, field.BLUE)))
    boxes = [[result.box for result in walk_on(follower, field)] for follower in (used, fresh)]
    np.testing.assert_allclose(*boxes, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_loops_state_stops_growing(field, name, people):
    follower, sizes = loop(people, f"loop={name}", "tracker=kcf", "loop.bank.capacity=4"), []
    frames = [field.frame(*[(100 + x, 150, field.RED)][: x < 30], (170, 150, field.BLUE)) for x in range(40)]
    follower.start(frames[0], field.box(100, 150))
    for index in range(1, 720):
        follower.update(Frame(index, index / 4, frames[index % 40].image))
        if index % 240 == 239:
            people.shapes.clear()
            sizes.append(len(pickle.dumps(_arrays(follower))))
    assert sizes[2] <= 1.05 * sizes[1]


def _arrays(root):
    """Every array and number that `root` reaches through the loop's own objects."""
    found, waiting, met = [], [root], set()
    while waiting:
        item = waiting.pop()
        if id(item) not in met and not isinstance(item, type):
            met.add(id(item))
            if isinstance(item, np.ndarray | float):
                found.append(item)
            elif type(item).__module__.split(".")[0] in ("zoo", "collections") or type(item) in (
                dict,
                list,
                tuple,
            ):
                waiting += gc.get_referents(item)
    return found


@pytest.mark.slow
def test_accuracy_floor_with_the_default_embedder_on_real_footage(data):
    sequence = data / "sot/val/uav123_bike1"
    labels, follower, overlaps = read_boxes(sequence / "groundtruth.txt"), zoo.follower("detector=none"), []
    for frame, label in zip(zoo.frames(sequence), labels[:120], strict=False):
        if 40 <= frame.index < 60:  # the subject is painted over
            x, y, w, h = label.astype(int)
            frame.image[max(y - h, 0) : y + 2 * h, max(x - w, 0) : x + 2 * w] = (70, 90, 60)
        result = follower.update(frame) if frame.index else follower.start(frame, label)
        overlaps.append(np.nan if result.box is None else iou(result.box, label))
    assert np.isnan(overlaps[45:60]).all()
    assert np.mean(overlaps[:40]) > 0.5 and np.mean(overlaps[75:]) > 0.5
