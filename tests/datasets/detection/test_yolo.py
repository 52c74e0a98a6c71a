"""YOLO sets as Ultralytics, Roboflow, CVAT and Label Studio lay them out, and Ultralytics' results."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo import notices
from zoo.config import build, compose, quoted
from zoo.datasets.detection.layouts import read_set
from zoo.datasets.detection.results import SavedResults
from zoo.errors import InputError
from zoo.video.files import read_image

ROWS = {"train": "0 0.25 0.5 0.1 0.2", "val": "1 0.7 0.6 0.1 0.2"}
BOXES = {"train": [40, 40, 20, 20], "val": [130, 50, 20, 20]}
NAMES = "names: [car, bus]\n"


def write(root, files):
    """Text files, and a 200×100 image for each None."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            PIL.Image.new("RGB", (200, 100), "grey").save(root / name)
        else:
            (root / name).write_text(text.replace("ROOT", str(root)), "utf-8")
    return root


def pair(images, labels, split, stem="a"):
    return {f"{images}/{stem}.jpg": None, f"{labels}/{stem}.txt": ROWS[split]}


def both(images, labels, val="val"):
    names = {"train": "train", "val": val}
    parts = [pair(images.format(name), labels.format(name), split) for split, name in names.items()]
    return parts[0] | parts[1]


def data_module(root, *overrides):
    overrides = ["task=detect", "data=detect_yolo", quoted(f"data.root={root}", "data.root"), *overrides]
    module = build(compose("train", overrides).data)
    module.setup("fit")
    return module


BY_KIND, BY_SPLIT = both("images/{}", "labels/{}"), both("{}/images", "{}/labels", "valid")
ODD = both("images/{}2017", "labels/{}2017")
SETS = {
    "roboflow": BY_SPLIT
    | {"data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\n{NAMES}"},
    "roboflow darknet": both("{}", "{}", "valid")
    | {f"{s}/_darknet.labels": "car\nbus" for s in ("train", "valid")},
    "no paths": BY_SPLIT | {"data.yaml": NAMES},
    "absolute path": ODD
    | {"data.yaml": f"path: ROOT\ntrain: images/train2017\nval: images/val2017\ntest:\n{NAMES}"},
    "datasets folder": {f"datasets/x/{name}": text for name, text in ODD.items()}
    | {"x.yaml": "path: x\ntrain: images/train2017\nvalidation: images/val2017\nnames: {1: bus, 0: car}"},
    "moved": ODD | {"data.yaml": f"train: /content/x/images/train2017\nval: C:\\x\\images\\val2017\n{NAMES}"},
    "list of folders": both("{}/day/images", "{}/day/labels")
    | {"data.yml": f"train: [train/day/images]\nval:\n- val/day\n{NAMES}"},
    "nested": both("images/{}/flight/1", "labels/{}/flight/1")
    | {"data.yaml": f"train: images/train\nval: images/val\n{NAMES}"},
    "image lists": pair("images", "labels", "train", "t")
    | pair("images", "labels", "val", "v")
    | {
        "t.txt": "./images/t.jpg\n",
        "v.txt": "\nROOT/images/v.jpg\r\n",
        "data.yaml": f"train: t.txt\nval: v.txt\n{NAMES}",
    },
    "cvat ultralytics": both("images/{}", "labels/{}", "Validation")
    | {"Train.txt": "data/images/train/a.jpg", "Validation.txt": "data/images/Validation/a.jpg"}
    | {"data.yaml": f"Train: Train.txt\nValidation: Validation.txt\npath: .\n{NAMES}"},
    "cvat yolo 1.1": both("obj_{}_data", "obj_{}_data", "valid")
    | {f"{s}.txt": f"data/obj_{s}_data/a.jpg" for s in ("train", "valid")}
    | {
        "obj.data": "classes = 2\ntrain = data/train.txt\nvalid = data/valid.txt\nnames = data/obj.names",
        "obj.names": "car\nbus\n",
    },
    "letter case": both("Images/{}", "Labels/{}", "Val") | {"Classes.txt": "car\nbus"},
}


