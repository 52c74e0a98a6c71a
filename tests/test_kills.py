"""SIGKILL at the worst moment: when half of a file is written."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
import torch

import zoo
from zoo.scenes.walk import walk
from zoo.video.encoding import VideoWriter

pytestmark = pytest.mark.slow
KILLER = """
import importlib, os, signal, sys
module, name, call = sys.argv[1:4]
owner = importlib.import_module(module)
real, calls = getattr(owner, name), []
def kill_on_call(*arguments, **options):
    calls.append(1)
    if len(calls) < int(call):
        return real(*arguments, **options)
    for file in filter(lambda one: hasattr(one, "write"), arguments):
        file.write(b"half"), file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, kill_on_call)
from zoo.cli import main
main(sys.argv[4:])
"""
ANNOUNCER = """
import functools, sys
from torch.optim.optimizer import register_optimizer_step_post_hook
announce = functools.cache(lambda: print("First step", file=sys.stderr))
register_optimizer_step_post_hook(lambda *_: announce())
from zoo.cli import main
main()
"""


def killed(function, call, *arguments):
    command = [sys.executable, "-c", KILLER, *function.rsplit(".", 1), call, *arguments]
    assert subprocess.run(list(map(str, command))).returncode == -signal.SIGKILL


def whole(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not re.search(r"partial|run\.", path.name)
    }


def test_training_resumes(aerozoo, brief, tmp_path):
    run = tmp_path / "un entraînement"
    killed("torch.save", 2, "train", *brief, "trainer.max_epochs=3", f"out={run}")
    assert zoo.load_model(run)[1].task == "sot"
    for arguments, step in (([], 3), (["train", f"resume={run}"], 9)):
        assert not arguments or aerozoo(*arguments).status == 0
        assert torch.load(run / "checkpoints/last.ckpt", weights_only=True)["global_step"] == step


@pytest.mark.parametrize(
    ("arguments", "function"),
    [
        (["follow", "--box", "300,200,20,40", "tracker=kcf", "loop=none"], "zoo.pipelines.follow.box_row"),
        (["track", "association=bytetrack"], "zoo.pipelines.track.format_rows"),
    ],
)
def test_tracking_leaves_the_older_result(aerozoo, tmp_path, arguments, function):
    clip, out = tmp_path / "vol d'été.mp4", tmp_path / "résultats du jour"
    with VideoWriter(clip, 30) as writer:
        for number, (image, _) in enumerate(walk(length=8)):
            writer.write(image, number / 30)
    command = [arguments[0], clip, *arguments[1:], "--out", out, "--overwrite"]
    assert aerozoo(*command).status == 0
    before = whole(out)
    killed(function, 6, *command)
    assert whole(out) == before
    assert (out / ("boxes.partial.txt" if arguments[0] == "follow" else "tracks.partial.txt")).is_file()
    assert aerozoo(*command).status == 0 and not list(out.glob("*.partial.*"))


def test_an_export_leaves_no_model(aerozoo, tmp_path):
    arguments = ["export", "checkpoint=mamba_tracker", f"out={tmp_path}"]
    killed("zoo.export.onnx.open_session", 2, *arguments)
    assert whole(tmp_path) == {}
    assert aerozoo(*arguments).status == 0
    assert {*json.loads(whole(tmp_path)["report.json"])["files"], "report.json", "run.json"} == {
        p.name for p in tmp_path.iterdir()
    }


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, 1), (signal.SIGTERM, 0)])
def test_a_training_that_is_stopped_in_its_first_epoch_resumes(aerozoo, brief, tmp_path, number, workers):
    arguments = [*brief, "data.steps=5000", f"data.workers={workers}", f"out={tmp_path}"]
    command = [sys.executable, "-c", ANNOUNCER, "train", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert all(any(line.startswith(text) for line in process.stderr) for text in ("Training on", "First"))
        assert aerozoo("train", *arguments, "overwrite=true").refused("another run is writing")
        os.killpg(process.pid, number)  # as a terminal does, to the loader's workers too
        stderr = process.stderr.read()
    assert process.returncode == 128 + number, stderr
    step = torch.load(tmp_path / "checkpoints/last.ckpt", weights_only=True)["global_step"]
    assert f"Stopped after step {step};" in stderr and zoo.load_model(tmp_path)[1].task == "sot"
    assert aerozoo("train", f"resume={tmp_path}", f"trainer.max_steps={step + 2}").status == 0
    assert torch.load(tmp_path / "checkpoints/last.ckpt", weights_only=True)["global_step"] == step + 2


def test_a_long_epoch_is_saved_at_intervals(aerozoo, brief, tmp_path):
    arguments = [*brief, "data.steps=6", "trainer.max_epochs=1", "callbacks.progress.minutes=0"]
    killed("torch.save", 3, "train", *arguments, f"out={tmp_path}")
    for more, step in (([], 2), (["train", f"resume={tmp_path}"], 6)):
        assert not more or aerozoo(*more).status == 0
        assert torch.load(tmp_path / "checkpoints/last.ckpt", weights_only=True)["global_step"] == step


def test_of_two_commands_with_one_folder_one_is_refused(tmp_path):
    clip, out = tmp_path / "clip.mp4", tmp_path / "out"
    with VideoWriter(clip, 30) as writer:
        for number, (image, _) in enumerate(walk(length=60)):
            writer.write(image, number / 30)
    arguments = ["follow", clip, "--box", "300,200,20,40", "tracker=kcf", "loop=none", "--out", out]
    runs = [
        subprocess.Popen([sys.executable, "-c", "from zoo.cli import main; main()", *arguments]) for _ in "ab"
    ]
    assert sorted(run.wait() for run in runs) == [0, 2]
    assert len((out / "boxes.txt").read_text().splitlines()) == 60
