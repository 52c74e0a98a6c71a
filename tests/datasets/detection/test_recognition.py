import json

import numpy as np
import PIL.Image
import pytest

from zoo import notices
from zoo.datasets.detection import layouts
from zoo.datasets.detection.clip import Clip, box_rows
from zoo.errors import InputError

COCO = json.dumps(
    {
        "images": [{"id": 0, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "car"}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": [1, 2, 30, 40]}],
    }
)


def write(root, image, files):
    for name in (image, *files):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", (64, 48)).save(root / image)
    for name, text in files.items():
        (root / name).write_text(text)


def test_a_new_format_needs_one_table_entry(tmp_path, monkeypatch):
    clip = Clip("own", ("car",), box_rows(1, np.array([[1, 2, 3, 4]]), 0))
    own = layouts.Layout("labels.own", lambda path: (path / "labels.own").is_file(), lambda path: [clip])
    monkeypatch.setitem(layouts.LAYOUTS, "own", own)
    write(tmp_path, "val/a.jpg", {"val/labels.own": ""})
    assert layouts.read_set(tmp_path / "val")[0] is layouts.read_split(tmp_path, "val", "auto")[0] is clip


@pytest.mark.parametrize(
    ("image", "files"),
    [
        ("test/a.jpg", ["test/_annotations.coco.json"]),
        ("images/default/a.jpg", [f"annotations/{task}_default.json" for task in ("captions", "instances")]),
    ],
)
def test_a_coco_export_with_one_split_opens_from_its_root(tmp_path, image, files):
    write(tmp_path, image, {name: "{}" if "captions" in name else COCO for name in files})
    (clip,) = layouts.read_set(tmp_path)
    assert (clip.objects.boxes.tolist(), clip.footage) == ([[1, 2, 30, 40]], (tmp_path / image,))


@pytest.mark.parametrize(
    ("image", "labels", "name"),
    [
        ("JPEGImages/a.jpg", "Annotations/a.xml", "Pascal VOC"),
        ("a.jpg", "a.xml", "Pascal VOC"),
        ("images/a.jpg", "labelTxt/a.txt", "DOTA"),
        ("a.jpg", "_annotations.txt", "Roboflow's Keras text"),
        ("a.jpg", "_annotations.csv", "Roboflow's CSV"),
        ("a.jpg", "_annotations.createml.json", "CreateML"),
    ],
)
def test_an_unsupported_export_is_refused_by_name(tmp_path, image, labels, name):
    write(tmp_path, image, {labels: "<annotation/>"})
    with pytest.raises(InputError, match=f"{name} is not read"):
        layouts.read_set(tmp_path)


def test_a_thumbnail_does_not_hide_video_labels(tiny_set):
    folder = tiny_set("video_csv").train
    write(folder, "clip.jpg", {})
    assert len(layouts.read_set(folder)[0].objects) == 3


def test_cvat_tracks_beside_images_are_counted(tmp_path):
    box = '<box label="car" frame="0" xtl="1" ytl="2" xbr="9" ybr="9"/>'
    xml = f'<annotations><image id="0" name="a.jpg">{box}</image><track id="7">{box}</track></annotations>'
    write(tmp_path, "a.jpg", {"annotations.xml": xml})
    with notices.collect() as reported:
        assert len(layouts.read_set(tmp_path)[0].objects) == 1
    (warning,) = reported.warnings
    assert warning.endswith("left out: 1, such as track 7")