@pytest.mark.parametrize("name", SETS)
def test_a_set_trains_and_scores_as_it_comes(tmp_path, name):
    root = write(tmp_path / "my set", SETS[name])
    module = data_module(root)
    assert module.names == ["car", "bus"]
    for kind, (split, part) in enumerate((("train", module.training), ("val", module.validation))):
        assert (len(part), part[0].classes.tolist()) == (1, [kind])
        np.testing.assert_allclose(part[0].boxes, [BOXES[split]])
    for path in (root / "val", *([] if "darknet" in name else [root]), *root.glob("*.yaml")):
        (clip,) = read_set(path)
        assert clip.names == ("car", "bus")
        np.testing.assert_allclose(clip.objects.boxes, [BOXES["val"]])


@pytest.mark.parametrize("place", ["images/val", "labels/val", "val", "data.yaml", "val.txt"])
def test_every_name_for_a_split_opens_it(tmp_path, place):
    write(tmp_path, BY_KIND | {"data.yaml": NAMES, "val.txt": "images/val/a.jpg"})
    (clip,) = read_set(tmp_path / place)
    assert [clip.names[kind] for kind in clip.objects.classes] == ["bus"]


def test_an_export_without_splits_holds_images_out(tmp_path):
    files = pair("images", "labels", "train") | pair("images", "labels", "val", "b")
    notes = {"categories": [{"id": 1, "name": "bus"}, {"id": 0, "name": "car"}]}
    write(tmp_path, files | {"classes.txt": "bus\ncar\n", "notes.json": json.dumps(notes)})
    with notices.collect() as told:
        module = data_module(tmp_path)
    assert (module.names, len(module.training), len(module.validation)) == (["car", "bus"], 1, 1)
    assert "held out" in told.fallbacks[0]
    with pytest.raises(InputError, match="vall: no such"):
        data_module(tmp_path, "data.val=vall")


@pytest.mark.parametrize("overrides", [[], ["data.val=null"]])
def test_a_validation_split_is_never_trained_on(tmp_path, overrides):
    write(tmp_path, pair("images/val", "labels/val", "val") | pair("images/val", "labels/val", "val", "b"))
    with pytest.raises(InputError, match=r"set data\.train"):
        data_module(tmp_path, *overrides)


