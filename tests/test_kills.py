"""SIGKILL at the worst moment: when half of a file is written."""

import json
import signal
import subprocess
import sys

import pytest
import torch

import zoo
from zoo.io.video_writer import VideoWriter
from zoo.scenes.walk import walk

pytestmark = pytest.mark.slow
KILLER = """
import importlib, os, signal, sys
module, name, call = sys.argv[1:4]
owner = importlib.import_module(module)
real, calls = getattr(owner, name), []
def deadly(*arguments, **options):
    calls.append(1)
    if len(calls) < int(call):
        return real(*arguments, **options)
    for file in filter(lambda one: hasattr(one, "write"), arguments):
        file.write(b"half"), file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, deadly)
from zoo.cli import main
main(sys.argv[4:])
"""


def killed(function, call, *words):
    command = [sys.executable, "-c", KILLER, *function.rsplit(".", 1), call, *words]
    assert subprocess.run(list(map(str, command))).returncode == -signal.SIGKILL


def whole(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if ".partial" not in path.name}


def test_training_resumes(aerozoo, brief, tmp_path):
    run = tmp_path / "un entraînement"
    killed("torch.save", 2, "train", *brief, "trainer.max_epochs=3", f"out={run}")
    assert zoo.load_model(run)[1].task == "sot"
    for words, step in (([], 3), (["train", f"resume={run}"], 9)):
        assert not words or aerozoo(*words).status == 0
        assert torch.load(run / "checkpoints/last.ckpt", weights_only=True)["global_step"] == step


@pytest.mark.parametrize(
    ("words", "function"),
    [
        (["follow", "--box", "300,200,20,40", "tracker=kcf", "loop=none"], "zoo.tracking.single.run.box_row"),
        (["track", "association=bytetrack"], "zoo.tracking.multi.run.format_rows"),
    ],
)
def test_tracking_leaves_the_older_result(aerozoo, tmp_path, words, function):
    clip, out = tmp_path / "vol d'été.mp4", tmp_path / "résultats du jour"
    with VideoWriter(clip, 30) as writer:
        for number, (image, _) in enumerate(walk(length=8)):
            writer.write(image, number / 30)
    command = [words[0], clip, *words[1:], "--out", out, "--overwrite"]
    assert aerozoo(*command).status == 0
    before = whole(out)
    killed(function, 6, *command)
    assert whole(out) == before
    assert aerozoo(*command).status == 0 and not list(out.glob("*.partial.*"))


def test_an_export_leaves_no_model(aerozoo, tmp_path):
    words = ["export", "checkpoint=mamba_tracker", f"out={tmp_path}"]
    killed("zoo.export.onnx.open_session", 2, *words)
    assert whole(tmp_path) == {}
    assert aerozoo(*words).status == 0
    assert {*json.loads(whole(tmp_path)["report.json"])["files"], "report.json"} == {
        p.name for p in tmp_path.iterdir()
    }
