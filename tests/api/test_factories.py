"""Names, keywords, objects and overrides in `zoo.follower`, `zoo.tracker` and `zoo.detector`."""

import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import zoo
from zoo.api.names import name_overrides
from zoo.hub.checkpoints import RUN_WEIGHTS, ModelInfo, shipped
from zoo.tracking.loop.base import OpenLoop
from zoo.tracking.multi.bytetrack import ByteTrack
from zoo.tracking.multi.swarm import Tuning
from zoo.tracking.single.filters.kcf import Kcf

IMAGE = np.random.default_rng(0).integers(0, 256, (96, 128, 3), dtype=np.uint8)
BOX = (40, 30, 20, 30)


class OwnDetector:
    """A user's detector, whose results carry no class names."""

    names = ("bird", "drone")

    def __init__(self, score=0.9):
        self.score = score

    def __call__(self, image):
        return zoo.Detections(np.array([BOX], float), np.array([self.score]), np.array([1]))


class Clock(ByteTrack):
    def reset(self):
        super().reset()
        self.steps = []

    def step(self, detections, elapsed, image, size):
        self.steps.append(elapsed)
        return zoo.Tracks()


class ClockLoop(OpenLoop):
    def step(self, image, elapsed):
        return zoo.Result("lost", None, elapsed)


def test_a_name_keywords_and_overrides_combine():
    follower = zoo.follower("kcf", "loop.lost_below=0.4", loop="none", rate=np.float32(0.5))
    assert type(follower) is OpenLoop and type(follower.tracker) is Kcf
    assert (follower.lost_below, follower.tracker.rate, follower.tracker.window) == (0.4, 0.5, 2.5)


def test_a_keyword_may_be_an_argument_that_the_yaml_does_not_list():
    detector = zoo.detector("thermal", "detector.nms=0.3", limit=7, threshold=0.25)
    assert (detector.limit, detector.threshold, detector.nms) == (7, 0.25, 0.3)
    frame = zoo.Frame(0, 0, IMAGE)
    np.testing.assert_array_equal(detector(frame).boxes, detector(IMAGE).boxes)


def test_prebuilt_objects_are_used_as_they_are():
    detector, short_term = OwnDetector(), Kcf()
    tracker = zoo.tracker("bytetrack", detector=detector, classes="drone")
    tracks = tracker.update(IMAGE)
    assert tracker.detector is detector and [tracks.names[i] for i in tracks.classes] == ["drone"]
    assert not len(zoo.tracker("bytetrack", detector=detector, classes=["bird"]).update(IMAGE))
    follower = zoo.follower(tracker=short_term, loop="paper", detector=detector, embedder="colours")
    assert follower.tracker is short_term and follower.detector is detector
    swarm = zoo.tracker(detector=None, tuning=Tuning(confirming=0.5), camera=None).association
    assert swarm._tuning["confirming"] == 0.5 and swarm._camera is None


def test_classes_are_matched_by_the_given_detections_own_names():
    given = zoo.Detections.from_xyxy([[0, 0, 9, 9], [50, 0, 59, 9]], classes=[0, 1], names=["drone", "car"])
    tracker = zoo.tracker("bytetrack", detector=OwnDetector(), classes="drone")
    assert tracker.update(IMAGE, given).classes.tolist() == [0]


def test_a_users_detector_node_gets_frames_checks_and_names(monkeypatch):
    monkeypatch.setattr("zoo.detection.base.NoDetector", OwnDetector)
    detector = zoo.detector("none", score=0.5)
    detector.score += 0.25
    found = detector(zoo.Frame(0, 0, IMAGE))
    assert found.names == OwnDetector.names and found.scores.tolist() == [0.75]
    with pytest.raises(zoo.InputError, match="RGB"):
        detector(None)


def test_a_checkpoint_selects_the_node_that_runs_it(tmp_path):
    run = tmp_path / "lr=0.1 (a)"
    (run / RUN_WEIGHTS).parent.mkdir(parents=True)
    shutil.copy(shipped()["goturn"], run / RUN_WEIGHTS)
    for name in (run, str(run)):
        assert type(zoo.follower(name, loop="none").tracker).__name__ == "GoturnTracker"
    assert name_overrides("tracker", "mamba_tracker", [])[0] == "tracker=mamba"
    assert name_overrides("detector", "yolox_s", []) == ["detector=yolox", "detector.weights='yolox_s'"]
    assert name_overrides("detector", "best.pt", [])[0] == "detector=ultralytics"


