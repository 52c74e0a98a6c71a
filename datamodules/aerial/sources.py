"""Crops of the real sets that tools/prepare_aerial.py writes, at a wide range of scales and angles."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from zoo.datamodules.detect.images import ClipImages, LabelledImage
from zoo.datasets.detection.clip import box_rows
from zoo.datasets.detection.layouts import read_set
from zoo.structures.boxes import Array, Image, centres, enclose_rotated, from_centres, mean_sides

NAMES = ("person", "vehicle")
LABELS = "labels.json"
OBJECT_SIZES = ((6, 60), (13, 120))
"""Each class's range of `√(w·h)` in pixels, to which a crop on an object zooms."""
CACHED_IMAGES, FOCUS = 256, 0.5


@dataclass(frozen=True)
class SetOptions:
    """`share` is the weight with which a set is drawn, and `paste` the probability of rendered objects on it.

    A crop is zoomed within `zoom`, and turned by up to `degrees`. `thermal` images get random colour maps.
    """

    share: float
    paste: float
    zoom: tuple[float, float]
    degrees: float = 10.0
    thermal: bool = False


class RealSet:
    """One folder's images."""

    def __init__(self, folder: Path, options: SetOptions) -> None:
        self.options = options
        self._images = ClipImages(
            [clip.with_names(NAMES) for clip in read_set(folder / LABELS, "coco")], None
        )
        self._pyramid = lru_cache(CACHED_IMAGES)(self._read)

    def __getstate__(self) -> dict[str, object]:
        return {"options": self.options, "_images": self._images}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _pyramid=lru_cache(CACHED_IMAGES)(self._read))

    def crop(self, rng: Generator, canvas: Image) -> LabelledImage:
        """A random crop drawn over `canvas`, which shows where the image ends. Boxes are not clipped."""
        source, levels = self._pyramid(int(rng.integers(len(self._images))))
        extent, whole = np.array(canvas.shape[1::-1]), np.array(source.image.shape[1::-1])
        least, most = self.options.zoom
        zoom, centre = _log_uniform(rng, least, most), rng.random(2) * whole
        if len(source.boxes) and rng.random() < FOCUS:
            row = rng.choice(np.flatnonzero(source.classes == rng.choice(np.unique(source.classes))))
            wanted = _log_uniform(rng, *OBJECT_SIZES[source.classes[row]]) / mean_sides(source.boxes[row])
            zoom = float(np.clip(wanted, least / 2, 1.4 * most))
            centre = centres(source.boxes[row]) + rng.uniform(-0.4, 0.4, 2) * extent / zoom
        half = np.minimum(extent / zoom, whole) / 2
        centre, degrees = np.clip(centre, half, whole - half), self._angle(rng)
        linear = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2]
        shift, level = extent / 2 - linear @ centre, int(np.clip(-np.log2(zoom) + 0.4, 0, len(levels) - 1))
        pixels = _colour_mapped(rng, levels[level]) if self.options.thermal else levels[level]
        scaled = linear * whole / pixels.shape[1::-1]
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        matrix = np.column_stack([scaled, shift + scaled.sum(axis=1) / 2 - 0.5])
        cv2.warpAffine(pixels, matrix, extent.tolist(), canvas, borderMode=cv2.BORDER_TRANSPARENT)
        boxes, ignored = (
            from_centres(centres(part) @ linear.T + shift, part[:, 2:] * zoom)
            for part in (source.boxes, source.ignored.boxes)
        )
        known = _has_known_outline(boxes, degrees)
        ignored = np.concatenate([enclose_rotated(ignored, degrees), boxes[~known]])
        return LabelledImage(
            canvas, turned(boxes[known], degrees), source.classes[known], box_rows(1, ignored)
        )

    def _angle(self, rng: Generator) -> float:
        if self.options.degrees >= 180 and rng.random() < 0.5:
            return float(90 * rng.integers(4) + rng.normal(0, 4))
        return float(rng.uniform(-1, 1) * self.options.degrees)

    def _read(self, index: int) -> tuple[LabelledImage, list[Image]]:
        source = self._images[index]
        levels = [source.image]
        for _ in range(3):
            levels.append(np.asarray(cv2.resize(levels[-1], None, None, 0.5, 0.5, cv2.INTER_AREA), np.uint8))
        return source, levels


def turned(boxes: Array, degrees: float) -> Array:
    """The boxes of rounded objects after a turn: between those of a rectangle and of an ellipse."""
    cos, sin = np.abs([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    along, across = boxes[:, 2:] * cos, boxes[:, :1:-1] * sin
    return from_centres(centres(boxes), 0.75 * np.hypot(along, across) + 0.25 * (along + across))


def _has_known_outline(boxes: Array, degrees: float) -> np.ndarray:
    """A squarish box may hold a car at a slant, whose box after a large turn cannot be told."""
    is_long = boxes[:, 2:].max(axis=1) > 1.5 * boxes[:, 2:].min(axis=1)
    return np.asarray(is_long | (abs((degrees + 45) % 90 - 45) <= 15))


def _log_uniform(rng: Generator, least: float, most: float) -> float:
    return float(np.exp(rng.uniform(np.log(least), np.log(most))))


def _colour_mapped(rng: Generator, image: Image) -> Image:
    """Random colours for the grey levels. In daylight, people are more often darker than the ground."""
    knots = np.linspace(0, 255, 6)
    levels = np.linspace(rng.uniform(0, 50), rng.uniform(190, 255), len(knots))[
        :: -1 if rng.random() < 0.6 else 1
    ]
    tints = np.exp(rng.normal(0, rng.uniform(0, 0.25), (3, len(knots))))
    table = np.stack([np.interp(np.arange(256), knots, levels * tint) for tint in tints], 1)
    return np.asarray(cv2.LUT(image, table.clip(0, 255).astype(np.uint8)[None]), np.uint8)
