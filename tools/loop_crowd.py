"""A denser crowd for a fixed camera: its own people, from other times, are pasted into each frame."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from zoo.datasets.mot.labels import read_labels
from zoo.structures.boxes import Image, to_corners
from zoo.video.files import frames

LAYERS = (0, 1 / 3, 2 / 3)
"""Each layer's offset in time, as a share of the sequence."""
FOREGROUND, MARGIN = 28, 4
Cutout = tuple[float, tuple[slice, slice], Image, np.ndarray]


@cache
def _cutouts(sequence: Path) -> list[list[Cutout]]:
    """For each frame, each person's lowest row, region, pixels and mask against the median background."""
    rows, images = read_labels(sequence).objects, [frame.image for frame in frames(sequence)]
    background, found = np.median(images[::20], axis=0).astype(np.uint8), []
    for number, image in enumerate(images, 1):
        people = []
        for corners in to_corners(rows.at(number).boxes) + MARGIN * np.array([-1, -1, 1, 1]):
            left, top, right, bottom = corners.clip(0).astype(int)
            region = np.s_[top:bottom, left:right]
            mask = (cv2.absdiff(image[region], background[region]).max(axis=2) > FOREGROUND).astype(
                np.float32
            )
            mask = cv2.blur(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5))), (2, 2))
            people.append((bottom, region, image[region].copy(), mask[..., None]))
        found.append(people)
    return found


def crowded(sequence: Path, index: int, image: Image) -> Image:
    """Frame `index` with three times its people, the nearer in front. Some are exact doubles."""
    cutouts, image = _cutouts(sequence), image.copy()
    people = [one for shift in LAYERS for one in cutouts[(index + int(shift * len(cutouts))) % len(cutouts)]]
    for _, region, pixels, mask in sorted(people, key=lambda one: one[0]):
        image[region] = mask * pixels + (1 - mask) * image[region]
    return image
