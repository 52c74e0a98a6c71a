import json
import shutil

import numpy as np
import PIL.Image
import pytest

from zoo.datasets.detection.layouts import read_set
from zoo.errors import InputError


def test_every_layout_is_recognised_and_gives_the_same_objects(each_set):
    (clip,) = read_set(each_set.train)
    rows = clip.objects
    assert rows.frames.tolist() == [frame for frame, _, _ in each_set.objects]
    np.testing.assert_allclose(rows.boxes, [box for _, _, box in each_set.objects], atol=1e-9)
    expected = ["drone"] * 3 if each_set.layout in ("uavswarm", "mot") else ["car", "bus", "car"]
    assert [clip.names[kind] for kind in rows.classes] == expected
    assert len(list(clip.source())) == 2
    if each_set.layout in ("visdrone", "visdrone_mot", "uavdt", "coco"):
        assert clip.ignored.at(1).boxes.tolist() == [list(each_set.region)]


def test_choosing_names_drops_other_classes_and_their_crowds(tiny_set):
    clip = read_set(tiny_set("coco").train)[0].with_names(("bus",))
    assert (clip.objects.boxes.tolist(), clip.objects.classes.tolist()) == ([[48, 20, 36, 32]], [0])
    assert not len(clip.ignored)


def test_real_labels(data):
    (uavdt,) = read_set(data / "formats/UAVDT/M0101_gt_whole.txt")
    assert (len(uavdt.objects), len(uavdt.ignored), uavdt.names[uavdt.objects.classes[0]]) == (
        300,
        300,
        "bus",
    )
    assert len(read_set(data / "formats/MDMT/34-1.txt")[0].objects) == 7262
    assert {clip.names for clip in read_set(data / "mot/uavswarm/train")} == {("drone",)}
    (clip,) = read_set(data / "halmstad/val/V_DRONE_028.csv")
    assert clip.objects.boxes[0].tolist() == [345, 341, 29, 16]


def test_a_class_number_has_one_name_in_all_sequences(tmp_path):
    (tmp_path / "a.txt").write_text("1,1,5,5,9,9,1,3,0.5\n")
    (tmp_path / "b.txt").write_text("1,1,5,5,9,9,1,3,0.5\n1,2,25,5,9,9,1,4,0.5\n")
    assert [clip.names for clip in read_set(tmp_path)] == [("3",), ("3", "4")]


@pytest.mark.parametrize(
    "header", ["", "Frame,Track ID,x,y,w,h,score,Class\n", "frame,trackId,x,y,w,h,conf,class\n"]
)
def test_mot_rows_saved_as_csv_are_not_taken_for_video_labels(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}1,7,5,5,9,9,1,3\n")
    for path in (tmp_path / "a.csv", tmp_path):
        (clip,) = read_set(path)
        assert (clip.names, clip.objects.boxes.tolist()) == (("object",), [[5, 5, 9, 9]])


def test_video_labels_with_class_numbers_read_alike_as_file_and_folder(tiny_set):
    folder = tiny_set("video_csv").train
    (folder / "clip.csv").write_text("1,0,5,5,9,9\n1,0,25,5,9,9\n")
    for path in (folder / "clip.csv", folder):
        assert read_set(path)[0].objects.boxes.tolist() == [[4, 4, 9, 9], [24, 4, 9, 9]]


def test_an_impossible_frame_of_video_labels_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("1,drone,5,5,9,9\n1e30,drone,5,5,9,9\n")
    with pytest.raises(InputError, match=r"a\.csv, line 2"):
        read_set(tmp_path)


def test_yolo_polygons_missing_files_and_exif_rotated_images(tiny_set):
    folder = tiny_set("yolo").train
    (folder / "labels/p2.txt").unlink()
    (folder / "labels/p1.txt").write_text("1 0.25 0.5 0.75 0.5 0.5 1\n")
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (96, 64)).save(folder / "images/p1.jpg", exif=exif)
    assert read_set(folder)[0].objects.boxes.tolist() == [[16, 48, 32, 48]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 10 20 30 40", "fractions"),
        ("7 .5 .5 .1 .1", "from 0 to 1, not 7"),
        ("0 .5 .5 .1", "at least 5"),
        ("0 .5 nan .1 .1", "fractions"),
        ("0 .5 x .1 .1", "'x'"),
    ],
)
def test_a_bad_yolo_row_is_named(tiny_set, row, cause):
    folder = tiny_set("yolo").train
    (folder / "labels/p2.txt").write_text(f"0 .5 .5 .1 .1\n{row}\n")
    with pytest.raises(InputError, match=rf"p2.txt, line 2: .*{cause}"):
        read_set(folder)


def test_yolo_images_without_any_labels_are_refused(tiny_set):
    folder = tiny_set("yolo").train
    shutil.rmtree(folder / "labels")
    with pytest.raises(InputError, match="no label file"):
        read_set(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 5}, "image 5"),
        ({"category_id": 1}, "category 1"),
        ({"bbox": [1, 2, 3]}, "four finite"),
        ({"bbox": None}, ""),
    ],
)
def test_a_bad_coco_annotation_is_named(tiny_set, change, cause):
    path = tiny_set("coco").train
    document = json.loads(path.read_text())
    document["annotations"][1] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"annotation 2: .*{cause}"):
        read_set(path)


@pytest.mark.parametrize("layout", ["auto", "video_csv", "mot", "mdmt", "visdrone", "uavdt", "coco", "yolo"])
def test_a_wrong_path_is_named(tmp_path, layout):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("hello\n")
    for name in ("empty", "notes.txt", "missing"):
        with pytest.raises(InputError, match=name):
            read_set(tmp_path / name, layout)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,drone,5,5,9,9\n2,drone.,5,5,9,9", "line 2: .*one class"),
        ("1;drone;5;5;9;9\n2;drone;1.210;5;9;9", "line 2: .*thousand"),
        ("frame,class,x,y,w,h,angle\n1,drone,5,5,9,9,30", "line 2: angle"),
        ("image,kind,cx,cy,bw,bh\n1,drone,5,5,9,9", "'cx'"),
        ("1,drone,0.5,0.5,0.1,0.1", "pixels"),
    ],
)
def test_ambiguous_video_labels_are_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_set(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.210;5;9;9;1;4", "thousand"),
        ("5,5,9,9,1,12", "12 is not one"),
        ("class,x,y,w,h,score\n4,5,5,9,9,1", "'class'"),
    ],
)
def test_ambiguous_visdrone_labels_are_refused(tiny_set, text, cause):
    folder = tiny_set("visdrone").train
    (folder / "annotations/p1.txt").write_text(text)
    with pytest.raises(InputError, match=f"p1.txt.*{cause}"):
        read_set(folder)
