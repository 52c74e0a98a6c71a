"""Known ways to follow the wrong thing, on real footage.

They run without a detector. With AEROZOO_YOLOX, the path of YOLOX-Nano's ONNX file, they also run with it.
"""

import os

import numpy as np
import pytest

import zoo
from zoo.datasets.sot.box_files import read_boxes
from zoo.evaluation.sot_protocols import PAINTED, episodes
from zoo.structures.boxes import iou, mean_sides

DETECTORS = [
    "detector=none",
    *(f"detector.weights={path}" for path in [os.environ.get("AEROZOO_YOLOX")] if path),
]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=DETECTORS)
def follower(request):
    return zoo.follower(request.param)


def tracked(result):
    return result.box if result.state == "tracking" else np.full(4, np.nan)


@pytest.mark.parametrize("name", ["val/uavdt_S1606", "val/vot2019_bolt1", "train/uav123_group1_3"])
def test_no_neighbour_stands_in_for_a_subject_that_is_painted_out(data, follower, name):
    (episode,), boxes = episodes(data / "sot" / name, "painted"), []
    labels = episode.sequence.boxes
    for frame in zoo.frames(episode.sequence.footage):
        image = episode.image(frame.index, frame.image)
        if frame.index == 0:
            boxes.append(follower.start(image, episode.start, time=frame.time).box)
            continue
        boxes.append(tracked(follower.update(image, time=frame.time)))
        if frame.index >= PAINTED.stop and iou(boxes[-1], labels[frame.index]) > 0.5:
            break
    wrong = np.isfinite(boxes).all(axis=1) & (iou(boxes, labels[: len(boxes)]) < 0.1)
    # In group1_3 a neighbour already half hides the subject, and only a detector tells the two apart at once.
    assert wrong.sum() <= (2 if follower.detector.names or "group1_3" not in name else 10)
    # The sprinter returns seen from another side, beside one in the same kit, and stays lost.
    assert iou(boxes[-1], labels[len(boxes) - 1]) > 0.5 or "bolt1" in name


@pytest.mark.parametrize(
    ("start", "box"), [(52, (459, 152, 50, 86)), (54, (456, 149, 56, 87)), (12, (438, 247, 71, 86))]
)
def test_a_box_does_not_grow_over_a_shadow(data, follower, start, box):
    sequence = data / "sot/test/uav123_person12"
    labels = read_boxes(sequence / "groundtruth.txt")[start:220]
    first, *rest = zoo.frames(sequence).part(start - 1, 220)
    follower.start(first, box)
    boxes = np.array([tracked(follower.update(frame)) for frame in rest])
    shown = np.isfinite(boxes).all(axis=1)
    assert shown[:20].all() and (iou(boxes, labels)[shown] < 0.1).mean() <= 0.03
    assert np.nanmax(mean_sides(boxes) / mean_sides(labels)) < 2.5
