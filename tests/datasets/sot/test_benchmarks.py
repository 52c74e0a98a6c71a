"""VisDrone-SOT, UAVDT's single-object set and GOT-10k's test split, in their published layouts."""

from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

import zoo
from zoo import notices
from zoo.config import build, compose
from zoo.datasets.sot.box_files import read_boxes
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.tracking.single.base import Result

BOX = "4,5,16,18\n"


@pytest.fixture(autouse=True)
def still(monkeypatch):
    """A follower that answers `BOX`, so that no model is loaded."""
    result = Result("tracking", np.array([4.0, 5, 16, 18]), 1.0)
    follower = SimpleNamespace(start=lambda frame, box: Result("tracking", box, 1.0), update=lambda _: result)
    monkeypatch.setattr("zoo.api.follower.build_follower", lambda config: follower)


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def images(folder, name="img{:07d}.jpg"):
    folder.mkdir(parents=True)
    for number in (1, 2, 3):
        PIL.Image.new("L", (32, 32)).save(folder / name.format(number))


def visdrone(root, split="val", name="uav0000024_00000_s"):
    folder = root / f"VisDrone2019-SOT-{split}"
    images(folder / "sequences" / name)
    if split == "test-challenge":
        text(folder / f"initialization/{name}.txt", BOX)
    else:
        text(folder / f"annotations/{name}.txt", BOX * 3)
        text(folder / f"attributes/{name}_attr.txt", "0,1,0,0,0,0,0,0,0,0,1,0")
    return name


def uavdt(root, name="S0101"):
    images(root / "UAV-benchmark-S" / name, "img{:06d}.jpg")
    text(root / f"UAV-benchmark-SOT_v1.0/anno/{name}_gt.txt", BOX * 3)
    text(root / f"UAV-benchmark-SOT_v1.0/anno/att/{name}_att.txt", "0,0,1,0,0,0,0,0,0")
    return name


def got10k_test(root, name="GOT-10k_Test_000001"):
    images(root / "test" / name, "{:08d}.jpg")
    text(root / "test" / name / "groundtruth.txt", "4.0000,5.0000,16.0000,18.0000\n")
    text(root / "test/list.txt", f"{name}\n")
    return name


@pytest.mark.parametrize(
    ("layout", "part"),
    [
        *((visdrone, f"VisDrone2019-SOT-val/{part}") for part in ("..", "", "annotations", "sequences")),
        (visdrone, "VisDrone2019-SOT-val/sequences/uav0000024_00000_s"),
        *(
            (uavdt, part)
            for part in ("", "UAV-benchmark-S", "UAV-benchmark-S/S0101", "UAV-benchmark-SOT_v1.0")
        ),
        (uavdt, "UAV-benchmark-SOT_v1.0/anno"),
    ],
)
def test_a_set_is_followed_and_scored_from_any_of_its_folders(aerozoo, tmp_path, layout, part):
    name, folder = layout(tmp_path / "set"), tmp_path / "set" / part
    assert aerozoo("follow", folder, "--out", tmp_path / "out", "--no-video").status == 0
    scores = zoo.evaluate_sot(folder, tmp_path / "out").scores()
    assert list(scores["sequences"]) == [name] and scores["mean_overlap"] == 1
    expected = ["background clutter", "scale variation"] if layout is visdrone else ["attribute 3"]
    assert list(scores["attributes"]) == expected


@pytest.mark.parametrize("layout", [got10k_test, lambda root: visdrone(root, "test-challenge")])
def test_a_test_split_is_followed_to_its_end_but_not_scored(aerozoo, tmp_path, layout):
    name = layout(tmp_path / "set")
    assert aerozoo("follow", tmp_path / "set", "--out", tmp_path / "out", "--no-video").status == 0
    assert read_boxes(tmp_path / "out" / name / "boxes.txt").tolist() == [[4, 5, 16, 18]] * 3
    with pytest.raises(InputError, match="only the first of 3 frames' boxes"):
        zoo.evaluate_sot(tmp_path / "set", tmp_path / "out")


def test_visdrones_splits_train_validate_and_stay_unread(tmp_path):
    for split in ("train", "val", "test-dev", "test-challenge"):
        visdrone(tmp_path, split, f"uav_{split}_s")
    data = build(compose("train", ["data=visdrone_sot", f"data.root='{tmp_path}'"]).data)
    names = [[track.files[0].parent.name for track in part] for part in (data.train_tracks, data.val_tracks)]
    assert names == [["uav_train_s"], ["uav_val_s"]]


def test_uavdt_trains(tmp_path):
    for name in ("S0101", "S0102"):
        uavdt(tmp_path, name)
    data = build(compose("train", ["data=uavdt_sot", f"data.root='{tmp_path}'"]).data)
    assert (len(data.train_tracks), len(data.val_tracks)) == (1, 1)


def test_a_sequence_without_labels_is_counted(tmp_path):
    uavdt(tmp_path)
    images(tmp_path / "UAV-benchmark-S/S0102")
    with notices.collect() as told:
        assert len(find_sequences(tmp_path)) == 1
    assert "left out 1 sequences" in told.warnings[0] and "S0102" in told.warnings[0]
