"""What every association method must do, and what the swarm tracker adds."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import zoo
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.motchallenge import read_detections
from zoo.datasets.mot.sequences import MotSequence, open_sequence
from zoo.errors import InputError
from zoo.metrics.mot import count, evaluate
from zoo.pipelines.track import track_rows
from zoo.scenes.swarm import SwarmScene, simulate_detections
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.rows import Rows
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association
from zoo.tracking.multi.gaps import fill_gaps
from zoo.tracking.multi.swarm import SwarmTracker, Tuning


def method(name, *overrides):
    return zoo.tracker("detector=none", f"association={name}", *overrides).association


@pytest.fixture(scope="module", params=["swarm", "bytetrack", "gnmot"])
def every(request):
    return method(request.param)


@pytest.fixture(scope="module")
def swarm():
    return method("swarm")


def found(boxes, score=0.9, label=0):
    boxes = np.array(boxes, float).reshape(-1, 4)
    return Detections(boxes, np.full(len(boxes), score), np.full(len(boxes), label))


def play(association, frames, times=None, size=None):
    association.reset()
    times = np.arange(len(frames)) / 30 if times is None else times
    frames = [frame if isinstance(frame, Detections) else found(frame) for frame in frames]
    return [association.update(frame, time, size=size) for frame, time in zip(frames, times, strict=True)]


def ids(results):
    """Each frame's IDs, from left to right."""
    return [tracks.ids[np.argsort(tracks.boxes[:, 0])].tolist() for tracks in results]


@pytest.mark.parametrize("step", [10, 25])
def test_a_tiny_fast_box_has_one_id(swarm, step):
    assert ids(play(swarm, [[20 + step * i, 50, 6, 6] for i in range(30)])) == [[1]] * 30


def test_a_steady_wide_box_is_tracked(every):
    results = play(every, [[100, 100, 60, 15]] * 10)
    assert ids(results) == [[1]] * 10
    np.testing.assert_allclose(results[-1].boxes, [[100, 100, 60, 15]], atol=1e-6)


def test_the_scores_that_get_an_id_at_once(swarm):
    box = [100, 100, 20, 20]
    assert [len(play(swarm, [found(box, score)])[-1]) for score in (0.59, 0.61)] == [0, 1]
    assert [len(play(swarm, [[], found(box, score)])[-1]) for score in (0.69, 0.71)] == [0, 1]


def test_a_steady_low_score_box_is_confirmed_and_a_single_one_does_not(swarm):
    steady, once = [100, 100, 20, 20], [300, 100, 20, 20]
    results = ids(play(swarm, [found([steady] + [once] * (i == 5), 0.55) for i in range(12)]))
    assert results[0] == [] and results[4:] == [[1]] * 8


@pytest.mark.parametrize("name", ["swarm", "bytetrack", "gnmot"])
def test_resetting_one_tracker_leaves_anothers_ids_distinct(name):
    first, second = method(name), method(name)
    play(first, [[10, 10, 20, 20]] * 3)
    second.reset()
    for index in range(3, 6):
        tracks = first.update(found([[10, 10, 20, 20], [500, 400, 20, 20]]), index / 30)
    assert tracks.ids.tolist() == [1, 2]


@pytest.mark.slow
def test_state_stays_bounded_over_50000_frames(swarm):
    """A frame's work is a function of this state, so its time is bounded too."""
    rng, sizes = np.random.default_rng(0), []
    swarm.reset()
    for index in range(50_000):
        if index % 5 == 0:
            box = found([*rng.uniform(0, 4000, 2), 12, 12])
        tracks = swarm.update(box, index / 30)
        if index % 5000 == 4999:
            sizes.append(len(pickle.dumps(swarm)))
    assert max(sizes) < 1.5 * sizes[0] < 100_000
    assert tracks.ids[tracks.seen].item() > 9000


@pytest.mark.parametrize("spacing", [25, 30, 80])
@pytest.mark.parametrize("pan", [(30, 0), (-21, 21), (0, 90)])
def test_a_sudden_pan_keeps_every_id(swarm, spacing, pan):
    boxes = np.array([[200 + spacing * i, 200, 12, 12] for i in range(3)], float)
    assert ids(play(swarm, [boxes] * 15 + [boxes + (*pan, 0, 0)] * 15)) == [[1, 2, 3]] * 30  # noqa: RUF005


