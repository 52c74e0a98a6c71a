"""Folders that the release of format version 1 wrote: see data/make_version_1.sh."""

import json
import shlex
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import torch

import zoo

FOLLOW = "follow clip.mp4 --box 58,18,11,38 tracker=kcf loop=none --out follow"
COMMANDS = {
    FOLLOW: "follow",
    "eval sot clip.txt follow --out follow": "follow",
    "track clip.mp4 --detections rows.txt --out track": "track",
    "eval mot rows.txt track --out eval_mot": "eval_mot",
    "eval detect rows.txt track/detections.txt --out eval_detect": "eval_detect",
    "locate cameras.json seen.csv --out locate": "locate",
    "simulate --route route.csv --drones 2 --out simulate": "simulate",
    "export checkpoint=train_sot out=export_sot": "export_sot",
    "export checkpoint=train_detect out=export_sot": "export_sot",
}


def files(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


def owned(folder):
    record = json.loads(Path(folder, "run.json").read_text())
    return {name for run in (record, *record["earlier_runs"]) for name in run["files"]}


@pytest.mark.slow
@pytest.mark.parametrize(("command", "out"), COMMANDS.items())
def test_results_are_recognised_as_a_runs_and_can_be_overwritten(aerozoo, version_1, command, out):
    Path(out, "notes.txt").write_text("mine")
    assert aerozoo(*shlex.split(command)).refused("--overwrite")
    assert aerozoo(*shlex.split(command), "--overwrite").status == 0
    assert files(out) - owned(out) == {"notes.txt", "run.json"}


def test_a_users_video_beside_results_is_not_treated_as_a_result(aerozoo, version_1, data):
    shutil.copyfile(data / "sot_davis/parkour/video.mp4", "follow/video.mp4")
    assert aerozoo(*FOLLOW.split(), "--overwrite").refused("video.mp4", "not written by aerozoo")
    assert aerozoo(*FOLLOW.split(), "--overwrite", "--no-video").status == 0
    assert Path("follow/video.mp4").read_bytes() == (data / "sot_davis/parkour/video.mp4").read_bytes()


def test_an_interrupted_runs_files_are_kept_or_overwritten(aerozoo, version_1):
    for name in ("boxes.txt", "frames.jsonl", "video.mp4"):
        Path("follow", name).rename(Path("follow", name.replace(".", ".partial.")))
    assert aerozoo(*FOLLOW.split()).refused("interrupted")
    assert aerozoo(*FOLLOW.split(), "--overwrite").status == 0
    assert not list(Path("follow").glob("*.partial.*"))


@pytest.mark.slow
@pytest.mark.parametrize("run", ["train_sot", "train_detect"])
def test_runs_resume(aerozoo, version_1, run):
    before = zoo.load_model(run)[0].state_dict()
    torch.testing.assert_close(zoo.load_model(f"{run}/checkpoints/last.ckpt")[0].state_dict(), before)
    assert aerozoo("train", f"resume={run}", "trainer.max_steps=3").status == 0
    saved = torch.load(f"{run}/checkpoints/last.ckpt", weights_only=True)
    assert saved["global_step"] == 3 and files(run) - owned(run) == {"run.json"}


@pytest.mark.slow
def test_a_detector_resumes_with_its_raw_weights_average_and_optimiser_state(aerozoo, version_1, monkeypatch):
    path, restored = "train_detect/checkpoints/last.ckpt", {}
    old = torch.load(path, weights_only=True)
    averaged, raw = (
        {f"model.{k.removeprefix(prefix)}": v for k, v in old["state_dict"].items() if k.startswith(prefix)}
        for prefix in ("model.", "learner.")
    )

    def record(task):
        restored.update(deepcopy({"raw": task.state_dict(), **task.trainer.optimizers[0].state_dict()}))

    monkeypatch.setattr("zoo.tasks.detect.DetectTask.on_train_start", record)
    assert aerozoo("train", "resume=train_detect", "trainer.max_steps=3").status == 0
    torch.testing.assert_close(restored["raw"], raw, rtol=0, atol=0)
    torch.testing.assert_close(restored["state"], old["optimizer_states"][0]["state"], rtol=0, atol=0)
    new, name = torch.load(path, weights_only=True), "model.backbone.stem.0.weight"
    assert not torch.equal(averaged[name], raw[name])
    for name in (name for name, value in averaged.items() if value.is_floating_point()):
        expected = 2 / 11 * averaged[name] + 9 / 11 * new["current_model_state"][name]  # the third update
        torch.testing.assert_close(new["state_dict"][name], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.slow
def test_a_run_can_be_overwritten(aerozoo, version_1, brief):
    assert aerozoo("train", *brief, "trainer.max_steps=1", "out=train_detect", "overwrite=true").status == 0
    assert zoo.load_model("train_detect")[1].task == "sot"
    assert not Path("train_detect/pictures/step_0000002.jpg").exists()


@pytest.mark.slow
def test_exports_give_what_their_checkpoints_give(version_1):
    first, second, *_ = zoo.frames("clip.mp4")
    boxes, scores = [], []
    for kind in ("train", "export"):
        follower = zoo.follower(f"tracker.weights={kind}_sot", "loop=none", "tracker.device=cpu")
        follower.start(first, (58, 18, 11, 38))
        boxes.append(follower.tracker.update(second.image).box)
        detector = zoo.detector(
            f"detector.weights={kind}_detect", "detector.threshold=0", "+detector.device=cpu"
        )
        scores.append(detector(first.image).scores[:5])
    assert boxes[0] == pytest.approx(boxes[1], abs=0.05)
    assert len(scores[0]) == 5 and scores[0] == pytest.approx(scores[1], abs=1e-4)
