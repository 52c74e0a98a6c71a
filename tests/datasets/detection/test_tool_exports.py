"""The COCO, XML and MOT exports of CVAT, Roboflow and Label Studio."""

import json

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as masks

import zoo
from zoo import notices
from zoo.config import build, compose, quoted
from zoo.datasets.detection.layouts import read_set
from zoo.errors import InputError

BOX = [70, 40, 60, 20]


def image(path, orientation=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.new("RGB", (200, 100), "grey").save(path, exif=exif)
    return path


def coco(path, annotation=(), files=("a.jpg",), **sections):
    """One box in each image. `annotation` changes its fields."""
    entry = {"category_id": 1, "bbox": BOX, "iscrowd": 0} | dict(annotation)
    document = {
        "images": [{"id": i, "file_name": name, "width": 200, "height": 100} for i, name in enumerate(files)],
        "annotations": [{"id": i, "image_id": i} | entry for i in range(len(files))],
        "categories": [{"id": 1, "name": "car"}],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document | sections))
    return path


def cvat(path, shapes, meta=""):
    labels = "<labels><label><name>van</name></label><label><name>car</name></label></labels>"
    body = f'<image id="0" name="a" width="200" height="100">{shapes}</image>'
    path.write_text(f"<annotations><meta><job>{labels}{meta}</job></meta>{body}</annotations>")
    return path


def data_module(node, root):
    overrides = ["task=detect", f"data=detect_{node}", quoted(f"data.root={root}", "data.root")]
    module = build(compose("train", overrides).data)
    module.setup("fit")
    return module


@settings(max_examples=25, deadline=None)
@given(st.floats(-360, 360))
def test_rotated_shapes_give_the_upright_box_around_them(tmp_path_factory, degrees):
    folder = tmp_path_factory.mktemp("cvat")
    corners = cv2.boxPoints(((100, 50), (60, 20), degrees))
    angles = np.linspace(0, 2 * np.pi, 4000)
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    ellipse = np.column_stack([30 * np.cos(angles), 10 * np.sin(angles)]) @ turn + (100, 50)
    expected = [[*points.min(axis=0), *np.ptp(points, axis=0)] for points in (corners, ellipse)]
    shapes = (
        f'<box label="car" xtl="70" ytl="40" xbr="130" ybr="60" rotation="{degrees}"/>'
        f'<ellipse label="car" cx="100" cy="50" rx="30" ry="10" rotation="{degrees}"/>'
    )
    np.testing.assert_allclose(read_set(cvat(folder / "a.xml", shapes))[0].objects.boxes, expected, atol=1e-3)
    path = coco(folder / "a.json", {"segmentation": [], "attributes": {"rotation": degrees}})
    np.testing.assert_allclose(read_set(path)[0].objects.boxes, expected[:1], atol=1e-3)


def mask_of_the_box():
    mask = np.zeros((100, 200), np.uint8, order="F")
    mask[40:60, 70:130] = 1
    return {"size": [100, 200], "counts": masks.encode(mask)["counts"].decode()}


RUNS = {"size": [100, 200], "counts": [7040, *[20, 80] * 59, 20, 7040]}


@pytest.mark.parametrize(
    "change",
    [
        {"bbox": [], "segmentation": [[70, 40, 90, 40, 80, 50], [130, 60, 120, 60, 125, 50]]},
        {"bbox": None, "segmentation": mask_of_the_box()},
        {"bbox": [0, 0, 0, 0], "segmentation": RUNS},
        {"iscrowd": 1, "segmentation": RUNS, "attributes": {"occluded": False, "rotation": 30}},
        {"iscrowd": None, "ignore": 0, "attributes": {"ignored": "false"}},
        {"image_id": "0", "category_id": "1", "bbox": ["70", "40", "60", "20"]},
        {"image_id": 0.0, "category_id": 1.0, "bbox_mode": 1, "keypoints": [80, 50, 2]},
    ],
)
def test_each_form_of_a_coco_object_gives_its_box(tmp_path, change):
    assert read_set(coco(tmp_path / "a.json", change))[0].objects.boxes.tolist() == [BOX]


@pytest.mark.parametrize(
    "change",
    [
        {"iscrowd": 1, "segmentation": RUNS},
        {"iscrowd": True},
        {"ignore": 1},
        {"attributes": {"ignored": True}},
    ],
)
def test_crowds_and_flagged_boxes_are_ignored_areas(tmp_path, change):
    (clip,) = read_set(coco(tmp_path / "a.json", change))
    assert (len(clip.objects), clip.ignored.boxes.tolist()) == (0, [BOX])