def test_an_export_selects_the_node_that_runs_it(tmp_path):
    import onnx

    model = onnx.ModelProto()
    info = ModelInfo("detect", {"_target_": "zoo.models.detectors.faster_rcnn.FasterRCNN"})
    onnx.helper.set_model_props(model, info.to_metadata())
    onnx.save(model, tmp_path / "model.onnx")
    assert name_overrides("detector", tmp_path, [])[0] == "detector=faster_rcnn"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: zoo.follower("csrdfc"), "did you mean 'csrdcf'"),
        (lambda: zoo.detector("dron"), "did you mean 'drone'"),
        (lambda: zoo.detector("drone", treshold=0.3), "did you mean 'threshold'"),
        (lambda: zoo.follower("kcf", loops="none"), "did you mean 'loop'"),
        (lambda: zoo.tracker("bytetrack", nms=0.3), r"detector\.nms="),
        (lambda: zoo.follower("drone"), "task=detect"),
        (lambda: zoo.detector("runs/missing"), "no such checkpoint"),
        (lambda: zoo.follower("kcf", "tracker=mil"), "twice"),
        (lambda: zoo.follower("kcf", "tracker.rate=0.1", rate=0.2), "twice"),
        (lambda: zoo.follower("kcf", "none"), "key=value"),
        (lambda: zoo.follower(Kcf()), "keyword"),
        (lambda: zoo.follower(tracker=Kcf), "class Kcf"),
        (lambda: zoo.follower("kcf", loop="none", rate="fast"), r"tracker\.rate"),
        (lambda: zoo.follower("kcf", loop="none", detector=OwnDetector()), "no effect"),
        (lambda: zoo.tracker("detector.nms=0.3", detector=OwnDetector()), "no effect"),
        (lambda: zoo.tracker(detector=3), "names"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(zoo.InputError, match=message):
        call()


def test_arrays_are_one_thirtieth_of_a_second_apart_unless_they_have_a_time():
    tracker, follower = zoo.tracker(association=Clock(), detector="none"), ClockLoop(Kcf())
    calls = [(IMAGE, None), (IMAGE, 1.0), (zoo.Frame(3, 1.5, IMAGE), None), (IMAGE, None)]
    expected = pytest.approx([1 / 30, 29 / 30, 0.5, 1 / 30])
    for _ in range(2):
        tracker.reset()
        tracker.update(IMAGE)
        follower.start(IMAGE, BOX)
        for frame, time in calls:
            tracker.update(frame, time=time)
        assert tracker.association.steps[1:] == expected
        assert [follower.update(frame, time=time).confidence for frame, time in calls] == expected
    with pytest.raises(zoo.InputError, match="time"):
        tracker.update(IMAGE, time="now")


@pytest.fixture(scope="module")
def consumers():
    follower, tracker = zoo.follower("kcf", loop="none"), zoo.tracker("bytetrack", detector="none")
    follower.start(IMAGE, BOX)
    detectors = zoo.detector("drone"), zoo.detector("none")
    return [lambda image: follower.start(image, BOX), follower.update, tracker.update, *detectors]


def tensor():
    import torch

    return torch.from_numpy(IMAGE)


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: PIL.Image.fromarray(IMAGE), "PIL"),
        (lambda: IMAGE / 255, "astype"),
        (lambda: IMAGE[..., 0], "grey"),
        (lambda: IMAGE.transpose(2, 0, 1), "transpose"),
        (lambda: IMAGE[:0], r"\(0, 128, 3\)"),
        (tensor, "tensor"),
        (lambda: "image.jpg", r"zoo\.frames"),
        (lambda: Path("image.jpg"), r"zoo\.frames"),
        (lambda: None, "None"),
        (IMAGE.tolist, "list"),
        (lambda: zoo.Frame(0, 0, IMAGE[..., 0]), "grey"),
    ],
)
def test_a_wrong_image_is_refused_everywhere(consumers, make, hint):
    for consume in consumers:
        with pytest.raises(zoo.InputError, match=f"RGB.*{hint}"):
            consume(make())


@pytest.mark.parametrize(
    "box", [None, "1,2,3,4", (1, 2, 3), [BOX], (1, 2, -3, 4), (1, np.nan, 3, 4), (900, 2, 3, 4), {"x": 1}]
)
def test_a_wrong_box_is_refused(box):
    with pytest.raises(zoo.InputError, match="box"):
        OpenLoop(Kcf()).start(IMAGE, box)


def test_an_array_in_the_place_of_detections_is_refused():
    with pytest.raises(zoo.InputError, match="from_xyxy"):
        zoo.tracker("bytetrack", detector="none").update(IMAGE, np.array([BOX]))
