"""The start gesture on BlazePose: false starts among people who walk or run, and a raised arm by size."""

import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from _shared import DATA, header, one_core, row

import zoo
from zoo.detection.blazepose import BlazePose
from zoo.live.gesture import RaisedHandDetector, has_raised_hand
from zoo.live.idle_detector import MIN_SCORE
from zoo.structures.boxes import Array

PETS, DANCER = DATA / "mot/pets/val/PETS09-S2L1", DATA / "sot_davis/dance-twirl"
WALKERS = ("sot/train/uav123_group1_1", "sot/train/uav123_group1_3", "sot/val/vot2019_bolt1")
HELD_OUT = ("uav123_group2", "uav123_person12", "otb100_Jogging-1", "otb100_Woman", "otb100_Human7")
"""Of `sot/test`. The crop and the thresholds were chosen on the other footage here."""
ARM_UP = range(35, 61)
"""The dancer's frames, from 0, in which a hand is above her head. They are model-labelled."""


def _labels(folder: Path) -> Array:
    return np.loadtxt(folder / "groundtruth.txt", delimiter=",")[:, None]


def _false_starts(model: BlazePose, folder: Path, boxes: Iterable[Array]) -> None:
    hand, raised, starts, frames, seconds = RaisedHandDetector(), [], 0, 0, 0.0
    for frame, people in zip(zoo.frames(folder / "video.mp4"), boxes, strict=True):
        began = time.process_time()
        poses = model.in_boxes(frame.image, people)
        seconds, frames = seconds + time.process_time() - began, frames + 1
        raised += has_raised_hand(poses)
        starts += hand.update(frame.time, poses) is not None
    row(folder.name, frames, len(raised), sum(raised), starts, f"{1000 * seconds / frames:.0f}")


def main() -> None:
    if not DATA.is_dir():
        print(f"needs {DATA}; set AEROZOO_DATA")
        return
    one_core()
    model = BlazePose()
    header("Footage", "Frames", "Poses", "With a hand up", "Starts", "CPU, ms a frame")
    rows = np.loadtxt(PETS / "det/det.txt", delimiter=",")
    people = rows[(rows[:, 6] > MIN_SCORE) & (rows[:, 7] == 0)]
    numbers = range(1, int(rows[:, 0].max()) + 1)
    _false_starts(model, PETS, (people[people[:, 0] == number, 2:6] for number in numbers))
    for name in (*WALKERS, *(f"sot/test/{name}" for name in HELD_OUT)):
        _false_starts(model, DATA / name, _labels(DATA / name))

    header("Box height, px", f"Raised arms found, of {len(ARM_UP)}")
    images, boxes = [frame.image for frame in zoo.frames(DANCER / "video.mp4")], _labels(DANCER)
    for scale in (1, 1 / 4, 1 / 6, 1 / 8):
        found = 0
        for index in ARM_UP:
            image = cv2.resize(images[index], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            found += sum(has_raised_hand(model.in_boxes(np.asarray(image, np.uint8), scale * boxes[index])))
        row(f"{scale * np.median(boxes[ARM_UP, 0, 3]):.0f}", found)


if __name__ == "__main__":
    main()