@pytest.mark.parametrize(
    ("change", "sections", "cause"),
    [
        ({"bbox": [*BOX, 0.5]}, {}, "annotation 1: .*rotation"),
        ({"angle": 30}, {}, "annotation 1: angle"),
        ({"bbox_mode": 0}, {}, "annotation 1: bbox_mode"),
        ({"bbox": "7040"}, {}, "annotation 1: .*four finite"),
        ({"bbox": [0.3, 0.4, 0.3, 0.2]}, {}, "normalised"),
        ({"category_id": 1.5}, {}, "annotation 1: category_id"),
        ({}, {"categories": [{"id": 1, "name": "car"}, {"id": 1, "name": "bus"}]}, "category 2: .*same id"),
        (
            {},
            {"images": [{"id": 0, "file_name": "a.jpg", "width": 400, "height": 200}]},
            "400×200, and it is 200×100",
        ),
        ({}, {"images": [{"id": 0, "file_name": "a.jpg", "width": 100, "height": 200}]}, "EXIF"),
        ({}, {"files": ["7/a.jpg", "8/a.jpg"]}, "twice"),
    ],
)
def test_ambiguous_coco_labels_are_refused_by_name(tmp_path, change, sections, cause):
    image(tmp_path / "a.jpg")
    with pytest.raises(InputError, match=cause):
        read_set(coco(tmp_path / "a.json", change, **sections))


@pytest.mark.parametrize(
    "name",
    [
        "images\\0a1b2c3d-é sky.jpg",
        "images/7/0a1b2c3d-é sky.jpg",
        "..\\..\\label-studio\\media\\upload\\7\\0a1b2c3d-é sky.jpg",
        "/data/local-files/?d=flights%2F0a1b2c3d-%C3%A9%20sky.jpg",
        "https://bucket.invalid/0a1b2c3d-%C3%A9%20sky.jpg?signature=a/b",
        "0a1b2c3d-e\u0301 SKY.JPG",
        "images/11112222__0a1b2c3d-é sky.jpg",
    ],
)
def test_an_image_is_found_by_the_end_of_its_path(tmp_path, name):
    file = image(tmp_path / "images/0a1b2c3d-é sky.jpg")
    coco(tmp_path / "result.json", files=[name])
    assert read_set(tmp_path)[0].footage == (file,)


def test_images_of_one_name_keep_their_folders_and_unlisted_ones_are_counted(tmp_path):
    files = [image(tmp_path / "images" / name) for name in ("7/a.jpg", "8/a.jpg", "8/b.jpg")]
    with notices.collect() as told:
        (clip,) = read_set(coco(tmp_path / "result.json", files=["/upload/7/a.jpg", "/upload/8/a.jpg"]))
    assert clip.footage == tuple(files[:2])
    assert "left out: 1, such as b.jpg" in told.warnings[0]


