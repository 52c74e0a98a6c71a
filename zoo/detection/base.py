"""The `Detector` protocol, and the base class with the post-processing that the built-in detectors share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from zoo.detection.cells import suppress
from zoo.detection.tiles import Tile, detect_tiled
from zoo.errors import InputError
from zoo.structures.boxes import Image, clip, has_area
from zoo.structures.checks import check_image
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike, image_of
from zoo.validation import check_array, check_choice, check_integer, check_number

SMALLEST_TILE, OVERLAP = 64, 128


class Detector(Protocol):
    """Finds objects in an RGB image of any size."""

    @property
    def names(self) -> tuple[str, ...]:
        """Each class's name, by its number."""

    def __call__(self, image: Image) -> Detections:
        """The objects in `image`, by descending score."""


class NoDetector:
    """`detector=none`: finds nothing."""

    names: tuple[str, ...] = ()

    def __call__(self, image: Image) -> Detections:
        check_image(image)
        return Detections()


class BaseDetector(ABC):
    """A `Detector` around `predict`, which is one forward pass on one image.

    It reports up to `limit` boxes that score `threshold` or more, of the named `classes` or of all.
    An image larger than `tile`, a side or a width and height, is split into tiles with `overlap` pixels.
    `nms` is the IoU threshold for non-maximum suppression, if any. `names` replaces the model's `labels`.
    """

    def __init__(
        self,
        labels: Sequence[str],
        threshold: float,
        classes: Sequence[str] | str | None = None,
        tile: Tile | str | None = None,
        overlap: int = OVERLAP,
        limit: int = 1000,
        nms: float | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.names = tuple(str(name) for name in np.atleast_1d(labels if names is None else names))
        if len(self.names) != len(labels):
            raise InputError(
                f"detector.names: the model has {len(labels)} classes, and {len(self.names)} are named"
            )
        self.threshold = check_number("detector.threshold", threshold, 0, 1)
        self.nms = None if nms is None else check_number("detector.nms", nms, 0, 1, strict=True)
        self.limit = check_integer("detector.limit", limit, 1)
        self.tile, self.overlap = _checked_tiling(tile, overlap)
        wanted = self.names if classes is None else [str(name) for name in np.atleast_1d(classes)]
        for name in wanted:
            check_choice("detector.classes", name, self.names)
        self._class_ids = [index for index, name in enumerate(self.names) if name in wanted]

    @abstractmethod
    def predict(self, image: Image) -> Detections:
        """The objects in `image`, in its pixels and in any order."""

    def __call__(self, image: FrameLike) -> Detections:
        """The objects in a `Frame` or an RGB array, by descending score."""
        image = image_of(image)
        if self.tile is None or np.less_equal(image.shape[1::-1], self.tile).all():
            return self._detect(image)
        return detect_tiled(self._detect, image, self.tile, self.overlap)[: self.limit]

    def detect_crop(self, image: Image) -> Detections:
        """As a call, for a small crop that is already at the right scale. It is not enlarged, if possible."""
        return self(image)

    def _detect(self, image: Image) -> Detections:
        return self._postprocess(self.predict(image), image)

    def _suppress(self, found: Detections) -> Detections:
        return found if self.nms is None else suppress(found.ranked(), self.nms, self.limit)

    def _postprocess(self, found: Detections, image: Image) -> Detections:
        found = self._suppress(found[found.scores >= self.threshold])
        boxes = clip(found.boxes, (0, 0, image.shape[1], image.shape[0]))
        kept = has_area(boxes) & np.isin(found.classes, self._class_ids)
        return replace(found, boxes=boxes, names=self.names)[kept].ranked()[: self.limit]


def on_crops(detector: Detector) -> Callable[[Image], Detections]:
    """How to run any detector on a small crop that is already at the right scale."""
    return detector.detect_crop if isinstance(detector, BaseDetector) else detector


def _checked_tiling(tile: Tile | str | None, overlap: int) -> tuple[Tile | None, int]:
    if tile is None or (isinstance(tile, str) and tile == "auto"):  # a model that resizes needs no tiles
        return None, check_integer("detector.overlap", overlap, 0)
    sides = check_array("detector.tile, unless it is auto or null,", tile, (), (2,))
    checked = [check_integer("detector.tile", side, SMALLEST_TILE) for side in sides.ravel().tolist()]
    overlap = check_integer(f"with detector.tile={tile}, detector.overlap", overlap, 1, min(checked) // 2)
    return checked if sides.ndim else checked[0], overlap
