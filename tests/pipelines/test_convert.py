"""`aerozoo convert`, read back by Ultralytics, pycocotools and this project's training."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from traffic import DETECTOR, NAMES, SIZE, ColourDetector, ground, pose, view, write_clip

import zoo
from zoo.cli import main
from zoo.datasets.detection.layouts import read_set
from zoo.datasets.mot.cvat import read_task
from zoo.io.track_sheets import read_track_table, write_track_table
from zoo.structures.boxes import clip, from_centres, iou
from zoo.video.images import read_image

LENGTH = 10


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A result whose table was then edited: track 1 has a gap, and a box reaches over the image's edge."""
    root = tmp_path_factory.mktemp("convert")
    video, out = write_clip(root / "road.mp4", LENGTH), root / "my run"
    with pytest.raises(SystemExit):
        main(["track", str(video), "--out", str(out), "--no-video", *DETECTOR, "association=bytetrack"])
    tracks = read_track_table(out / "tracks.csv", NAMES)
    tracks = tracks[(tracks.rows.ids != 1) | ~np.isin(tracks.rows.frames, (4, 5))]
    tracks.rows.boxes[-1] = (300, -5, 40, 30)
    write_track_table(out / "tracks.csv", tracks)
    return out


@pytest.fixture(scope="module")
def expected(run):
    rows = read_track_table(run / "tracks.csv", NAMES).rows
    return replace(rows, boxes=clip(rows.boxes, (0, 0, *SIZE)))


def assert_same(rows, classes, boxes):
    found, wanted = (np.column_stack(one) for one in ((classes, boxes), (rows.classes, rows.boxes)))
    np.testing.assert_allclose(found[np.argsort(found[:, 2])], wanted[np.argsort(wanted[:, 2])], atol=0.011)


