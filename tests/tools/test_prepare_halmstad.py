"""tools/prepare_halmstad.py, on MATLAB files of the published form."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import typer

from zoo.datasets.detection.layouts import read_set
from zoo.video.encoding import VideoWriter

matio = pytest.importorskip("matio")
TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "prepare_halmstad.py"))


def structs(names, *rows):
    array = np.empty((len(rows), 1), [(name, object) for name in names])
    for index, row in enumerate(rows):
        array[index, 0] = row
    return array


def test_matlab_labels_become_a_clip_that_the_zoo_reads(tmp_path):
    from matio.utils import MatlabOpaque

    none, time = np.empty((0, 0)), np.zeros((1, 1))
    wrapped = structs(["Position", "LabelUIDs"], (np.array([[9.0, 9, 4, 5]]), np.array(["id"])))
    two = np.array([[1.0, 1, 6, 7], [21, 11, 8, 9]])
    frames = structs(["Time", "BIRD", "DRONE"], (time, none, two), (time, none, none), (time, wrapped, none))
    truth = MatlabOpaque({"any": structs(["LabelData"], (frames,))}, "groundTruth")
    matio.save_to_mat(tmp_path / "V_DRONE_025_LABELS.mat", {"gTruth": truth}, version="v7")
    with VideoWriter(tmp_path / "V_DRONE_025.mp4", 30) as writer:
        for index in range(3):
            writer.write(np.zeros((32, 32, 3), np.uint8), index / 30)
    TOOL["main"](tmp_path, tmp_path / "out")
    (clip,) = read_set(tmp_path / "out" / "val")
    assert clip.objects.frames.tolist() == [1, 1, 3]
    assert clip.objects.boxes.tolist() == [[0, 0, 6, 7], [20, 10, 8, 9], [8, 8, 4, 5]]

    labels = tmp_path / "out" / "val" / "V_DRONE_025.csv"
    labels.write_text("corrected")
    with pytest.raises(typer.BadParameter, match="--overwrite"):
        TOOL["main"](tmp_path, tmp_path / "out")
    assert labels.read_text() == "corrected"
    TOOL["main"](tmp_path, tmp_path / "out", overwrite=True)
    assert labels.read_text().startswith("frame,class")


def test_the_split_is_that_of_the_measured_data(data):
    clips = list(data.glob("halmstad/*/*.mp4"))
    assert clips and all(TOOL["split_of"](clip) == clip.parent.name for clip in clips)
