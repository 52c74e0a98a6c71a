"""`test=FOLDER` gives what `aerozoo eval` gives for the run."""

import json

import pytest
from tracking_sets import mot_set, sot_set

import zoo

SHORT = (
    "trainer.max_steps=1 trainer.limit_val_batches=0 trainer.precision=32 optimizer=adamw data.batch_size=2"
)
pytestmark = pytest.mark.slow


def scores(aerozoo, run, truth, arguments):
    outcome = aerozoo("train", *f"{SHORT} {arguments}".split(), f"test={truth}", f"out={run}")
    assert outcome.status == 0 and f"Test on {truth}: " in outcome.err
    assert "test.json" in json.loads((run / "run.json").read_text())["files"]
    return json.loads((run / "test.json").read_text())


def test_a_tracker(aerozoo, tmp_path):
    run, truth = tmp_path / "run", sot_set(tmp_path / "my set", 1, 5)
    found = scores(aerozoo, run, truth, "task=goturn init=goturn optimizer.lr=1e-9")
    overrides = ("tracker=goturn", f"tracker.weights={run}", "loop=none", "--no-video")
    assert aerozoo("follow", truth, *overrides, "--out", tmp_path / "boxes").status == 0
    assert found["auc"] == zoo.evaluate_sot(truth, tmp_path / "boxes").scores()["auc"] > 0.2


def test_a_detector(aerozoo, tiny_set, tmp_path):
    run, truth = tmp_path / "run", tiny_set("yolo").root / "val"
    found = scores(aerozoo, run, truth, "task=detect model.strides=[32] data.augmentation.size=64")
    assert found == zoo.evaluate_detections(truth, zoo.detector(run)).scores()


def test_an_association(aerozoo, tmp_path):
    arguments = "task=gnmot init=gnmot optimizer.lr=1e-9 data.scenes=2"
    assert scores(aerozoo, tmp_path / "run", mot_set(tmp_path / "set", 1, 12), arguments)["hota"] > 0.3
