"""Segment many objects in training footage with SAM 2, for a tracker's `data.objects`.

python tools/label_objects.py sot OUT --stills photos

Each object gets a folder of views, each a JPEG window around it and a PNG mask. These are a model's labels.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from numpy.random import Generator

import zoo
from zoo.datamodules.sot.pairs import LabelledTrack
from zoo.datamodules.sot.sources import labelled_tracks, unlabelled_frames
from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres, iou, mean_sides, to_corners
from zoo.structures.masks import Mask
from zoo.tracking.single.sam2 import CORNER_LABELS, Sam2Tracker
from zoo.tracking.single.sam2_masks import search_window, segment, window_around
from zoo.video.files import read_image

View = tuple[Image, Mask, Array]
SPAN, MAX_UNIT, MIN_UNIT = 8, 56, 12
"""A view's side in the object's `√(w·h)`, and the range of that size in pixels."""
MIN_QUALITY, MIN_FILL, MAX_ASPECT = 0.7, 0.25, 5
"""SAM's predicted IoU, the fraction of its box that a mask covers, and the ratio of the box's sides."""
LABELLED_VIEWS, TRACKED_VIEWS, STRIDE, STILL_OBJECTS = 30, 5, 5, 12
WINDOW_SIDES, REPEAT_GAP = (240, 720), 100
"""The detector's window in pixels, and the frames after which one place may give another object."""


class Teacher:
    """Finds objects by their labels or a detector. From clicks, half of the masks are arbitrary patches."""

    def __init__(self, rng: Generator, detector: Sequence[str]) -> None:
        self.rng, self.tracker = rng, Sam2Tracker(refiner=None, offset=0, context=3, agreement=0.1)
        self.detect = zoo.detector(*detector, threshold=0.3)
        self._seen: dict[Path, list[tuple[int, Array]]] = {}

    def labelled(self, track: LabelledTrack) -> list[View]:
        """The labelled subject, in frames from all of its track."""
        rows = np.unique(np.linspace(0, len(track.frames) - 1, LABELLED_VIEWS).astype(int))
        images = (read_image(track.files[frame]) for frame in track.frames[rows])
        return [view for pair in zip(images, track.boxes[rows], strict=True) for view in self._segment(*pair)]

    def detected(self, track: LabelledTrack) -> list[View]:
        """Another object than the labelled one, which the detector finds in a random window."""
        row = int(self.rng.integers(len(track.frames)))
        frame = int(track.frames[row])
        image = read_image(track.files[frame])
        span = min(self.rng.uniform(*WINDOW_SIDES), *image.shape[:2])
        x, y, w, h = window_around(image, self.rng.uniform(0, image.shape[1::-1]), span).astype(int)
        boxes = self.detect(np.ascontiguousarray(image[y : y + h, x : x + w])).boxes + np.array([x, y, 0, 0])
        seen = self._seen.setdefault(track.files[0], [])
        known = np.array([track.boxes[row], *(box for at, box in seen if abs(at - frame) < REPEAT_GAP)])
        for box in self.rng.permutation(boxes):
            if mean_sides(box) >= MIN_UNIT and iou(known, box).max() < 0.1:
                seen.append((frame, box))
                return self._follow(track.files[frame:], box)
        return []

    def still(self, file: Path) -> list[list[View]]:
        """One view of each object that the detector finds."""
        image = read_image(file)
        return [self._segment(image, box) for box in self.detect(image).boxes[:STILL_OBJECTS]]

    def _segment(self, image: Image, box: Array) -> list[View]:
        """The mask that fits `box` best, if any does."""
        window, side, network = search_window(image, box, 2.5), self.tracker.size, self.tracker.network
        encoded = network.run("encode", crop(image, centres(window), window[2:], side))
        corners = (to_corners(box).reshape(2, 2) - window[:2]) * side / window[2:]
        masks, qualities, *_ = network.run("prompt", *encoded, corners.astype(np.float32), CORNER_LABELS)
        found = (segment(mask, window, side) for mask in masks[qualities > MIN_QUALITY])
        usable = [one for one in found if one and _is_usable(one.mask, one.box) and iou(one.box, box) > 0.5]
        best = max(usable, key=lambda one: iou(one.box, box), default=None)
        return [(image, best.mask, best.box)] if best else []

    def _follow(self, files: Sequence[Path], box: Array) -> list[View]:
        """Views until SAM is unsure, or its box jumps."""
        self.tracker.start(read_image(files[0]), box)
        views = []
        for file in files[STRIDE : STRIDE * TRACKED_VIEWS + 1 : STRIDE]:
            found = self.tracker.update(image := read_image(file))
            if found.mask is None or found.confidence < MIN_QUALITY or not _is_usable(found.mask, found.box):
                break
            moved = np.abs(centres(found.box) - centres(box)).max() / mean_sides(box)
            if moved > 1 or np.abs(np.log(found.box[2:] / box[2:])).max() > 0.5:
                break
            views.append((image, found.mask, box := found.box))
        return views


def _is_usable(mask: Mask, box: Array) -> bool:
    fill = mask.bitmap.mean() * mask.window[2:].prod() / box[2:].prod()
    return bool(
        mean_sides(box) >= MIN_UNIT and fill > MIN_FILL and box[2:].max() < MAX_ASPECT * box[2:].min()
    )


def write_object(folder: Path, views: list[View]) -> None:
    """Each view as a window of `SPAN` sizes."""
    folder.mkdir(parents=True)
    for number, (image, mask, box) in enumerate(views):
        span = SPAN * float(mean_sides(box))
        side = round(min(span, SPAN * MAX_UNIT))
        window = (mask.window - [*(centres(box) - span / 2), 0, 0]) * side / span
        pixels = cv2.cvtColor(crop(image, centres(box), span, side), cv2.COLOR_RGB2BGR)
        cv2.imwrite(folder / f"{number:02d}.jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])
        cv2.imwrite(folder / f"{number:02d}.png", Mask(mask.bitmap, window).full(side, side) * np.uint8(255))


def main(
    sequences: Annotated[Path, typer.Argument(help="A single-object set. Only its training part is read.")],
    out: Path,
    stills: Annotated[Path | None, typer.Option(help="A folder of unrelated images.")] = None,
    detector: Annotated[
        list[str] | None, typer.Option(help="Its name (yolox_nano), then overrides. Repeats.")
    ] = None,
    windows: Annotated[int, typer.Option(help="How many windows the detector searches.")] = 900,
    seed: int = 0,
) -> None:
    """Objects go to OUT/KIND/NUMBER. Training draws equally from each kind."""
    out.mkdir(parents=True)
    rng, tracks = np.random.default_rng(seed), labelled_tracks(sequences)[0]
    teacher = Teacher(rng, detector or ["yolox_nano"])
    kinds = {
        "labelled": map(teacher.labelled, tracks),
        "stills": chain.from_iterable(map(teacher.still, unlabelled_frames(stills) if stills else [])),
        "detected": (teacher.detected(tracks[index]) for index in rng.integers(len(tracks), size=windows)),
    }
    for kind, objects in kinds.items():
        for number, views in enumerate(filter(None, objects)):
            write_object(out / kind / f"{number:05d}", views)


if __name__ == "__main__":
    typer.run(main)
