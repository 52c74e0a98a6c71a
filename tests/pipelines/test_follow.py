import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import zoo
from zoo.datasets.sot.box_files import box_row, read_boxes
from zoo.hub.checkpoints import find_checkpoint, read_info
from zoo.layers.scan import scan_log_steps
from zoo.scenes.walk import walk
from zoo.structures.boxes import iou
from zoo.structures.frame import Frame
from zoo.tracking.loop.base import Loop
from zoo.video.encoding import VideoWriter

LENGTH = 20
TIMES = np.cumsum([0, *([0.033, 0.033, 0.134] * 7)])[:LENGTH]


@pytest.fixture(scope="module")
def scene():
    return list(walk(seed=3, length=LENGTH))


@pytest.fixture(scope="module")
def sequence(tmp_path_factory, scene):
    folder = tmp_path_factory.mktemp("set") / "a walk [1]"
    folder.mkdir()
    with VideoWriter(folder / "video.mp4", 30) as writer:
        for (image, _), time in zip(scene, TIMES, strict=True):
            writer.write(image, time)
    (folder / "groundtruth.txt").write_text("".join(box_row(box) for _, box in scene))
    return folder


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "for the drone (2)"
    zoo.export_onnx("mamba_tracker", folder)
    return folder


def box_argument(box):
    return box_row(box).strip()


def run_follower(follower, images, box):
    frames = [Frame(index, index / 30, image) for index, image in enumerate(images)]
    return [follower.start(frames[0], box), *map(follower.update, frames[1:])]


def test_follow_writes_boxes_a_log_and_a_video_at_the_sources_times(aerozoo, sequence, scene, tmp_path):
    arguments = ("follow", sequence / "video.mp4", "--box", box_argument(scene[0][1]), "--out", tmp_path)
    assert aerozoo(*arguments, "tracker=mamba", "loop=none").status == 0
    assert iou(read_boxes(tmp_path / "boxes.txt"), [box for _, box in scene]).mean() > 0.6
    log = [json.loads(line) for line in (tmp_path / "frames.jsonl").read_text().splitlines()]
    assert [(row["frame"], row["state"]) for row in log] == [(n + 1, "tracking") for n in range(LENGTH)]
    assert [row["time"] for row in log] == pytest.approx(TIMES)
    assert [frame.time for frame in zoo.frames(tmp_path / "video.mp4")] == pytest.approx(TIMES)
    assert aerozoo(*arguments).refused("boxes.txt exists", "--overwrite")


def test_a_data_set_is_followed_from_its_labels_and_scored(aerozoo, sequence, tmp_path):
    aerozoo("follow", sequence.parent, "--out", tmp_path, "--no-video")
    assert {path.name for path in (tmp_path / sequence.name).iterdir()} == {
        "boxes.txt",
        "crops",
        "frames.jsonl",
        "run.json",
        "summary.csv",
        "tracks.csv",
    }
    assert json.loads(aerozoo("eval", "sot", sequence.parent, tmp_path, "--json").out)["auc"] > 0.6


def test_a_late_start_keeps_one_row_for_each_frame(aerozoo, sequence, scene, tmp_path):
    aerozoo(
        "follow",
        sequence / "video.mp4",
        "--box",
        box_argument(scene[16][1]),
        "--start",
        17,
        "--out",
        tmp_path,
    )
    boxes = read_boxes(tmp_path / "boxes.txt")
    assert np.isnan(boxes[:, 0]).tolist() == [True] * 16 + [False] * 4
    assert iou(boxes[-1], scene[-1][1]) > 0.5


def test_a_terminated_run_leaves_its_finished_frames_playable(aerozoo, sequence, tmp_path, monkeypatch):
    update = Loop.update

    def terminating(self, frame):
        if frame.index == 3:
            signal.raise_signal(signal.SIGTERM)
        return update(self, frame)

    monkeypatch.setattr(Loop, "update", terminating)
    assert aerozoo("follow", sequence, "--out", tmp_path).status == 128 + signal.SIGTERM
    assert len(read_boxes(tmp_path / "boxes.partial.txt")) == 3
    assert len(list(zoo.frames(tmp_path / "video.partial.mp4"))) == 3


