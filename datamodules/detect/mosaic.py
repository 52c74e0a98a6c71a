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
from zoo.validation import check_integer, check_number

from .clutter import VARIETIES, clutter
from .colour import recolour
from .images import ImageSet, LabelledImage

MIN_VISIBLE = 0.4
"""The fraction of a box that must lie in a crop for it to stay labelled."""
POOL_BYTES = 256 * 2**20
REUSE = 8
"""Crops for each image decoded. Decoding takes ten times as long as cropping."""


@dataclass(frozen=True)
class Augmentation:
    """How samples are made. `mosaic`, `mixup`, `focus`, `wide_zoom` and `clutter` are probabilities."""

    size: int = 192
    mosaic: float = 0.85
    mixup: float = 0.2
    focus: float = 0.75
    """The probability that a crop is placed on an object."""
    zoom: float = 1.25
    """Crops are enlarged or shrunk by up to this factor."""
    wide_zoom: float = 0.12
    """The probability that the factor is drawn from 0.5 to 3 instead."""
    degrees: float = 10.0
    colour: float = 1.0
    """The strength of changes to colour, contrast, sharpness and noise."""
    clutter: float = 0.0
    """The probability that a crop which is not placed on an object shows synthetic clutter."""

    def __post_init__(self) -> None:
        if check_integer("data.augmentation.size", self.size, 64) % 32:
            raise InputError(f"data.augmentation.size must be a multiple of 32, not {self.size}")
        for name in ("mosaic", "mixup", "focus", "wide_zoom", "clutter"):
            check_number(f"data.augmentation.{name}", getattr(self, name), 0, 1)
        for name in ("degrees", "colour"):
            check_number(f"data.augmentation.{name}", getattr(self, name), 0)
        check_number("data.augmentation.zoom", self.zoom, 0, strict=True)


class Mosaics(Dataset[LabelledImage]):
    """`count` samples. They are cut from a pool of decoded images, which is renewed as they are drawn."""

    def __init__(self, images: ImageSet, settings: Augmentation, count: int, seed: tuple[int, ...]) -> None:
        self.images, self.settings, self.count, self.seed = images, settings, count, seed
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
            image[y : y + height, x : x + width], found, labels = self._tile(rng, width, height)
            boxes.append(found + np.array([x, y, 0, 0]))
            classes.append(labels)
        return LabelledImage(image, np.concatenate(boxes), np.concatenate(classes), Rows())

    def _tile(self, rng: np.random.Generator, width: int, height: int) -> tuple[Image, Array, Integers]:
        source, focus = self._sample_source(rng), rng.random() < self.settings.focus
        if not focus and rng.random() < self.settings.clutter:
            drawn = clutter(int(rng.integers(VARIETIES)))
            source = LabelledImage(drawn, source.boxes[:0], source.classes[:0], Rows())
        image, boxes, classes = self._crop(rng, source, width, height, focus)
        if rng.random() < self.settings.mixup:
            # An even blend would halve the contrast of objects that are already faint, so only the second
            # crop's departure from its mean is added.
            other, more, labels = self._crop(rng, self._sample_source(rng), width, height, focus=False)
            weight = rng.uniform(0.5, 1) if len(more) else rng.uniform(0.1, 0.7)
            mixed = cv2.addWeighted(image, 1, other, weight, -weight * float(np.mean(cv2.mean(other)[:3])))
            image = np.asarray(mixed, np.uint8)
            boxes, classes = np.concatenate([boxes, more]), np.concatenate([classes, labels])
        return recolour(image, rng, self.settings.colour), boxes, classes

    def _crop(
        self, rng: np.random.Generator, source: LabelledImage, width: int, height: int, focus: bool
    ) -> tuple[Image, Array, Integers]:
        settings, extent = self.settings, np.array([width, height])
        wide = rng.random() < settings.wide_zoom
        zoom = np.exp(rng.uniform(*np.log((0.5, 3) if wide else (1 / settings.zoom, settings.zoom))))
        angle = np.radians(rng.uniform(-1, 1) * settings.degrees)
        if untouched := not wide and rng.random() < 0.3:
            zoom, angle = 1.0, 0.0
        whole = np.array(source.image.shape[1::-1])
        if focus and len(source.boxes):
            box = source.boxes[rng.integers(len(source.boxes))]
            zoom = min(zoom, max(0.4, 1.1 * (extent / box[2:]).min()))
            centre = centres(box) + rng.uniform(-0.4, 0.4, 2) * extent / zoom
        else:
            # Textured background is a harder negative than clear sky.
            centre = max(rng.random((3, 2)) * whole, key=lambda point: _texture(source.image, point))
        half = np.minimum(extent / zoom, whole) / 2
        centre = np.clip(centre, half, whole - half)
        cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * [[1 if rng.random() < 0.5 else -1], [1]]
        shift = extent / 2 - linear @ centre
        shift = shift.round() if untouched else shift
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        image = cv2.warpAffine(source.image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        # Rotating a box's corners would loosen it at every angle, so it keeps its shape.
        boxes = from_centres(centres(source.boxes) @ linear.T + shift, source.boxes[:, 2:] * zoom)
        inside = clip(boxes, (0, 0, width, height))
        kept = inside[:, 2:].prod(axis=1) > MIN_VISIBLE * np.minimum(
            boxes[:, 2:].prod(axis=1), width * height
        )
        return np.asarray(image, np.uint8), inside[kept], source.classes[kept]

    def _sample_source(self, rng: np.random.Generator) -> LabelledImage:
        pool = self._pool
        if len(pool) >= 4 * REUSE and rng.random() >= 1 / REUSE:
            return pool[rng.integers(len(pool))]
        pool.append(_without_ignored(self.images[int(rng.integers(len(self.images)))]))
        while len(pool) > 4 * REUSE and len(pool) * pool[-1].image.nbytes > POOL_BYTES:
            pool.pop(0)
        return pool[-1]


def _texture(image: Image, point: Array) -> float:
    x, y = np.maximum(point.astype(int) - 24, 0)
    return float(cv2.meanStdDev(image[y : y + 48, x : x + 48])[1].sum())


def _without_ignored(source: LabelledImage) -> LabelledImage:
    """Ignored areas painted over, so that what is in them is not learned as background."""
    if not len(source.ignored):
        return source
    hidden = np.zeros(source.image.shape[:2], bool)
    for boxes, value in ((source.ignored.boxes, True), (source.boxes, False)):
        for left, top, right, bottom in np.maximum(to_corners(boxes), 0).round().astype(int):
            hidden[top:bottom, left:right] = value
    image = source.image.copy()
    image[hidden] = cv2.mean(image)[:3]
    return replace(source, image=image)