@pytest.mark.parametrize("side", [4, 20])
def test_misses_in_a_regular_formation_do_not_shift_it_by_a_row(side):
    frames, ids = (index.ravel() + 1 for index in np.indices((60, side**2)))
    shake = np.random.default_rng(0).normal(0, 2, (61, 2))
    boxes = np.c_[50 + 25 * np.c_[np.divmod(ids - 1, side)] + shake[frames], np.full((len(ids), 2), 10)]
    labels = Rows(frames, ids, boxes, np.ones(len(ids)), np.ones_like(ids))
    tracks = track_rows(zoo.tracker("detector=none"), MotSequence(), simulate_detections(labels, misses=0.15))
    assert count(labels, tracks).scores()["idf1"] > 0.95


def test_uneven_times_keep_the_id_and_the_place(swarm):
    times = np.array([0, 33, 66, 200, 233]) / 1000
    boxes = [[50 + 300 * time, 80, 10, 10] for time in times]
    results = play(swarm, boxes, times)
    assert ids(results) == [[1]] * 5
    assert iou(results[3].boxes[0], boxes[3]) > 0.8


def test_real_times_decide_between_a_near_and_a_far_box(swarm):
    frames = [[50 + 10 * i, 80, 10, 10] for i in range(10)] + [[[150, 80, 10, 10], [190, 80, 10, 10]]]
    assert ids(play(swarm, frames, np.r_[0:10, 14] / 30))[-1] == [2, 1]
    assert ids(play(swarm, frames))[-1] == [1, 2]


def test_an_occluded_object_is_found_again_until_memory_ends(swarm):
    for hidden, expected in ((40, 1), (70, 2)):
        frames = [[] if 20 <= i < 20 + hidden else [50 + 2 * i, 80, 14, 10] for i in range(100)]
        assert ids(play(swarm, frames))[-1] == [expected]


def test_an_object_that_a_pan_takes_out_of_the_image_keeps_its_id(swarm):
    boxes = np.array([[30, 100, 12, 10], [200, 60, 12, 10], [260, 150, 12, 10]], float)
    panned = [boxes - (90 * np.sin(np.pi * i / 50) ** 2, 0, 0, 0) for i in range(50)]
    results = play(swarm, [frame[frame[:, 0] > 0] for frame in panned], size=(320, 240))
    assert ids(results)[25] == [2, 3] and ids(results)[-1] == [1, 2, 3]


def test_a_box_that_suddenly_halves_keeps_its_id(swarm):
    assert ids(play(swarm, [[100, 100, 60, 40]] * 30 + [[100, 100, 33, 30]] * 5)) == [[1]] * 35


def test_only_an_unreliable_detectors_misses_are_bridged(swarm):
    frames = [[] if i == 30 else [50 + i, 80, 20, 20] for i in range(32)]
    bridged = play(swarm, [found(frame, 0.8) for frame in frames])[30]
    assert bridged.seen.tolist() == [False] and iou(bridged.boxes[0], [80, 80, 20, 20]) > 0.9
    assert not len(play(swarm, [found(frame, 1.0) for frame in frames])[30])


def test_a_tracks_class_is_its_detections_majority(swarm):
    results = play(swarm, [found([50, 50, 20, 20], label=int(i % 4 == 3)) for i in range(20)])
    assert {(tracks.ids.item(), tracks.classes.item()) for tracks in results} == {(1, 0)}


def test_choosing_classes_by_number():
    tracker = zoo.tracker("detector=none", "classes=[2]")
    both = Detections(np.array([[5, 5, 9, 9], [50, 5, 9, 9.0]]), np.ones(2), np.array([1, 2]))
    assert tracker.update(Frame(0, 0, np.zeros((64, 64, 3), np.uint8)), both).classes.tolist() == [2]


@given(arrays(float, (6, 3, 5), elements=st.floats() | st.floats(0, 40)), st.floats(0, 100))
def test_any_numbers_give_finite_boxes_and_distinct_ids(every, values, step):
    frames = [Detections(frame[:, :4], frame[:, 4], np.zeros(3, np.int64)) for frame in values]
    for tracks in play(every, frames, step * np.arange(6)):
        assert np.isfinite(tracks.boxes).all() and len(set(tracks.ids)) == len(tracks)


