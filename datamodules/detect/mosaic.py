"""Training samples: mosaics of four crops, most of them around an object.

A drone covers a thousandth of its frame, so whole frames would spend nearly all the arithmetic on sky.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from torch.utils.data import Dataset

from zoo.datasets.detection.clip import box_rows
from zoo.errors import InputError
from zoo.structures.boxes import Array, Image, centres, clip, from_centres
from zoo.structures.rows import Integers
from zoo.validation import check_integer, check_number

from .clutter import VARIETIES, clutter
from .colour import recolour
from .ignored import Mask, ignored_mask, mask_boxes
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


@dataclass(frozen=True)
class _Piece:
    """An image or a crop, with its ignored pixels if it has any."""

    image: Image
    boxes: Array
    classes: Integers
    ignored: Mask | None = None


class Mosaics(Dataset[LabelledImage]):
    """`count` samples. They are cut from a pool of decoded images, which is renewed as they are drawn.

    Ignored regions are warped with their image, and a sample's `ignored` boxes cover them.
    """

    def __init__(self, images: ImageSet, settings: Augmentation, count: int, seed: tuple[int, ...]) -> None:
        self.images, self.settings, self.count, self.seed = images, settings, count, seed
        self._pool: list[_Piece] = []

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> LabelledImage:
        rng, size = np.random.default_rng([*self.seed, index]), self.settings.size
        windows = [(0, 0, size, size)]
        if rng.random() < self.settings.mosaic:
            x, y = rng.integers(size // 3, size - size // 3, 2).tolist()
            windows = [(0, 0, x, y), (x, 0, size - x, y), (0, y, x, size - y), (x, y, size - x, size - y)]
        image, boxes, classes = np.empty((size, size, 3), np.uint8), [], []
        ignored = np.zeros((size, size), np.uint8)
        for x, y, width, height in windows:
            tile, window = self._tile(rng, width, height), np.s_[y : y + height, x : x + width]
            image[window], ignored[window] = tile.image, 0 if tile.ignored is None else tile.ignored
            boxes.append(tile.boxes + np.array([x, y, 0, 0]))
            classes.append(tile.classes)
        regions = box_rows(1, mask_boxes(ignored))
        return LabelledImage(image, np.concatenate(boxes), np.concatenate(classes), regions)

    def _tile(self, rng: np.random.Generator, width: int, height: int) -> _Piece:
        source, focus = self._sample_source(rng), rng.random() < self.settings.focus
        if not focus and rng.random() < self.settings.clutter:
            drawn = clutter(int(rng.integers(VARIETIES)))
            source = _Piece(drawn, source.boxes[:0], source.classes[:0])
        crop = self._crop(rng, source, width, height, focus)
        if rng.random() < self.settings.mixup:
            # An even blend would halve the contrast of objects that are already faint, so only the second
            # crop's departure from its mean is added.
            other = self._crop(rng, self._sample_source(rng), width, height, focus=False)
            weight = rng.uniform(0.5, 1) if len(other.boxes) else rng.uniform(0.1, 0.7)
            mean = float(np.mean(cv2.mean(other.image)[:3]))
            masks = [one.ignored for one in (crop, other) if one.ignored is not None]
            crop = _Piece(
                np.asarray(cv2.addWeighted(crop.image, 1, other.image, weight, -weight * mean), np.uint8),
                np.concatenate([crop.boxes, other.boxes]),
                np.concatenate([crop.classes, other.classes]),
                np.maximum.reduce(masks) if masks else None,
            )
        return replace(crop, image=recolour(crop.image, rng, self.settings.colour))

    def _crop(self, rng: np.random.Generator, source: _Piece, width: int, height: int, focus: bool) -> _Piece:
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

        def warped(pixels: np.ndarray) -> Image:
            moved = cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
            return np.asarray(moved, np.uint8)

        # Rotating a box's corners would loosen it at every angle, so it keeps its shape.
        boxes = from_centres(centres(source.boxes) @ linear.T + shift, source.boxes[:, 2:] * zoom)
        inside = clip(boxes, (0, 0, width, height))
        kept = inside[:, 2:].prod(axis=1) > MIN_VISIBLE * np.minimum(
            boxes[:, 2:].prod(axis=1), width * height
        )
        ignored = None if source.ignored is None else warped(source.ignored)
        return _Piece(warped(source.image), inside[kept], source.classes[kept], ignored)

    def _sample_source(self, rng: np.random.Generator) -> _Piece:
        pool = self._pool
        if len(pool) >= 4 * REUSE and rng.random() >= 1 / REUSE:
            return pool[rng.integers(len(pool))]
        one = self.images[int(rng.integers(len(self.images)))]
        pool.append(
            _Piece(one.image, one.boxes, one.classes, ignored_mask(one) if len(one.ignored) else None)
        )
        while len(pool) > 4 * REUSE and len(pool) * pool[-1].image.nbytes > POOL_BYTES:
            pool.pop(0)
        return pool[-1]


def _texture(image: Image, point: Array) -> float:
    x, y = np.maximum(point.astype(int) - 24, 0)
    return float(cv2.meanStdDev(image[y : y + 48, x : x + 48])[1].sum())
