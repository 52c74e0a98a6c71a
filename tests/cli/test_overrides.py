"""Choosing a user's own class: with `_target_`, `hydra.searchpath` and `--config-dir`."""

import json
import os
import sys

import numpy as np
import pytest

import zoo
from zoo.config import compose

CLASSES = """
import torch
from zoo.structures.detections import Detections
from zoo.structures.tracks import Tracks
from zoo.tracking.multi.base import Association
from zoo.tracking.single.base import Estimate

class Tracker:
    def __init__(self, weights="mine", step=0):
        self.weights, self.step = weights, step
    def start(self, image, box):
        self.box = box
    def update(self, image):
        return Estimate(self.box + [self.step, 0, 0, 0], 1.0)

class Detector:
    names = ("thing",)
    def __call__(self, image):
        return Detections()

class Thresholded(Detector):
    def __init__(self, threshold):
        self.threshold = threshold

class DropIn(Detector):
    def __init__(self, **settings):
        self.settings = settings

class Linker(Association):
    def step(self, detections, elapsed, image, size):
        return Tracks()

class Pool(torch.nn.Identity):
    def __init__(self, channels):
        super().__init__()
"""
IMAGE = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(autouse=True)
def own_code(tmp_path, monkeypatch):
    """The module `own_classes`, and the config folder `my conf`, in the working directory."""
    (tmp_path / "own_classes.py").write_text(CLASSES)
    for node, text in (
        ("tracker/still", "_target_: own_classes.Tracker\nstep: 2\n"),
        ("pooling/own", "_target_: own_classes.Pool\n_partial_: true\n"),
    ):
        (tmp_path / "my conf" / node).parent.mkdir(parents=True)
        (tmp_path / "my conf" / f"{node}.yaml").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("own_classes", None)


def test_target_names_a_tracker_without_the_default_nodes_arguments():
    follower = zoo.follower("tracker._target_=own_classes.Tracker", "+tracker.step=3", "loop=none")
    follower.start(IMAGE, (10, 10, 20, 20))
    assert follower.update(IMAGE).box.tolist() == [13, 10, 20, 20]
    assert follower.tracker.weights == "mine"


def test_target_names_a_detector_and_an_association():
    tracker = zoo.tracker("detector._target_=own_classes.Detector", "association._target_=own_classes.Linker")
    assert type(tracker.association).__name__ == "Linker" and not len(tracker.update(IMAGE))


def test_a_class_keeps_the_nodes_arguments_that_it_requires_or_all_if_it_takes_them():
    assert zoo.detector("detector._target_=own_classes.Thresholded").threshold == 0.05
    inherited = compose("detect").detector.keys() - {"_target_"}
    assert zoo.detector("detector._target_=own_classes.DropIn").settings.keys() == inherited


def test_an_explicit_argument_that_the_class_lacks_and_a_missing_class_are_errors():
    with pytest.raises(zoo.InputError, match="nms"):
        zoo.detector("detector._target_=own_classes.Thresholded", "detector.nms=0.5")
    with pytest.raises(zoo.InputError, match=r"own_classes\.Nothing"):
        zoo.detector("detector._target_=own_classes.Nothing")


def test_hydra_searchpath_adds_nodes(aerozoo):
    search_path = "hydra.searchpath=['file://my conf']"
    assert zoo.follower("tracker=still", "loop=none", search_path).tracker.step == 2
    assert {"still", "mamba"} <= set(
        json.loads(aerozoo("models", search_path, "--json").out)["nodes"]["tracker"]
    )
    assert "still" not in aerozoo("models").out.partition("\nNodes")[2]
    assert aerozoo("models", "tracker=kcf").refused("no effect")


@pytest.mark.slow
def test_a_run_with_config_dir_resumes_with_it_or_without(aerozoo, brief, monkeypatch):
    monkeypatch.delenv("HYDRA_FULL_ERROR", raising=False)
    argv, overrides = sys.argv, (*brief, "pooling=own", "optimizer=adam", "trainer.limit_val_batches=0")
    assert (
        aerozoo("train", "--config-dir", "my conf", *overrides, "trainer.max_steps=1", "out=run").status == 0
    )
    assert aerozoo("train", "resume=run", "trainer.max_steps=2").status == 0
    assert aerozoo("train", "--config-dir", "my conf", "resume=run", "trainer.max_steps=3").status == 0
    assert "Pool()" in str(zoo.load_model("run")[0])
    assert sys.argv is argv and "HYDRA_FULL_ERROR" not in os.environ
