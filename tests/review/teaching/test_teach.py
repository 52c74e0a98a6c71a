import json
import os
import select
import shlex
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from zoo.api.detector import detect_config
from zoo.datasets.detection.clip import box_rows
from zoo.datasets.detection.layouts import read_split
from zoo.detection.base import NoDetector
from zoo.errors import InputError
from zoo.hub.checkpoints import find_checkpoint, read_info
from zoo.review.teaching.annotations import Annotations
from zoo.review.teaching.coco_set import write_set
from zoo.review.teaching.job import teach, weights_override
from zoo.review.teaching.process import Metrics, read_metrics, run_command
from zoo.review.teaching.start import best_start
from zoo.structures.boxes import intersection, to_corners
from zoo.structures.detections import Detections
from zoo.video.clip import Clip
from zoo.video.files import frames
from zoo.video.images import read_image, write_jpeg

NAMES = ["null", "=1+1, [a]: 'b' \"é\" <i> $x #"]
NUMBERS = np.arange(1, 21)
FIRST, SECOND, UNCHECKED = (np.array([[10.0 + 4 * n, y, 16, 24] for n in NUMBERS]) for y in (8, 50, 92))
CHECKED = box_rows(np.tile(NUMBERS, 2), np.vstack([FIRST, SECOND]), np.repeat([0, 1], 20))
ENDLESS = ["train", "task=detect", "trainer.max_epochs=100000", "trainer.enable_progress_bar=false"]


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "images").mkdir()
    for number, *boxes in zip(NUMBERS, FIRST, SECOND, UNCHECKED, strict=True):
        image = np.full((128, 160, 3), 60, np.uint8)
        for left, top, right, bottom in to_corners(boxes).astype(int):
            image[top:bottom, left:right] = 230
        write_jpeg(tmp_path / f"images/{number}.jpg", image)
    with closing(Clip(frames(tmp_path / "images"), tmp_path / "copy.mp4")) as opened:
        yield opened


def test_the_set_has_the_boxes_on_their_frames_and_the_other_object_ignored(clip, tmp_path):
    said = Annotations(NAMES, CHECKED, complete=[3])
    write_set(clip, said, NUMBERS[:13], NUMBERS[16:], NoDetector(), tmp_path / "set", lambda done: None)
    (training,), (validation,) = (read_split(tmp_path / "set", split, "coco") for split in ("train", "val"))
    numbers = [[int(name[6:12]) for name in part.files] for part in (training, validation)]
    assert numbers == [[1, 2, 3, 3, 3, 3, *range(4, 14)], [17, 18, 19, 20]] and list(training.names) == NAMES
    for part, frame_numbers in zip((training, validation), numbers, strict=True):
        for index, (number, file) in enumerate(zip(frame_numbers, part.footage, strict=True), start=1):
            objects, ignored = part.objects.at(index), part.ignored.at(index)
            assert objects.classes.tolist() == [0, 1]
            for left, top, right, bottom in to_corners(objects.boxes).astype(int):
                assert read_image(file)[top:bottom, left:right].mean() > 220
            hiding = intersection(ignored.boxes, UNCHECKED[number - 1]) > 0.8 * 16 * 24
            assert set(ignored.classes[hiding]) == (set() if number == 3 else {0, 1})


def test_what_the_detector_finds_of_another_class_is_background(clip, tmp_path):
    bare = np.array([[130.0, 10, 16, 24], [130, 60, 16, 24]])

    def detector(image):
        return Detections(bare, np.ones(2), np.arange(2))

    detector.names, said = (NAMES[0], "vehicle"), Annotations(NAMES, CHECKED)
    write_set(clip, said, NUMBERS[:1], NUMBERS[1:2], detector, tmp_path / "set", lambda done: None)
    ignored = read_split(tmp_path / "set", "train", "coco")[0].ignored.boxes
    assert intersection(ignored[:, None], bare[None]).any(axis=0).tolist() == [True, False]


@pytest.mark.slow
def test_teaching_runs_the_command_that_it_shows_and_keeps_names_as_text(clip, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.review.teaching.job.load_detector", lambda init: NoDetector())
    folder, reports = tmp_path / "it's [a], b=1", []
    taught = teach(clip, Annotations(NAMES, CHECKED), folder, "drone", 600, steps=2, report=reports.append)
    assert read_info(find_checkpoint(taught.weights)).model["names"] == NAMES
    assert read_metrics(taught.weights) == Metrics(2, taught.ap50)
    assert (taught.training_frames, taught.validation_frames, taught.boxes) == (15, 4, 30)
    keys = [one.partition("=")[0] for one in json.loads((taught.weights / "overrides.json").read_text())]
    assert [one.partition("=")[0] for one in shlex.split(taught.command)] == [
        "aerozoo",
        "train",
        *keys,
        "out",
    ]
    assert (reports[0].stage, reports[-1].stage, reports[-1].command) == ("set", "training", taught.command)
    assert shlex.split(taught.commands["track"])[-1] == weights_override(taught.weights)
    assert detect_config([weights_override(taught.weights)]).detector.weights == str(folder / "run")
    with pytest.raises(InputError, match="exists already"):
        teach(clip, Annotations(NAMES, CHECKED), folder, "drone")


@pytest.mark.parametrize("finder", ["drone", "thermal", None])
def test_the_start_is_the_shipped_detector_that_finds_the_checked_boxes(monkeypatch, finder):
    def load(name):
        return lambda image: Detections(FIRST[:1] + 50 * (name != finder), np.array([0.6]), np.array([0]))

    monkeypatch.setattr("zoo.review.teaching.start.load_detector", load)
    monkeypatch.setattr("zoo.review.teaching.start.PREFERRED", "thermal")
    assert best_start([(None, FIRST[:1])]) == (finder or "thermal")


def test_a_failed_command_is_one_line(tmp_path):
    with pytest.raises(InputError, match=r"^the training failed: .*missing.*\(see .*log\)$"):
        run_command(
            ["convert", str(tmp_path / "missing"), "--to", "coco", "--out", str(tmp_path / "out")],
            tmp_path / "log",
            lambda: None,
        )


@pytest.mark.parametrize("end", ["os.kill(os.getpid(), 9)", "sys.exit(0)"])
def test_the_training_ends_with_a_cancelled_or_killed_parent(tmp_path, end):
    """The log is a pipe, which ends only when no process holds it any more."""
    os.mkfifo(log := tmp_path / "log")
    call = f"run_command({ENDLESS}, pathlib.Path('log'), lambda: {end})"
    code = f"import os, pathlib, sys; from zoo.review.teaching.process import run_command; {call}"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent, log.open("rb", 0) as pipe:
        assert select.select([pipe], [], [], 300)[0] and pipe.read(1000) == b""
    assert parent.returncode == (0 if "exit" in end else -9)


def test_metrics_are_read_while_they_are_written(tmp_path):
    assert read_metrics(tmp_path) == Metrics(0, None)
    (tmp_path / "metrics/version_0").mkdir(parents=True)
    text = "step,val/ap,val/ap50\n9,0.3,0.9\n19,0.5,0.8\n29,,\n39,0.9"
    (tmp_path / "metrics/version_0/metrics.csv").write_text(text)
    assert read_metrics(tmp_path) == Metrics(30, 0.8)