@pytest.mark.parametrize("loop", ["default", "none"])
def test_a_hidden_subject_is_lost_and_then_found_where_it_was(scene, loop):
    images = [scene[0][0], scene[1][0], *[np.full_like(scene[0][0], 90)] * 14, *[scene[4][0]] * 6]
    results = run_follower(zoo.follower(f"loop={loop}"), images, scene[0][1])
    assert (results[-7].state, results[-7].box) == ("lost", None)
    assert iou(results[-1].box, scene[4][1]) > 0.5


def test_template_updates_follow_a_change_of_appearance(scene):
    image, box = scene[0]
    x, y, w, h = box.round().astype(int)
    images = [image.copy() for _ in range(60)]
    for changed, fraction in zip(images, np.linspace(0, 1, len(images)), strict=True):
        subject = changed[y : y + h, x : x + w]
        subject[:] = (1 - fraction) * subject + fraction * np.roll(subject, 1, axis=2)
    trackers = [zoo.follower("loop=none", *arguments).tracker for arguments in ([], ["tracker.memory=0"])]
    for tracker in trackers:
        tracker.start(images[0], box)
    renewed, fixed = ([tracker.update(changed) for changed in images[1:]][-1] for tracker in trackers)
    assert iou(renewed.box, box) > 0.6
    assert renewed.confidence > fixed.confidence + 0.3


@pytest.mark.parametrize("loop", ["default", "none"])
def test_a_change_of_resolution_keeps_the_subject(scene, loop):
    doubled = scene[1][0].repeat(2, axis=0).repeat(2, axis=1)
    assert (
        iou(
            run_follower(zoo.follower(f"loop={loop}"), [scene[0][0], doubled], scene[0][1])[1].box,
            2 * scene[1][1],
        )
        > 0.6
    )


@pytest.mark.parametrize("box", [(-3, -3, 8, 8), (0, 0, 640, 360), (300, 100, 1, 1), (0, 170, 640, 2)])
def test_extreme_boxes_give_finite_results_inside_the_image(scene, box):
    for result in run_follower(
        zoo.follower("loop=none", "loop.lost_below=0"), [image for image, _ in scene[:3]], box
    )[1:]:
        x, y, w, h = result.box
        assert 0 <= x < x + w <= 640 and 0 <= y < y + h <= 360


@pytest.mark.slow
def test_one_set_of_weights_gives_one_box_on_every_back_end(scene, export, monkeypatch):
    def boxes(*arguments):
        return [
            result.box
            for result in run_follower(zoo.follower(*arguments), [i for i, _ in scene[:8]], scene[0][1])
        ]

    numba = boxes("tracker.device=cpu")
    np.testing.assert_allclose(boxes(), numba, atol=0.5)
    np.testing.assert_allclose(boxes(f"tracker.weights={export}"), numba, atol=0.5)
    monkeypatch.setattr("zoo.layers.scan.scan_cpu", scan_log_steps)
    np.testing.assert_allclose(boxes("tracker.device=cpu"), numba, atol=0.5)


