"""Training samples: mosaics of four crops, most of them around an object.

A drone covers a thousandth of its frame, so whole frames would spend nearly all the arithmetic on sky.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from torch.utils.data import Dataset

from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, clip, from_centres, to_corners
from zoo.structures.rows import Integers, Rows

from .clutter import VARIETIES, clutter
from .colour import recolour
from .images import LabelledImage, Pictures

VISIBLE = 0.4
"""The share of a box that must lie in a crop for it to stay labelled."""
POOL_BYTES = 256 * 2**20
REUSE = 8
"""Crops for each image decoded. Decoding takes ten times as long as cropping."""


@dataclass(frozen=True)
class Augmentation:
    """How samples are made. `mosaic`, `mixup`, `focus`, `wide_zoom` and `clutter` are probabilities."""

    size: int
    mosaic: float
    mixup: float
    focus: float
    """That a crop is placed on an object."""
    zoom: float
    """Crops are enlarged or shrunk by up to this factor."""
    wide_zoom: float
    """That the factor is anything from 0.5 to 3 instead."""
    degrees: float
    colour: float
    """The strength of changes to colour, contrast, sharpness and noise."""
    clutter: float
    """That a crop which is not placed on an object is of drawn clutter."""

    def __post_init__(self) -> None:
        if self.size < 64 or self.size % 32:
            raise InputError(f"data.augmentation.size must be a multiple of 32 from 64 up, not {self.size}")


class Mosaics(Dataset[LabelledImage]):
    """`count` samples. They are cut from a pool of decoded images, which is renewed as they are drawn."""

    def __init__(self, pictures: Pictures, settings: Augmentation, count: int, seed: tuple[int, ...]) -> None:
        self.pictures, self.settings, self.count, self.seed = pictures, settings, count, seed
        self._pool: list[LabelledImage] = []

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> LabelledImage:
        rng, size = np.random.default_rng([*self.seed, index]), self.settings.size
        windows = [(0, 0, size, size)]
        if rng.random() < self.settings.mosaic:
            x, y = rng.integers(size // 3, size - size // 3, 2).tolist()
            windows = [(0, 0, x, y), (x, 0, size - x, y), (0, y, x, size - y), (x, y, size - x, size - y)]
        image, boxes, classes = np.empty((size, size, 3), np.uint8), [], []
        for x, y, width, height in windows:
            image[y : y + height, x : x + width], found, kinds = self._tile(rng, width, height)
            boxes.append(found + np.array([x, y, 0, 0]))
            classes.append(kinds)
        return LabelledImage(image, np.concatenate(boxes), np.concatenate(classes), Rows())

    def _tile(self, rng: np.random.Generator, width: int, height: int) -> tuple[Image, Array, Integers]:
        picture, focus = self._draw(rng), rng.random() < self.settings.focus
        if not focus and rng.random() < self.settings.clutter:
            drawn = clutter(int(rng.integers(VARIETIES)))
            picture = LabelledImage(drawn, picture.boxes[:0], picture.classes[:0], Rows())
        image, boxes, classes = self._crop(rng, picture, width, height, focus)
        if rng.random() < self.settings.mixup:
            # An even blend would halve the contrast of objects that are already faint, so only the second
            # crop's departure from its mean is added.
            other, more, kinds = self._crop(rng, self._draw(rng), width, height, focus=False)
            weight = rng.uniform(0.5, 1) if len(more) else rng.uniform(0.1, 0.7)
            mixed = cv2.addWeighted(image, 1, other, weight, -weight * float(np.mean(cv2.mean(other)[:3])))
            image = np.asarray(mixed, np.uint8)
            boxes, classes = np.concatenate([boxes, more]), np.concatenate([classes, kinds])
        return recolour(image, rng, self.settings.colour), boxes, classes

    def _crop(
        self, rng: np.random.Generator, picture: LabelledImage, width: int, height: int, focus: bool
    ) -> tuple[Image, Array, Integers]:
        settings, extent = self.settings, np.array([width, height])
        wide = rng.random() < settings.wide_zoom
        zoom = np.exp(rng.uniform(*np.log((0.5, 3) if wide else (1 / settings.zoom, settings.zoom))))
        angle = np.radians(rng.uniform(-1, 1) * settings.degrees)
        if untouched := not wide and rng.random() < 0.3:
            zoom, angle = 1.0, 0.0
        whole = np.array(picture.image.shape[1::-1])
        if focus and len(picture.boxes):
            box = picture.boxes[rng.integers(len(picture.boxes))]
            zoom = min(zoom, max(0.4, 1.1 * (extent / box[2:]).min()))
            centre = centres(box) + rng.uniform(-0.4, 0.4, 2) * extent / zoom
        else:
            # Clutter teaches more than clear sky does.
            centre = max(rng.random((3, 2)) * whole, key=lambda point: _texture(picture.image, point))
        half = np.minimum(extent / zoom, whole) / 2
        centre = np.clip(centre, half, whole - half)
        cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * [[1 if rng.random() < 0.5 else -1], [1]]
        shift = extent / 2 - linear @ centre
        shift = shift.round() if untouched else shift
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        image = cv2.warpAffine(picture.image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        # Turning a box's corners would loosen it at every angle, so it keeps its shape.
        boxes = from_centres(centres(picture.boxes) @ linear.T + shift, picture.boxes[:, 2:] * zoom)
        inside = clip(boxes, (0, 0, width, height))
        kept = inside[:, 2:].prod(axis=1) > VISIBLE * np.minimum(boxes[:, 2:].prod(axis=1), width * height)
        return np.asarray(image, np.uint8), inside[kept], picture.classes[kept]

    def _draw(self, rng: np.random.Generator) -> LabelledImage:
        pool = self._pool
        if len(pool) >= 4 * REUSE and rng.random() >= 1 / REUSE:
            return pool[rng.integers(len(pool))]
        pool.append(_without_ignored(self.pictures[int(rng.integers(len(self.pictures)))]))
        while len(pool) > 4 * REUSE and len(pool) * pool[-1].image.nbytes > POOL_BYTES:
            pool.pop(0)
        return pool[-1]


def _texture(image: Image, point: Array) -> float:
    x, y = np.maximum(point.astype(int) - 24, 0)
    return float(cv2.meanStdDev(image[y : y + 48, x : x + 48])[1].sum())


def _without_ignored(picture: LabelledImage) -> LabelledImage:
    """Ignored areas painted over, so that what is in them is not learned as background."""
    if not len(picture.ignored):
        return picture
    hidden = np.zeros(picture.image.shape[:2], bool)
    for boxes, value in ((picture.ignored.boxes, True), (picture.boxes, False)):
        for left, top, right, bottom in np.maximum(to_corners(boxes), 0).round().astype(int):
            hidden[top:bottom, left:right] = value
    image = picture.image.copy()
    image[hidden] = cv2.mean(image)[:3]
    return replace(picture, image=image)
