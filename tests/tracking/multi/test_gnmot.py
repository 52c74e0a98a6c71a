import subprocess
import sys

import numpy as np
import pytest
import torch

import zoo
from zoo.datamodules.gnmot.examples import rendered_motion
from zoo.datamodules.gnmot.module import join_graphs
from zoo.datasets.mot.motchallenge import format_rows
from zoo.metrics.mot import count
from zoo.scenes.swarm import SwarmScene, simulate_detections
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.rows import join

QUICK = ("task=gnmot", "data.steps=40", "trainer.max_epochs=1", "trainer.enable_progress_bar=false")


def idf1(seeds, *overrides):
    tracker, scores = zoo.tracker("detector=none", "association=gnmot", *overrides), []
    for seed in seeds:
        scene = SwarmScene(seed, drones=6, length=40, width=320, height=256, speed=6, crossings=True)
        given, rows = simulate_detections(scene.labels, seed, jitter=0.04), []
        tracker.reset()
        for index in range(scene.length):
            here, frame = given.at(index + 1), Frame(index, index / scene.rate, scene.image(index))
            rows.append(tracker.update(frame, Detections(here.boxes, here.scores)).rows(index + 1))
        scores.append(count(scene.labels, join(rows)).scores()["idf1"])
    return np.mean(scores)


def test_graphs_in_a_batch_do_not_affect_each_other():
    network = zoo.load_model("gnmot")[0].motion
    examples = list(rendered_motion(16, np.random.default_rng(1)))[::10]
    alone = torch.cat([network(*map(torch.from_numpy, example.graph)) for example in examples])
    torch.testing.assert_close(network(*join_graphs(examples)[:-1]), alone, atol=1e-3, rtol=1e-4)


@pytest.mark.slow
def test_appearance_helps_on_crossings():
    assert idf1(range(10)) > idf1(range(10), "association.appearance=0") + 0.02


@pytest.mark.slow
def test_an_export_tracks_alike_and_without_torch(tmp_path):
    zoo.export_onnx("gnmot", tmp_path)
    overrides = ("detector=none", "association=gnmot", f"association.weights='{tmp_path}'")
    assert idf1([0], overrides[2]) == pytest.approx(idf1([0]))
    code = f"import sys, zoo; zoo.tracker(*{overrides!r}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_training_on_rendered_scenes_learns(aerozoo, tmp_path):
    assert aerozoo("train", *QUICK, "data.scenes=6", f"out={tmp_path}").status == 0
    assert zoo.load_model(tmp_path)[0].settings()["appearance"]
    assert idf1([0], f"association.weights='{tmp_path}'") > 0.6


@pytest.mark.slow
def test_labels_without_images_leave_the_appearance_graph_unused(aerozoo, tmp_path):
    (tmp_path / "set/one/gt").mkdir(parents=True)
    (tmp_path / "set/one/gt/gt.txt").write_text(format_rows(SwarmScene().labels))
    run = tmp_path / "run"
    assert (
        aerozoo("train", *QUICK, "data=gnmot_mot", f"data.root={tmp_path / 'set'}", f"out={run}").status == 0
    )
    weights = f"association.weights='{run}'"
    assert (
        idf1([0], weights, "association.appearance=1") == idf1([0], weights, "association.appearance=0") > 0.6
    )
