"""The start gesture on real footage, with Google's BlazePose weights."""

import subprocess
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

import zoo
from zoo.config import build
from zoo.detection.base import NoDetector
from zoo.detection.blazepose import BlazePose
from zoo.errors import InputError, Unavailable
from zoo.hub.registry import BLAZEPOSE, WEIGHTS
from zoo.live import run
from zoo.live.gesture import RaisedHandDetector, has_raised_hand
from zoo.live.idle_detector import MIN_SCORE, IdleDetector
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame

pytestmark = pytest.mark.slow
PIP = Path(__file__).parents[2] / ".uv/bin/pip"
DANCER_61 = np.array([[324.3, 85.3, 150.1, 383.3]])
"""YOLOX-Nano's box in frame 61. As a detector's often does, it leaves out the raised arm."""
WRIST_61 = (434, 79)
"""Model-labelled."""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """`pose=blazepose`, downloaded and verified from a mirror that pip has filled."""
    pytest.importorskip("ai_edge_litert")
    if not PIP.is_file():
        pytest.skip("needs pip; run `make setup`")
    mirror = tmp_path_factory.mktemp("mediapipe")
    wheel = "--python-version=3.11", "--platform=manylinux2014_x86_64", "mediapipe==0.10.14"
    subprocess.run([PIP, "download", "-q", "--no-deps", "-d", mirror, *wheel], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AEROZOO_MIRROR", mirror.as_uri())
        return build(run.settings(["pose=blazepose"]).pose.model)


@pytest.fixture(scope="module")
def dance(data):
    """Each frame's image and labelled box, by its number from 1."""
    folder = data / "sot_davis/dance-twirl"
    boxes = np.loadtxt(folder / "groundtruth.txt", delimiter=",")[:, None]
    return dict(
        enumerate(zip((frame.image for frame in zoo.frames(folder / "video.mp4")), boxes, strict=True), 1)
    )


def test_the_dancers_raised_arm_is_found_in_frame_61(model, dance):
    poses = model.in_boxes(dance[61][0], DANCER_61)
    assert has_raised_hand(poses) == [True]
    assert np.linalg.norm(poses.keypoints[0, 10, :2] - WRIST_61) < 25


def test_her_arm_is_found_while_it_is_up_and_not_otherwise(model, dance):
    def raised(numbers):
        return sum(sum(has_raised_hand(model.in_boxes(*dance[number]))) for number in numbers)

    assert raised(range(36, 62, 2)) >= 11
    assert raised(range(10, 30, 2)) == 0


@pytest.mark.parametrize("scale", [1, 0.25])
def test_holding_that_pose_starts_her_among_the_audience(model, dance, scale):
    """A still of frame 49 with a simulated camera's shake and noise, since she never keeps still."""
    (image, box), rng = dance[49], np.random.default_rng(0)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    audience = [(560, 170, 60, 130), (640, 170, 70, 135)]
    boxes = scale * np.array([*audience, box[0], box[0]])

    class Detector:
        names = ("car", "person")

        def __call__(self, image):
            return Detections(
                boxes + rng.normal(0, 4 * scale, (4, 4)), np.full(4, 0.9), np.array([1, 1, 1, 0])
            )

    idle, found = IdleDetector(Detector(), model), {}
    for index in range(8):
        shaken = np.roll(image, rng.integers(-2, 3, 2), (0, 1)) + rng.normal(0, 3, image.shape)
        found[index / 5] = idle.gesture(Frame(index, index / 5, shaken.clip(0, 255).astype(np.uint8)))
    [(time, (x, y, w, h))] = [(time, box / scale) for time, box in found.items() if box is not None]
    assert time == 1 and iou((x, y, w, h), box[0]) > 0.5
    assert (y, y + h) == pytest.approx((90, 480), abs=30)  # from her head, not her hand


def walkers(model, frames, boxes):
    """The number of poses, of raised hands among them, and of starts."""
    hand, raised, starts = RaisedHandDetector(), [], 0
    for frame in frames:
        poses = model.in_boxes(frame.image, boxes(frame.index))
        raised += has_raised_hand(poses)
        starts += hand.update(frame.time, poses) is not None
    return len(raised), sum(raised), starts


def test_people_who_walk_past_a_fixed_camera_raise_no_arm(model, data):
    folder = data / "mot/pets/val/PETS09-S2L1"
    rows = np.loadtxt(folder / "det/det.txt", delimiter=",")
    rows = rows[rows[:, 6] > MIN_SCORE]
    frames = islice(zoo.frames(folder / "video.mp4"), 0, 240, 6)
    poses, raised, starts = walkers(model, frames, lambda index: rows[rows[:, 0] == index + 1, 2:6])
    assert poses > 150 and (raised, starts) == (0, 0)


def test_a_walker_under_a_drone_raises_no_arm(model, data):
    folder = data / "sot/train/uav123_group1_3"
    boxes = np.loadtxt(folder / "groundtruth.txt", delimiter=",")[:, None]
    frames = islice(zoo.frames(folder / "video.mp4"), 0, 300, 5)
    poses, raised, starts = walkers(model, frames, boxes.__getitem__)
    assert poses > 40 and (raised, starts) == (0, 0)


def test_a_neighbours_arm_small_boxes_and_empty_ground_give_no_raised_hand(model, dance):
    image, box = dance[49]
    beside, tiny, ground = box[0] + (230, 0, -120, 0), (400, 200, 15, 40), (700, 360, 40, 100)
    poses = model.in_boxes(image, np.array([beside, tiny, ground]))
    assert not any(has_raised_hand(poses)) and len(poses.boxes) <= 1
    assert model.in_boxes(image, np.zeros((0, 4))).keypoints.shape == (0, 17, 3)
    assert len(model.in_boxes(image, box.repeat(20, axis=0)).boxes) == 8


def test_bad_settings_are_refused(model, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="needs a detector with a person class"):
        IdleDetector(NoDetector(), model)
    with pytest.raises(InputError, match="unknown detector 'blazepose'"):
        zoo.detector("blazepose")
    (tmp_path / "notes.tflite").write_text("not a model")
    for name in ("notes.tflite", "absent.tflite"):
        with pytest.raises(InputError, match=f"{name}: cannot be read as a TFLite model"):
            BlazePose(tmp_path / name)
    monkeypatch.setitem(WEIGHTS, "blazepose", replace(BLAZEPOSE, source="https://localhost/notes.tflite"))
    monkeypatch.setenv("AEROZOO_MIRROR", tmp_path.as_uri())
    with pytest.raises(Unavailable, match="is not the published one"):
        BlazePose()