def test_order_and_degenerate_boxes_change_nothing(every):
    given = simulate_detections(SwarmScene(length=20).labels)
    frames = [Detections(r.boxes, r.scores, r.classes) for r in map(given.at, range(1, 21))]
    junk = np.array([[5, 5, 0, 9], [5, 5, -3, -3], [np.nan, 1, 5, 5], [1, 1, np.inf, 5]])
    spoiled = [
        Detections(np.r_[junk, d.boxes], np.r_[np.ones(4), d.scores], np.r_[[1] * 4, d.classes])[::-1]
        for d in frames
    ]
    for clean, other in zip(play(every, frames), play(every, spoiled), strict=True):
        assert (
            len(clean) and np.array_equal(clean.ids, other.ids) and np.array_equal(clean.boxes, other.boxes)
        )


def test_each_track_has_the_index_of_its_given_detection_and_the_class_names(every):
    rng, frames = np.random.default_rng(0), []
    for index in range(12):
        boxes = [[100 * k + index, 50, 30, 30] for k in range(1, 4 + (index > 5))] + [
            [5, 5, 0, 0],
            [9, 300, 9, 9],
        ]
        scores = np.r_[rng.uniform(0.8, 1, len(boxes) - 1), 0.01]
        detections = Detections(np.array(boxes, float), scores, np.zeros(len(boxes), int), ("drone",))
        frames.append(detections[rng.permutation(len(boxes))])
    results = play(every, frames)
    assert len(results[0]) == 3 and len(results[-1]) == 4
    for detections, tracks in zip(frames, results, strict=True):
        matched = detections[tracks.detection_indices]
        assert tracks.names == ("drone",) and (iou(matched.boxes, tracks.boxes) > 0.8).all()
        np.testing.assert_array_equal(matched.scores, tracks.scores)


@pytest.mark.parametrize("others", [[], [400, 300, 20, 20]])
def test_a_predicted_track_has_no_detection_and_keeps_its_class_name(swarm, others):
    frames = [Detections.from_xyxy([[50 + i, 80, 70 + i, 100]], [0.8], names=["drone"]) for i in range(30)]
    tracks = play(swarm, [*frames, found(others, 0.3)])[-1]
    assert tracks.detection_indices.tolist() == [-1] and tracks.names == ("drone",)


def test_a_subclass_that_gives_no_detection_indices_gets_them_by_overlap():
    class Shifted(Association):
        def step(self, detections, elapsed, image, size):
            seen = np.array([True, True, False])
            return Tracks(np.arange(1, 4), detections.boxes + 1, detections.scores, detections.classes, seen)

    given = Detections.from_xyxy([[0, 0, 20, 20], [50, 0, 70, 20], [90, 0, 110, 20]], [0.5, 0.2, 0.9])
    assert Shifted().update(given, 0).detection_indices.tolist() == [2, 0, -1]


def test_misuse_is_refused(swarm):
    with pytest.raises(InputError, match="reset"):
        play(swarm, [[], []], [1, 0])
    with pytest.raises(InputError, match=r"\(n, 4\)"):
        play(swarm, [Detections(np.ones((2, 5)), np.ones(2))])
    with pytest.raises(InputError, match="limit"):
        play(swarm, [[[1, 1, 5, 5]] * 3000])
    with pytest.raises(InputError, match=r"association\.memory"):
        method("swarm", "association.memory=-1")


def test_bytetrack_keeps_a_track_on_low_score_boxes_and_starts_none():
    kept, stray = [100, 100, 30, 60], [300, 100, 30, 60]
    assert ids(play(method("bytetrack"), [found(kept)] * 2 + [found([kept, stray], 0.3)] * 3)) == [[1]] * 5