def test_what_is_left_out_is_counted(tmp_path):
    rows = f"{ROWS['val']}\n{ROWS['val']}\n0 .5 .5 0 .1"
    write(tmp_path, {"images/a.jpg": None, "images/b.png": None, "labels/a.TXT": rows, "labels/c.txt": rows})
    with notices.collect() as told:
        (clip,) = read_set(tmp_path)
    assert (len(clip.keys), len(clip.objects)) == (2, 2)
    for part in ("background: 1, such as b.png", "left out: 1, such as c.txt", "once: 1", "without area"):
        assert any(part in warning for warning in told.warnings)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"data.yaml": f"val: nowhere/images\n{NAMES}"}, "nowhere/images, which does not exist"),
        (
            {"data.yaml": f"val: v.txt\n{NAMES}", "v.txt": "images/x/a.jpg\nimages/x/b.jpg"},
            "line 2: no image",
        ),
        ({"data.yaml": f"val: images/x\nnc: 3\n{NAMES}"}, "counts 3 classes, and names 2"),
        ({"data.yaml": "names: {1: car, 2: bus}"}, "from 0 up"),
        ({"data.yaml": "nc: 2\nnames: [car"}, "line 2: not YAML"),
        (
            {"data.yaml": f"kpt_shape: [2, 3]\n{NAMES}", "labels/x/a.txt": "0" + " .5" * 8},
            "line 1: kpt_shape",
        ),
        ({"labels/x/a.txt": "0 0.7 0.6 0.1 0.2 0.68 0.55 0.72 0.65"}, "keypoints or a polygon"),
        ({"labels/x/a.txt": "class w h x y\n0 .1 .1 .5 .5"}, "class cx cy w h"),
        ({"labels/x/a.txt": "0 .5 .5 .1 .1,checked\n0 .2 .2 .1 .1"}, "a.txt.*(numbers alone|line 1)"),
        ({"classes.txt": "car\n\nbus"}, "line 2: is empty"),
        ({"images/x/b.heic": "?", "labels/x/b.txt": ROWS["val"]}, "b.heic: not an image"),
    ],
)
def test_a_ambiguous_set_is_refused_by_name(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_set(write(tmp_path, pair("images/x", "labels/x", "val") | files))


@pytest.mark.parametrize(
    "names", [{"data.yaml": "names: [a, small\xa0bus]"}, {"classes.txt": "a\nsmall  bus "}]
)
def test_spaces_in_a_class_name_are_all_alike(tmp_path, names):
    assert read_set(write(tmp_path, pair("images", "labels", "val") | names))[0].names == ("a", "small bus")


def test_an_export_without_images_is_refused(tmp_path):
    with pytest.raises(InputError, match="export with the images"):
        read_set(write(tmp_path, {"labels/a.txt": ROWS["val"], "classes.txt": "car\nbus"}))


@pytest.mark.parametrize(
    ("config", "row"),
    [
        ("kpt_shape: [2, 2]", "0.7 0.6 0.1 0.2 0.68 0.55 0.72 0.65"),
        ("kpt_shape: [2, 3]", "0.7 0.6 0.1 0.2 0.68 0.55 2 0 0 0"),
        ("kpt_shape: [1, 3]", "0.7 0.6 0.1 0.2 0.68 0.55 2 14"),
        ("", "0.7 0.6 0.1 0.2 0.68 0.55 2 0.72 0.65 1"),
        ("", "0.7 0.6 0.1 0.2 0.68 0.55 1 0.72 0.65 1"),
        ("", "0.7 0.6 0.1 0.2 0.68 0.55 1"),
        ("", "0.7 0.6 0.1 0.2 0"),
        ("", "0.7 0.6 0.1 0.2 31"),
        ("", "0.7 0.5 0.75 0.6 0.7 0.7 0.65 0.6"),
        ("", "0.7 0.5 0.75 0.6 0.7 0.7 0.65 0.6 0"),
        ("", "0.65 0.5 0.75 0.5 0.7 0.7"),
    ],
)
def test_keypoints_track_ids_and_polygons_give_the_box(tmp_path, config, row):
    write(tmp_path, {"images/a.jpg": None, "labels/a.txt": f"0 {row}", "data.yaml": f"{config}\n{NAMES}"})
    np.testing.assert_allclose(read_set(tmp_path)[0].objects.boxes, [BOXES["val"]])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_labels_are_scaled_to_the_image_as_it_is_decoded(tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (96, 64)).save(tmp_path / f"a.{suffix}", exif=exif)
    (tmp_path / "a.txt").write_text("0 .5 .5 1 1")
    height, width = read_image(tmp_path / f"a.{suffix}").shape[:2]
    assert read_set(tmp_path)[0].objects.boxes.tolist() == [[0, 0, width, height]]


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLO_OFFLINE", "true")
        patch.setenv("YOLO_AUTOINSTALL", "false")
        patch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("ultralytics")))
        return pytest.importorskip("ultralytics")


@pytest.fixture(scope="module")
def one_image(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("set"), pair("images", "labels", "val") | {"data.yaml": NAMES})
    return read_set(root)[0]


