"""Labelled images by index, from clips on disk or from rendered scenes."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from zoo.datasets.detection.clip import Clip
from zoo.detection.resizing import fit
from zoo.errors import InputError
from zoo.progress import progress
from zoo.scenes.swarm import SwarmScene
from zoo.structures.boxes import Array, Image, has_area
from zoo.structures.rows import Integers, Rows
from zoo.video.files import read_image
from zoo.video.frame_cache import frame_files


@dataclass(frozen=True)
class LabelledImage:
    """An image with its objects, and the areas that are not labelled."""

    image: Image
    boxes: Array
    classes: Integers
    ignored: Rows


class ClipImages:
    """Every frame of `clips`, shrunk to `max_side` if that is set."""

    def __init__(self, clips: Sequence[Clip], max_side: int | None) -> None:
        self.max_side = max_side
        self._frames: list[tuple[Clip, int, Path]] = []
        for clip in progress(clips, "Indexing frames"):
            files = frame_files(clip.source())
            clip.require_frames(len(files))
            if missing := next((file for file in files if not file.is_file()), None):
                raise InputError(f"{missing}: is labelled in {clip.name}, but there is no such file")
            self._frames += [(clip, frame, file) for frame, file in enumerate(files, start=1)]

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> LabelledImage:
        clip, frame, file = self._frames[index]
        image, objects, ignored = read_image(file), clip.objects.at(frame), clip.ignored.at(frame)
        side = self.max_side or max(image.shape)
        image, scale = fit(image, side, side)
        objects = objects[has_area(objects.boxes)]
        regions = replace(ignored, boxes=ignored.boxes / (scale * 2))
        return LabelledImage(image, objects.boxes / (scale * 2), objects.classes, regions)

    def split(self, parts: int) -> tuple[Self, Self]:
        """Split off the last 1/`parts` of the frames, as whole clips if there are several."""
        starts = [index for index, (_, frame, _) in enumerate(self._frames) if frame == 1]
        if len(self) < 2:
            raise InputError("one image cannot be split into training and validation; set data.val")
        cuts = starts if len(starts) > 1 else range(len(self))
        cut = cuts[-max(1, len(cuts) // parts)]
        first, last = copy(self), copy(self)
        first._frames, last._frames = self._frames[:cut], self._frames[cut:]
        return first, last


class RenderedImages:
    """One image of a new swarm for each of `seeds`."""

    def __init__(self, seeds: range) -> None:
        self.seeds = seeds

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, index: int) -> LabelledImage:
        scene = SwarmScene(self.seeds[index], drones=6, length=1, width=320, height=256, sizes=(8, 40))
        return LabelledImage(
            scene.image(0), scene.labels.boxes, np.zeros(len(scene.labels), np.int64), Rows()
        )


ImageSet = ClipImages | RenderedImages