def test_bytetracks_filter_is_the_full_kalman_filter():
    rng = np.random.default_rng(0)
    boxes = np.array([100, 100, 40, 80]) + np.arange(12)[:, None] * (2, 1, 0.3, 1) + rng.normal(size=(12, 4))
    measured = np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2] / boxes[:, 3], boxes[:, 3]]

    def noise(height, position, aspect, velocity=0):
        rates = [height * velocity] * 2 + [1e-5, height * velocity]
        return np.diag([height * position] * 2 + [aspect, height * position] + rates) ** 2

    move, observe = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)
    state, spread = np.r_[measured[0], np.zeros(4)], noise(measured[0, 3], 2 / 20, 1e-2, 10 / 160)
    for point in measured[1:]:
        state, spread = move @ state, move @ spread @ move.T + noise(state[3], 1 / 20, 1e-2, 1 / 160)
        gain = spread @ observe.T @ np.linalg.inv((spread + noise(state[3], 1 / 20, 1e-1))[:4, :4])
        state, spread = state + gain @ (point - observe @ state), spread - gain @ observe @ spread
    x, y, w, h = play(method("bytetrack"), boxes)[-1].boxes[0]
    np.testing.assert_allclose([x + w / 2, y + h / 2, w / h, h], state[:4])


def test_swarm_beats_bytetrack_on_a_shaken_scene():
    labels = SwarmScene(seed=7, drones=15, sizes=(9, 14), shake=6).labels
    ours, theirs = (
        count(
            labels,
            track_rows(zoo.tracker("detector=none", override), MotSequence(), simulate_detections(labels)),
        )
        for override in ("association=swarm", "association=bytetrack")
    )
    assert ours.scores()["idf1"] > 0.85 > 0.6 > theirs.scores()["idf1"]


def test_gaps_are_filled_in_time_and_only_up_to_the_limit():
    frames, lefts = np.array([1, 4, 9]), np.array([0, 40, 90.0])
    boxes = np.c_[lefts, np.zeros(3), np.full((3, 2), 5)]
    rows = Rows(frames, np.ones(3, np.int64), boxes, np.ones(3), np.ones(3, np.int64))
    filled = fill_gaps(rows, np.array([0, 1, 3, 4, 5, 6, 7, 8, 9.0]), longest=4)
    assert filled.frames.tolist() == [1, 2, 3, 4, 9] and filled.boxes[:, 0].tolist() == [0, 10, 30, 40, 90]
    assert not len(fill_gaps(Rows(), np.zeros(0), 1))


def scores_on(folder, kind, name):
    tracker = zoo.tracker("detector=none", f"association={name}")
    first, *others = (
        evaluate(
            read_labels(f), track_rows(tracker, open_sequence(f), read_detections(f / f"det/{kind}.txt"))
        )
        for f in sorted(folder.iterdir())
    )
    return sum(others, first).scores()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "kind", "name", "floor"),
    [
        ("uavswarm/train", "det", "swarm", 0.96),
        ("uavswarm/train", "noisy", "swarm", 0.81),
        ("mdmt/train", "noisy", "swarm", 0.83),
        ("mot17/val", "det", "swarm", 0.68),
        ("uavswarm/train", "det", "gnmot", 0.96),
    ],
)
def test_hota_floors(data, folder, kind, name, floor):
    assert scores_on(data / "mot" / folder, kind, name)["hota"] > floor


@pytest.mark.slow
def test_swarm_on_real_video_with_a_real_detectors_boxes(data):
    scores = scores_on(data / "mot/pets/val", "det", "swarm")
    assert scores["hota"] > 0.57 and scores["mota"] > 0.81


@pytest.mark.slow
def test_bytetrack_reproduces_its_authors_mot17_scores(data):
    scores = scores_on(data / "mot/mot17/val", "det", "bytetrack")
    assert (scores["mota"], scores["idf1"]) == pytest.approx((0.766, 0.793), abs=0.015)


def test_costs_and_score_thresholds_may_be_zero_and_noises_may_not():
    costs = [name for name in vars(Tuning()) if name.endswith("_cost")]
    zeros = dict.fromkeys([*costs, "coast_decay", "neutral_score", "confirming", "faint_score"], 0)
    frames = [found([10 + step, 10, 20, 20], score=0.2) for step in range(5)]
    assert ids(play(SwarmTracker(tuning=Tuning(**zeros)), frames)) == [[1]] * 5
    for wrong in ({"pixel_noise": 0}, {"class_cost": -1}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            SwarmTracker(tuning=Tuning(**wrong))