def ultralytics_result(task, tracked, rng):
    """Random detections as Ultralytics holds them, with their upright boxes and scores."""
    from ultralytics.engine.results import Results

    count = int(rng.integers(2, 6))
    low, size = rng.integers((20, 15), (140, 55), (count, 2)), rng.integers(12, 30, (count, 2))
    ids = [rng.permutation(9)[:count] + 1] if tracked else []
    scores, classes = rng.uniform(0.1, 0.99, count), rng.integers(2, size=count)
    tail = np.column_stack([*ids, scores, classes])
    parts = {"boxes": np.column_stack([low, low + size, tail])}
    if task == "obb":
        parts = {"obb": np.column_stack([low + size / 2, size, rng.uniform(0, 1.5, count), tail])}
    elif task == "segment":
        parts["masks"] = np.zeros((count, 100, 200))
        for mask, (x, y), (w, h) in zip(parts["masks"], low, size, strict=True):
            mask[y : y + h + 1, x : x + w + 1] = np.tri(h + 1, w + 1, int(rng.integers(w // 2, w)) + w // 2)
            mask[y + h, x : x + w + 1] = 1
    elif task.startswith("pose"):
        points = low[:, None] + rng.random((count, 17, 2)) * size[:, None]
        parts["keypoints"] = np.dstack([points, rng.uniform(0.3, 1, (count, 17))])[..., : int(task[-1])]
    tensors = {key: torch.tensor(value, dtype=torch.float32) for key, value in parts.items()}
    result = Results(np.zeros((100, 200, 3), np.uint8), "a.jpg", {0: "car", 1: "bus"}, **tensors)
    corners = (result.obb if task == "obb" else result.boxes).xyxy.numpy()
    return result, np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), scores, classes


@pytest.mark.parametrize("task", ["detect", "segment", "obb", "pose2", "pose3"])
@settings(max_examples=25, deadline=None)
@given(seed=st.integers(0, 10**6), scored=st.booleans(), tracked=st.booleans())
def test_every_text_file_that_ultralytics_saves_is_read(
    ultralytics, one_image, tmp_path_factory, task, seed, scored, tracked
):
    folder = tmp_path_factory.mktemp("predict")
    result, boxes, scores, classes = ultralytics_result(task, tracked, np.random.default_rng(seed))
    result.save_txt(folder / "labels/a.txt", save_conf=scored)
    with notices.collect() as told:
        rows = SavedResults(folder, [one_image]).read(one_image).rows
    np.testing.assert_allclose(rows.boxes, boxes, atol=1e-2)
    np.testing.assert_allclose(rows.scores, scores if scored else 1, atol=1e-5)
    assert rows.classes.tolist() == classes.tolist()
    assert any("save_conf" in warning for warning in told.warnings) != scored


def test_a_predicted_oriented_box_may_reach_far_outside_the_image(one_image, tmp_path):
    write(tmp_path, {"a.txt": "0 0.5 -1 2 0.5 0.5 2 -1 0.5 0.01"})
    assert SavedResults(tmp_path, [one_image]).read(one_image).rows.boxes.tolist() == [[-200, -100, 600, 300]]


def exact_rows(tiny, frame):
    return "\n".join(
        f"{int(kind == 'bus')} {(x + w / 2) / 96} {(y + h / 2) / 64} {w / 96} {h / 64} 0.9 {7 + x}"
        for at, kind, (x, y, w, h) in tiny.objects
        if at == frame
    )


@pytest.mark.parametrize(
    ("layout", "name"),
    [("video_csv", "clip_{}"), ("mot", "{:06d}"), ("coco", "p{}"), ("visdrone", "p{}"), ("yolo", "p{}")],
)
def test_a_predict_folder_is_scored_against_any_labels(tiny_set, tmp_path, layout, name):
    tiny = tiny_set(layout)
    files = {f"labels/{name.format(frame)}.txt": exact_rows(tiny, frame) for frame in (1, 2)}
    folder = write(tmp_path / "predict", files | {"labels/other_9.txt": "0 .5 .5 .1 .1 .9"})
    for results in (folder, folder / "labels"):
        with notices.collect() as told:
            assert zoo.evaluate_detections(tiny.train, results).total.ap == pytest.approx(1)
        assert any("left out: 1, such as other_9.txt" in warning for warning in told.warnings)
    if layout in ("coco", "yolo"):
        assert zoo.evaluate_detections(tiny.train, folder, per_class=True).by_class.ap == pytest.approx(1)


def test_a_predict_folder_without_detections_scores_zero(tiny_set, tmp_path):
    (tmp_path / "predict/labels").mkdir(parents=True)
    assert zoo.evaluate_detections(tiny_set("yolo").train, tmp_path / "predict").total.ap == 0


def test_results_for_images_of_one_name_need_their_folders(tmp_path):
    root = write(
        tmp_path / "set", pair("images/x", "labels/x", "train") | pair("images/y", "labels/y", "val")
    )
    assert zoo.evaluate_detections(root, root / "labels", per_class=True).by_class.ap == pytest.approx(1)
    with pytest.raises(InputError, match="2 images and 1 results have this name"):
        zoo.evaluate_detections(root, write(tmp_path / "predict", {"a.txt": ROWS["val"]}))


@pytest.mark.parametrize("stem", ["000012", "sky"])
@pytest.mark.parametrize("task", ["detect", "obb"])
def test_the_predictions_json_of_ultralytics_is_scored_by_class(ultralytics, tmp_path, stem, task):
    from ultralytics.models import yolo

    write(tmp_path, pair("images", "labels", "train", stem) | {"data.yaml": NAMES})
    validator = SimpleNamespace(jdict=[], class_map=[1, 2])
    writer = yolo.obb.OBBValidator if task == "obb" else yolo.detect.DetectionValidator
    box = [50.0, 50, 20, 20, 0] if task == "obb" else [40.0, 40, 60, 60]
    found = {"bboxes": torch.tensor([box]), "conf": torch.tensor([0.9]), "cls": torch.tensor([0])}
    writer.pred_to_json(validator, found, {"im_file": Path("elsewhere", f"{stem}.jpg")})
    folder = write(tmp_path / "val2", {"predictions.json": json.dumps(validator.jdict)})
    for results in (folder, folder / "predictions.json"):
        scores = zoo.evaluate_detections(tmp_path, results, per_class=True).by_class.classes
        assert scores["car"].ap == pytest.approx(1)


@pytest.mark.parametrize("first", [0, 1])
def test_an_earlier_predictions_json_is_recognised_by_its_class_numbers(tmp_path, first):
    write(tmp_path, {"images/007.jpg": None, "labels/007.txt": "\n".join(ROWS.values()), "data.yaml": NAMES})
    entries = [
        {"image_id": 7, "category_id": first + kind, "bbox": box, "score": 0.9}
        for kind, box in enumerate(BOXES.values())
    ]
    path = write(tmp_path, {"predictions.json": json.dumps(entries)}) / "predictions.json"
    assert zoo.evaluate_detections(tmp_path, path, per_class=True).by_class.ap == pytest.approx(1)


def test_class_numbers_that_may_count_from_zero_or_one_need_names(tmp_path):
    write(tmp_path, pair("images", "labels", "train") | {"data.yaml": NAMES})
    entries = [{"image_id": "a", "category_id": 1, "bbox": BOXES["train"], "score": 0.9}]
    path = write(tmp_path, {"predictions.json": json.dumps(entries)}) / "predictions.json"
    assert zoo.evaluate_detections(tmp_path, path).total.ap == pytest.approx(1)
    with pytest.raises(InputError, match="from 0 or from 1"):
        zoo.evaluate_detections(tmp_path, path, per_class=True)
    assert zoo.evaluate_detections(tmp_path, path, True, ["", "car", "bus"]).by_class.ap == pytest.approx(1)


def test_cocos_own_ids_are_mapped_to_its_eighty_classes(ultralytics, tmp_path):
    from ultralytics.data.converter import coco80_to_coco91_class

    rows = "\n".join(f"{kind} {(kind + 5) / 100} .5 .01 .2" for kind in range(80))
    write(tmp_path, {"images/1.jpg": None, "labels/1.txt": rows, "data.yaml": "nc: 80"})
    entries = [
        {"image_id": 1, "category_id": number, "bbox": [2 * kind + 9, 40, 2, 20], "score": 0.9}
        for kind, number in enumerate(coco80_to_coco91_class())
    ]
    path = write(tmp_path, {"predictions.json": json.dumps(entries)}) / "predictions.json"
    assert zoo.evaluate_detections(tmp_path, path, per_class=True).by_class.ap == pytest.approx(1)
