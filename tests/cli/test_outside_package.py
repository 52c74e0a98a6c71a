"""A user's own package, really installed: fixtures/outside_package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from zoo.scenes.walk import walk
from zoo.video.encoding import VideoWriter

ROOT = Path(__file__).parents[2]
# One new process does everything, since Hydra scans for plugins once and importing torch is slow.
SESSION = """
import contextlib, json, zoo
from zoo.cli import main

def aerozoo(command):
    try:
        main(command.split())
    except SystemExit as stop:
        assert not stop.code, command

with open("models.json", "w") as file, contextlib.redirect_stdout(file):
    aerozoo("models --json")
train = "train backbone=pooled data.batch_size=2 trainer.max_steps=2 trainer.precision=32"
aerozoo(f"{train} task=shift data.val_steps=1 out=shift")
aerozoo(f"{train} task=detect detector=heatmap data.val_samples=1 data.augmentation.size=64 out=heatmap")
for run in ("shift", "heatmap"):
    aerozoo(f"export checkpoint={run} out={run}_onnx")
aerozoo("follow clip.mp4 --box 58,18,11,38 tracker=shift tracker.weights=shift_onnx loop=none --out follow")
aerozoo("track clip.mp4 detector=heatmap detector.weights=heatmap_onnx detector.threshold=0 --out track")

first, second, _ = zoo.frames("clip.mp4")
follower = zoo.follower("tracker=shift", "tracker.weights=shift", "loop=none")
follower.start(first, (58, 18, 11, 38))
detections = zoo.detector("detector=heatmap", "detector.weights=heatmap", "detector.threshold=0")(first.image)
with open("python.json", "w") as file:
    json.dump([follower.update(second).box.tolist(), detections.boxes[0].tolist()], file)
"""


def install(source, target):
    """With the uv that `make` sets up, or else with pip. Neither may use the network."""
    options = [
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--no-cache-dir",
        "--target",
        target,
        source,
    ]
    if uv := shutil.which("uv", path=ROOT / ".uv/bin") or shutil.which("uv"):
        command = [uv, "pip", "install", "--offline", "--no-config", "--python", sys.executable, *options]
    else:
        command = [sys.executable, "-m", "pip", "install", *options]
    subprocess.run(command, check=True, cwd=source)


@pytest.mark.slow
def test_its_tracker_detector_and_backbone_train_export_and_run_by_name(tmp_path):
    install(shutil.copytree(ROOT / "tests/fixtures/outside_package", tmp_path / "source"), tmp_path / "site")
    shutil.rmtree(tmp_path / "source")
    with VideoWriter(tmp_path / "clip.mp4", 30) as writer:
        for index, (image, _) in enumerate(walk(length=3)):
            writer.write(np.ascontiguousarray(image[112:208, 256:384]), index / 30)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", SESSION], cwd=tmp_path, env=environment, check=True)

    nodes = json.loads((tmp_path / "models.json").read_text())["nodes"]
    assert {"pooled", "mamba"} <= {*nodes["backbone"]} and "shift" in nodes["tracker"]
    assert "heatmap" in nodes["detector"]
    for run in ("shift", "heatmap"):
        assert "my_nodes.backbone.Pooled" in (tmp_path / run / "config.yaml").read_text()
    # The commands ran the exports, and the Python factories ran the checkpoints.
    box, detection = json.loads((tmp_path / "python.json").read_text())
    boxes = np.loadtxt(tmp_path / "follow/boxes.txt", delimiter=",")
    assert boxes[1] - boxes[0] == pytest.approx(np.subtract(box, (58, 18, 11, 38)), abs=0.02)
    assert (boxes[1] != boxes[0]).any()
    rows = np.loadtxt(tmp_path / "track/detections.txt", delimiter=",")
    assert len(rows) == 3 and rows[0, 2:6] == pytest.approx(detection, abs=1)  # MOTChallenge counts from 1