def listing(folder):
    with (folder / "frames.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_ultralytics_reads_the_same_boxes_from_a_moved_set(aerozoo, run, expected, tmp_path, monkeypatch):
    for name, value in {"OFFLINE": "true", "AUTOINSTALL": "false", "CONFIG_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(f"YOLO_{name}", value)
    pytest.importorskip("ultralytics")
    from ultralytics.data import YOLODataset, utils

    monkeypatch.setattr(utils, "check_font", lambda *_: None)  # it would download one
    assert aerozoo("convert", run, "--to", "yolo", "--out", tmp_path / "set").status == 0
    data = utils.check_det_dataset(
        str(shutil.move(tmp_path / "set", tmp_path / "moved") / "data.yaml"), False
    )
    assert data["names"] == dict(enumerate(NAMES))
    for split, numbers in (("train", range(1, 9)), ("val", (9, 10))):
        labels = YOLODataset(data[split], data=data, augment=False).labels
        for number, image in zip(numbers, labels, strict=True):
            boxes = image["bboxes"] * (SIZE * 2)
            assert_same(expected.at(number), image["cls"], from_centres(boxes[:, :2], boxes[:, 2:]))


def test_pycocotools_reads_the_same_boxes_on_the_right_frames(aerozoo, run, expected, tmp_path):
    reader = pytest.importorskip("pycocotools.coco").COCO
    assert (
        aerozoo("convert", run, "--to", "coco", "--out", tmp_path, "--start", 2, "--stride", "0.2s").status
        == 0
    )
    for split, numbers in (("train", (2, 4, 6, 8)), ("val", (10,))):
        coco = reader(tmp_path / f"annotations/instances_{split}.json")
        for number, image in zip(numbers, coco.imgs.values(), strict=True):
            found = coco.imgToAnns[image["id"]]
            classes = [NAMES.index(coco.cats[one["category_id"]]["name"]) for one in found]
            assert_same(expected.at(number), classes, [one["bbox"] for one in found])
            assert [one["track_id"] for one in found] == expected.at(number).ids.tolist()
            seen = ColourDetector()(read_image(tmp_path / "images" / split / image["file_name"]))
            assert iou(seen.boxes[:, None], [one["bbox"] for one in found]).max() > 0.8


def test_cvat_tracks_keep_their_ids_and_gaps(aerozoo, run, expected, tmp_path):
    assert aerozoo("convert", run, "--to", "cvat", "--out", tmp_path).status == 0
    tracks = read_task(tmp_path / "annotations.xml").tracks
    assert [track.id for track in tracks] == [1, 2, 3]
    for track in tracks:
        rows = expected[expected.ids == track.id]
        assert (track.frames + 1).tolist() == rows.frames.tolist() and track.label == NAMES[rows.classes[0]]
        np.testing.assert_allclose(track.boxes, rows.boxes, atol=0.011)


@pytest.mark.slow
@pytest.mark.parametrize("to", ["yolo", "coco", "cvat"])
def test_each_format_trains(aerozoo, run, tmp_path, to):
    aerozoo("convert", run, "--to", to, "--out", tmp_path / "set")
    data = (f"data=detect_{to}", f"data.root={tmp_path / 'set'}", "data.batch_size=2", "data.samples=2")
    brief = ("data.augmentation.size=64", "data.max_side=64", "trainer.max_steps=1", "trainer.precision=32")
    outcome = aerozoo("train", "task=detect", *data, *brief, f"out={tmp_path / 'run'}")
    assert outcome.status == 0, outcome.err
    assert set(zoo.load_model(tmp_path / "run")[0].names) == set(NAMES)


@pytest.mark.parametrize("to", ["yolo", "coco", "cvat"])
def test_stills_and_tracks_make_one_set(aerozoo, run, expected, tmp_path, to):
    PIL.Image.fromarray(view(ground(), pose(), [(50, 50, 1)])).save(tmp_path / "a b.png")
    aerozoo("detect", tmp_path / "a b.png", "--out", tmp_path / "all/stills", *DETECTOR)
    shutil.copytree(run, tmp_path / "all/video")
    options = ("--val", 0) if to != "cvat" else ()
    assert aerozoo("convert", tmp_path / "all", "--to", to, "--out", tmp_path / "set", *options).status == 0
    (found,) = read_set(tmp_path / "set")
    assert found.names == NAMES and len(found.objects) == len(expected) + 1
    assert found.objects.at(1).boxes == pytest.approx(np.array([[38, 43, 24, 14]]), abs=0.01)


@pytest.mark.parametrize("folder", ["track", "follow"])
def test_a_result_of_version_1_needs_its_source(aerozoo, version_1, folder):
    assert aerozoo("convert", folder, "--to", "yolo", "--out", "set").refused("--source")
    assert aerozoo("convert", folder, "--to", "yolo", "--out", "set", "--source", "clip.mp4").status == 0
    assert len(read_set("set")[0].objects) and listing(Path("set"))[0]["frame"] == "1"


def test_bad_input_leaves_no_set_and_corrected_labels_are_kept(aerozoo, run, tmp_path):
    out, short = tmp_path / "set", write_clip(tmp_path / "short.mp4", 3)
    for arguments, cause in [
        ((run, "--to", "voc"), "yolo, coco, cvat"),
        ((tmp_path, "--to", "yolo"), "no finished result"),
        ((run, "--to", "cvat", "--val", 0.1), "no effect"),
        ((run, "--to", "yolo", "--start", 99), "no frames"),
        ((run, "--to", "yolo", "--source", short), "ends at 3"),
    ]:
        outcome = aerozoo("convert", *arguments, "--out", out)
        assert outcome.status == 2 and cause in outcome.err and not out.exists(), cause
    aerozoo("convert", run, "--to", "yolo", "--out", out)
    assert aerozoo("convert", run, "--to", "coco", "--out", out, "--overwrite").status == 0
    assert not (out / "labels").exists()
    (out / "annotations/instances_val.json").write_text("corrected")
    assert aerozoo("convert", run, "--to", "coco", "--out", out, "--overwrite").refused("edited")


def test_the_stills_of_a_set_score_perfectly_against_it(aerozoo, tmp_path):
    for n in range(3):
        cars = [(50 + 40 * n, 50, n % 2), (200, 150, 1)]
        PIL.Image.fromarray(view(ground(), pose(), cars)).save(tmp_path / f"{n}.png")
    aerozoo("detect", tmp_path, "--out", tmp_path / "first", *DETECTOR)
    aerozoo("convert", tmp_path / "first", "--to", "yolo", "--val", 0.6, "--out", tmp_path / "set")
    aerozoo("detect", tmp_path / "set/images", "--out", tmp_path / "again", *DETECTOR)
    outcome = aerozoo("eval", "detect", tmp_path / "set", tmp_path / "again", "--per-class", "--json")
    scores = json.loads(outcome.out)
    assert [one["ap50"] for one in (scores, *scores["classes"].values())] == pytest.approx([1, 1, 1])