def test_label_studios_shapes_on_an_image_with_an_orientation(tmp_path):
    image(tmp_path / "a.jpg", orientation=6)
    info = {"contributor": "Label Studio"}
    assert read_set(coco(tmp_path / "a.json", info=info))[0].objects.boxes.tolist() == [BOX]
    polygon = {"bbox": [0, 0, 200, 100], "segmentation": [[0, 0, 200, 0, 200, 100]]}
    assert read_set(coco(tmp_path / "a.json", polygon, info=info))[0].objects.boxes.tolist() == [
        [0, 0, 100, 200]
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '[{"id": 1, "data": {"image": "a.jpg"}, "annotations": []}]', "Label Studio's own JSON"),
        ("a.json", '[{"image": "a.jpg", "label": [], "annotation_id": 1}]', "Label Studio's own JSON"),
        ("a.xml", "<annotation><object/></annotation>", "Pascal VOC"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_set(tmp_path / name)


def test_roboflows_coco_export_trains_and_scores_without_its_parent_category(tmp_path):
    parent = {"id": 0, "name": "cars", "supercategory": "none"}
    for split, name, box in (("train", "car", [1, 2, 30, 40]), ("valid", "Car", BOX)):
        image(tmp_path / split / "a.jpg")
        categories = [parent, {"id": 1, "name": name, "supercategory": "cars"}]
        coco(tmp_path / split / "_annotations.coco.json", {"bbox": box}, categories=categories)
    module = data_module("coco", tmp_path)
    assert (module.names, module.validation[0].boxes.tolist()) == (["car"], [BOX])
    (tmp_path / "found.json").write_text(
        json.dumps([{"image_id": 0, "category_id": 1, "bbox": BOX, "score": 1}])
    )
    for truth in (tmp_path, tmp_path / "valid", tmp_path / "val"):
        scores = zoo.evaluate_detections(truth, tmp_path / "found.json", per_class=True).by_class.classes
        assert {name: score.ap for name, score in scores.items()} == {"Car": pytest.approx(1)}


@pytest.mark.parametrize(
    "splits",
    [
        {"result.json": "images"},
        {"annotations/instances_default.json": "images/default"},
        {f"annotations/instances_{split}.json": f"images/{split}" for split in ("Train", "Validation")},
    ],
)
def test_the_coco_exports_of_cvat_and_label_studio_train(tmp_path, splits):
    for labels, folder in splits.items():
        coco(tmp_path / labels, files=[image(tmp_path / folder / name).name for name in ("a.jpg", "b.jpg")])
    module = data_module("coco", tmp_path)
    assert (len(module.training), len(module.validation)) == (len(splits), len(splits))
    assert module.training[0].boxes.tolist() == [BOX]


def test_ultralytics_results_match_coco_labels_by_file_name_and_class_order(tmp_path):
    categories = [{"id": 0, "name": "bus"}, {"id": 1, "name": "car"}]
    entries = [{"image_id": 0, "category_id": 1, "bbox": BOX}]
    truth = coco(tmp_path / "a.json", files=["1.jpg", "0.jpg"], categories=categories, annotations=entries)
    result = {"image_id": 1, "category_id": 2, "bbox": BOX, "score": 0.9}
    results = tmp_path / "predictions.json"
    results.write_text(json.dumps([result | {"file_name": "1.jpg"}]))
    assert zoo.evaluate_detections(truth, results, per_class=True).by_class.ap == pytest.approx(1)
    results.write_text(json.dumps([result]))
    with pytest.raises(InputError, match="labels' ID or"):
        zoo.evaluate_detections(truth, results)


def test_cvat_for_images_gives_every_shape_with_an_area(tmp_path):
    file = image(tmp_path / "images/a.PNG")
    shapes = (
        '<polygon label="car" points="70,40;130,50;80,60"/><tag label="night"/>'
        '<mask label="van" rle="0, 1200" left="70" top="40" width="60" height="20"/>'
        '<box label="car" xtl="1" ytl="2" xbr="4" ybr="6"><attribute name="ignore">true</attribute></box>'
        '<polyline label="car" points="0,0;9,9"/>'
    )
    cvat(tmp_path / "annotations.xml", shapes)
    with notices.collect() as told:
        (clip,) = read_set(tmp_path)
    assert (clip.names, clip.objects.classes.tolist(), clip.footage) == (("van", "car"), [1, 0], (file,))
    assert (clip.objects.boxes.tolist(), clip.ignored.boxes.tolist()) == ([BOX, BOX], [[1, 2, 3, 4]])
    assert "left out: 2, such as a <tag>" in told.warnings[0]
    with pytest.raises(InputError, match="flipped"):
        read_set(cvat(tmp_path / "annotations.xml", shapes, "<flipped>True</flipped>"))


def test_a_cvat_project_trains_on_its_subsets(tmp_path):
    elements = ""
    for left, subset in enumerate(("Validation", "Train", "Test")):
        image(tmp_path / "images" / subset / "a.jpg")
        box = f'<box label="car" xtl="{left}" ytl="0" xbr="9" ybr="9"/>'
        elements += f'<image id="0" name="a.jpg" subset="{subset}">{box}</image>'
    (tmp_path / "annotations.xml").write_text(f"<annotations>{elements}</annotations>")
    module = data_module("cvat", tmp_path)
    assert [(len(part), part[0].boxes[0, 0]) for part in (module.training, module.validation)] == [
        (1, 1),
        (1, 0),
    ]


def test_cvats_mot_export_trains_with_its_class_names(tmp_path):
    for frame in range(2):
        image(tmp_path / f"img1/frame_{frame:06d}.PNG")
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/labels.txt").write_text("car\nbird\ndrone\n")
    rows = [
        "1,-1,70,40,60,20,1,3,1.0",
        "1,-1,5,5,9,9,1,1,1.0",
        "1,-1,25,5,9,9,0,1,1.0",
        "2,-1,5,5,9,9,1,1,1.0",
    ]
    (tmp_path / "gt/gt.txt").write_text("\n".join(rows))
    module = data_module("mot", tmp_path)
    sample = module.training[0]
    assert (module.names, sample.classes.tolist()) == (["car", "bird", "drone"], [2, 0])
    assert (sample.boxes[0].tolist(), sample.ignored.boxes.tolist()) == (BOX, [[25, 5, 9, 9]])


def test_videos_and_label_files_without_a_matching_file_are_counted(tiny_set):
    videos, images = tiny_set("video_csv").train, tiny_set("visdrone").train
    (videos / "other.mp4").touch()
    (images / "annotations/p3.txt").touch()
    with notices.collect() as told:
        assert len(read_set(videos)) == len(read_set(images)) == 1
    assert [warning.rpartition("out: ")[2] for warning in told.warnings] == [
        "1, such as other.mp4",
        "1, such as p3",
    ]


def test_cvat_for_video_trains_on_its_exported_frames(tmp_path):
    boxes = ""
    for frame in range(2):
        image(tmp_path / f"images/frame_{frame:06d}.PNG")
        boxes += f'<box frame="{frame}" xtl="{70 + frame}" ytl="40" xbr="130" ybr="60" outside="0"/>'
    track = f'<track id="0" label="car">{boxes}</track>'
    (tmp_path / "annotations.xml").write_text(f"<annotations>{track}</annotations>")
    module = data_module("cvat", tmp_path)
    assert (module.names, module.training[0].boxes.tolist()) == (["car"], [BOX])
