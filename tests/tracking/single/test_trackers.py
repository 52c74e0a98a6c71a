"""What holds for every short-term tracker, alone and in each loop."""

import functools

import numpy as np
import pytest

import zoo
from zoo.config import build, compose, nodes
from zoo.scenes.painting import ground
from zoo.scenes.walk import walk
from zoo.structures.boxes import centres, iou
from zoo.structures.frame import Frame

TRACKERS = [name for name in nodes()["tracker"] if name != "sam2"]  # test_sam2.py converts it, once


@functools.cache
def tracker(name):
    return build(compose("follow", [f"tracker={name}"]).tracker)


@pytest.fixture(scope="module")
def scene():
    return list(walk(seed=3, length=16))


@pytest.mark.parametrize("name", TRACKERS)
def test_it_follows_a_walker_and_has_low_confidence_on_a_blank_frame(scene, name):
    one = tracker(name)
    one.start(*scene[0])
    found = [one.update(image) for image, _ in scene[1:]]
    assert iou([estimate.box for estimate in found], [box for _, box in scene[1:]]).mean() > 0.55
    assert 0 <= one.update(np.full_like(scene[0][0], 90)).confidence < 0.5 * found[-1].confidence <= 0.5


def test_mamba_searches_the_centre_first_and_the_whole_window_after_a_jump(scene, monkeypatch):
    one, (image, box), graphs = tracker("mamba"), scene[0], []
    run = one.network.run
    monkeypatch.setattr(
        one.network, "run", lambda graph, *inputs: graphs.append(graph) or run(graph, *inputs)
    )
    one.start(image, box)
    for _ in range(3):
        one.update(image)
    leap = round(1.6 * np.sqrt(box[2] * box[3]))
    found = one.update(np.roll(image, leap, axis=1))
    assert [graph for graph in graphs if graph != "template"] == ["model", "near", "near", "near", "model"]
    assert iou(found.box, box + np.array([leap, 0, 0, 0])) > 0.5


@pytest.mark.parametrize("name", ["csrdcf", "kcf"])
def test_a_filter_finds_a_shift_finer_than_its_cells(name):
    world, box = ground(np.random.default_rng(2), 420, 420), np.array([140.0, 140, 120, 120])
    tracker(name).start(world[10:410, 10:410], box)
    found = tracker(name).update(world[13:413, 4:404])
    np.testing.assert_allclose(centres(found.box) - centres(box), (6, -3), atol=1.5)  # a cell is 10 px


@pytest.mark.parametrize("name", TRACKERS)
def test_a_steered_search_uses_the_given_box_and_updates_no_model(scene, name):
    (image, box), one = scene[0], tracker(name)
    one.start(image, box)
    for _ in range(8):
        one.look(np.ascontiguousarray(image[::-1]), box)
    moved = box + np.array([150, 0, 0, 0])
    found = one.look(np.roll(image, 150, axis=1), moved + np.array([2, 2, 0, 0]))
    assert iou(found.box, moved) > 0.6 and found.confidence > 0.5


@pytest.mark.parametrize("loop", nodes()["loop"])
@pytest.mark.parametrize("name", TRACKERS)
def test_blank_frames_edges_and_tiny_boxes_give_finite_results(scene, name, loop):
    follower, image = zoo.follower(f"tracker={name}", f"loop={loop}", "embedder=colours"), scene[0][0]
    black, small = np.zeros_like(image), np.ascontiguousarray(image[:9, :13])
    boxes = [(300, 100, 4, 4), (-3, -3, 8, 8), (630, 340, 20, 40), (0, 0, 640, 360), (0, 170, 640, 1)]
    for number, box in enumerate(boxes):
        follower.start(Frame(0, 0, black if number == 2 else image), box)
        for index, current in enumerate([image, black, black + 255, small, image], 1):
            result = follower.update(Frame(index, index / 3, current))
            assert 0 <= result.confidence <= 1 and (result.box is None) == (result.state == "lost")
            if result.box is not None:
                x, y, w, h = result.box
                assert 0 <= x < x + w <= current.shape[1] + 1e-9 and 0 <= y < y + h <= current.shape[0] + 1e-9