@pytest.mark.slow
def test_following_with_an_export_imports_no_torch(sequence, export, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from zoo.cli import main; main()"
    arguments = ["follow", sequence, "--out", tmp_path, f"tracker.weights={export}"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True)
    assert len(read_boxes(tmp_path / "boxes.txt")) == LENGTH


@pytest.mark.slow
def test_an_export_that_disagrees_fails_and_leaves_no_model(aerozoo, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.layers.scan.scan_log_steps", lambda *inputs: scan_log_steps(*inputs) + inputs[0])
    assert aerozoo("export", "checkpoint=mamba_tracker", f"out={tmp_path}").refused("differs from PyTorch")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_accuracy_floor_on_real_footage(aerozoo, data, export, tmp_path):
    sequence = data / "sot/val/uav123_bike1"
    aerozoo("follow", sequence, "--out", tmp_path, "--no-video", f"tracker.weights={export}")
    assert zoo.evaluate_sot(sequence, tmp_path).total.scores()["auc"] > 0.5


def test_bad_input_gets_one_line_and_writes_nothing(aerozoo, sequence, tmp_path):
    video, out = sequence / "video.mp4", tmp_path / "out"
    cut = tmp_path / "cut" / "video.mp4"
    cut.parent.mkdir()
    cut.write_bytes(video.read_bytes()[:5000])
    short = tmp_path / "short"
    short.mkdir()
    (short / "video.mp4").write_bytes(video.read_bytes())
    (short / "groundtruth.txt").write_text("9,9,9,9\n" * 7)
    box = ("--box", "10,10,20,20")
    for arguments, message in [
        ((tmp_path / "none.mp4", *box), "none.mp4: no such file"),
        ((cut, *box), "cut-off"),
        ((video,), "--box"),
        ((video, "--box", "1,2,3"), "four numbers"),
        ((video, "--box", "700,10,20,20"), "outside the 640×360 image"),
        ((video, "--box", "700,10,20,20", "--start", 3), "outside the 640×360 image"),
        ((video, "--box", "0.4,0.4,0.1,0.2"), "in pixels"),
        ((video, *box, "--start", 99), "cannot start at 99"),
        ((video, *box, "tracker=magic"), "unknown node tracker=magic"),
        ((video, *box, "tracker.reach=-1"), "tracker.reach must be a number above 0"),
        ((video, *box, "loop.sure=high"), "loop.sure must be a number"),
        ((video, *box, "loop.camera=off"), "null to turn it off"),
        ((video, *box, "loop=paper", "loop.score.weights=[1,1]"), "loop.score.weights must be 4 numbers"),
        ((video, *box, "detector.weights=typo.onnx"), "typo.onnx: no such file"),
        ((video, *box, "embedder.name=magic"), "timm has no model"),
        ((short,), "has 7 rows"),
    ]:
        assert aerozoo("follow", *arguments, "--out", out).refused(message), message
        assert not out.exists()
    assert aerozoo("follow", sequence, "--out", sequence, "--overwrite").refused("is an input")


def test_a_wrong_checkpoint_gets_one_line(aerozoo, sequence, tmp_path):
    metadata, tensors = read_info(find_checkpoint("mamba_tracker")).to_metadata(), {"x": torch.zeros(1)}
    for name, changes in {
        "unfit": {},
        "newer": {"format_version": "99"},
        "detector": {"task": "detect"},
        "command": {"model": json.dumps({"_target_": "os.mkdir", "path": str(tmp_path / "ran")})},
    }.items():
        save_file(tensors, tmp_path / f"{name}.safetensors", metadata | changes)
    save_file(tensors, tmp_path / "foreign.safetensors")
    for name in ("junk.safetensors", "junk.ckpt", "junk.onnx"):
        (tmp_path / name).write_text("junk")
    for name, message in {
        "absent.safetensors": "no such checkpoint",
        "unfit.safetensors": "do not fit",
        "newer.safetensors": "newer aerozoo",
        "detector.safetensors": "task=detect",
        "command.safetensors": "not a torch.nn.Module",
        "foreign.safetensors": "not an aerozoo model",
        "junk.safetensors": "not a safetensors",
        "junk.ckpt": "not a Lightning checkpoint",
        "junk.onnx": "not an ONNX model",
    }.items():
        outcome = aerozoo("follow", sequence, "--out", tmp_path / "out", f"tracker.weights={tmp_path / name}")
        assert outcome.refused(name, message), outcome.err
    assert not (tmp_path / "ran").exists()
