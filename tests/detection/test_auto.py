"""`detector=auto`: its rules with stand-in detections, and its choices on real validation footage."""

import json

import cv2
import numpy as np
import pytest

import zoo
from zoo.datasets.sot.box_files import read_boxes
from zoo.detection import scenery
from zoo.detection.auto import AutoDetector
from zoo.detection.choice import MODELS, choose_model, choose_size
from zoo.detection.overview import with_large_objects
from zoo.errors import InputError
from zoo.scenes.painting import ground
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.video.files import read_image

GROUND = ground(np.random.default_rng(1), 640, 360)
GREY = cv2.cvtColor(cv2.cvtColor(GROUND, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
HIGH, LOW = (300, 40, 20, 10), (300, 320, 20, 20)


def under_sky(share, image=GROUND, colour=(130, 170, 230)):
    image = image.copy()
    image[: round(share * len(image))] = colour
    return image


def finding(**boxes):
    def found(model, size):
        listed = np.array(boxes.get(model, []), float).reshape(-1, 4)
        return [Detections(listed, np.ones(len(listed)), np.zeros(len(listed), int))]

    return found


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
def test_the_skys_share_is_measured(share):
    assert scenery.sky_mask(scenery.thumbnail(under_sky(share))).mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    ("image", "boxes", "expected"),
    [
        (GROUND, {"drone": [LOW]}, "aerial"),
        (under_sky(0.35), {}, "aerial"),
        (under_sky(0.35), {"drone": [LOW]}, "aerial"),
        (under_sky(0.35), {"drone": [HIGH], "aerial": [LOW]}, "drone"),
        (under_sky(0.35), {"drone": [HIGH], "aerial": [HIGH]}, "aerial"),
        (under_sky(0.8), {}, "drone"),
        (under_sky(0.8), {"aerial": [LOW]}, "aerial"),
        (GREY, {}, "thermal"),
        (GREY, {"aerial": [LOW] * 5}, "aerial"),
        (under_sky(0.8, GREY, 150), {"thermal": [LOW], "drone": [HIGH]}, "thermal"),
    ],
)
def test_the_model_follows_the_sky_the_colour_and_what_is_found(image, boxes, expected):
    assert choose_model([image], MODELS, finding(**boxes))[0] == expected


@pytest.mark.parametrize(
    ("counts", "expected"), [((9, 10, 10, 8), 1408), ((2, 5, 9, 10), 2560), ((0, 0, 0, 0), 3840)]
)
def test_the_size_is_the_smallest_that_finds_nearly_everything(counts, expected):
    def found(model, size):
        return finding(aerial=[LOW] * counts[(1408, 1920, 2560, 3840).index(size)])(model, size)

    assert choose_size("aerial", [np.empty((2160, 3840, 3), np.uint8)], found) == expected


def test_a_large_object_replaces_its_parts_but_not_what_stands_before_it():
    def detect(image):
        if len(image) == 360:
            boxes = [(210, 110, 40, 30), (300, 150, 10, 30), (20, 20, 30, 20)]
            return Detections(np.array(boxes, float), np.array([0.5, 0.4, 0.3]), np.array([1, 0, 1]))
        boxes = [(50, 25, 60, 40), (5, 5, 8, 5), (110, 5, 40, 40)]
        return Detections(np.array(boxes, float), np.array([0.9, 0.8, 0.5]), np.array([1, 1, 1]))

    found = with_large_objects(detect, GROUND)
    assert found.boxes.tolist() == [[200, 100, 240, 160], [300, 150, 10, 30], [20, 20, 30, 20]]


def test_a_near_car_on_dark_asphalt_is_a_vehicle(data):
    sequence = data / "sot/val/tinytlp_CarChase2"
    found = zoo.detector("auto", threshold=0.5)(next(iter(zoo.frames(sequence))))
    assert found.names[found.classes[0]] == "vehicle"
    assert iou(found.boxes[0], read_boxes(sequence / "groundtruth.txt")[0]) > 0.6


def test_classes_narrow_the_choice_and_impossible_ones_are_refused():
    detector = AutoDetector(MODELS, classes="bird")
    detector.adapt([GROUND])
    assert detector.choice.weights == "drone"
    with pytest.raises(InputError, match="unknown class 'cat'; drone has"):
        zoo.tracker(classes="cat")
    with pytest.raises(InputError, match="no one model has all"):
        zoo.tracker(classes=["drone", "person"])
    with pytest.raises(InputError, match="the images are in colour"):
        AutoDetector(MODELS, classes="car").adapt([GROUND])


def test_a_tracker_chooses_on_its_first_frame_with_content_and_again_after_a_reset():
    tracker = zoo.tracker("bytetrack")
    tracker.update(np.zeros_like(GROUND))
    assert tracker.detector.choice is None
    for image in (GROUND, GREY):
        tracker.update(image)
        assert tracker.detector.choice.weights == "aerial"
    tracker.reset()
    assert tracker.update(GREY).names == zoo.detector("thermal").names


def test_stills_of_several_kinds_keep_their_own_class_names(data):
    street = read_image(min((data / "aerial/vehicles/images").iterdir()))
    sky = next(iter(zoo.frames(data / "halmstad/val/V_DRONE_085.mp4"))).image
    detector = zoo.detector("auto", threshold=0.3)
    for image, model in ((sky, "drone"), (cv2.resize(street, (960, 540)), "aerial"), (sky, "drone")):
        found, own = detector(image), zoo.detector(model, threshold=0.3, overview=model == "aerial")(image)
        assert len(own) and [found.names[n] for n in found.classes] == [own.names[n] for n in own.classes]


def test_boxes_at_another_size_are_in_the_images_own_pixels(data):
    image = read_image(min((data / "aerial/vehicles/images").iterdir()))[:720, :1280]
    small = cv2.resize(image, (640, 360), interpolation=cv2.INTER_AREA)
    resized, own = zoo.detector("aerial", size=640)(image), zoo.detector("aerial")(small)
    assert len(own) > 3
    np.testing.assert_allclose(resized.boxes, 2 * own.boxes, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "floor"), [("people", "person", 0.45), ("vehicles", "vehicle", 0.75)]
)
def test_aerial_finds_people_and_vehicles(data, name, kind, floor):
    detector = zoo.detector("aerial", classes=kind)  # each set labels only its own class
    assert zoo.evaluate_detections(data / "aerial" / name, detector).total.ap50 >= floor


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clip", "model", "kind"),
    [
        ("sot/val/uavdt_S1606/video.mp4", "aerial", "vehicle"),
        ("halmstad/val/V_DRONE_085.mp4", "drone", "drone"),
    ],
)
def test_track_with_no_settings_says_what_it_chose(data, aerozoo, tmp_path, caplog, clip, model, kind):
    assert aerozoo("track", data / clip, "--out", tmp_path / "run", "--end", 12, "--no-video").status == 0
    assert f"Using detector.weights={model}" in caplog.text
    assert json.loads((tmp_path / "run/run.json").read_text())["chosen_detector"]["weights"] == model
    assert f",{kind}," in (tmp_path / "run/summary.csv").read_text()
    if model == "aerial":
        rows = np.loadtxt(tmp_path / "run/tracks.txt", delimiter=",")
        label = np.loadtxt((data / clip).with_name("groundtruth.txt"), delimiter=",")[11]
        assert iou(rows[rows[:, 0] == 12, 2:6], label).max() > 0.5


def test_a_choice_after_blank_frames_names_the_classes_in_every_result(data, aerozoo, tmp_path, monkeypatch):
    street = next(iter(zoo.frames(data / "sot/val/tinytlp_CarChase2"))).image[::4, ::4]
    (folder := tmp_path / "frames").mkdir()
    for number in range(1, 9):  # the frames that are sampled are the even ones
        cv2.imwrite(folder / f"{number}.png", street[..., ::-1] * (number in (3, 5, 7)))
    captioned = set()
    monkeypatch.setattr("zoo.viz.trails.class_name", lambda names, n: captioned.add(names[n]) or "")
    assert aerozoo("track", folder, "--out", tmp_path / "run").status == 0
    assert json.loads((tmp_path / "run/run.json").read_text())["class_names"] == ["person", "vehicle"]
    assert "vehicle" in captioned and ",vehicle," in (tmp_path / "run/tracks.csv").read_text()
