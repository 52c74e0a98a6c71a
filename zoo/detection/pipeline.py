"""What the zoo's detectors share: the score threshold, suppression, tiles and the classes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from zoo.detection.cells import suppress
from zoo.detection.tiles import Tile, detect_tiled
from zoo.errors import InputError
from zoo.structures.boxes import Image, clip, has_area
from zoo.structures.detections import Detections

SMALLEST_TILE, OVERLAP = 64, 128


class Pipeline(ABC):
    """A `Detector` around `find`, which looks at one image once.

    It reports up to `limit` boxes that score `threshold` or more, of the named `classes` or of all.
    An image larger than `tile`, a side or a width and height, is searched in tiles that share `overlap`.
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
        if names is not None and len(names) != len(labels):
            raise InputError(
                f"detector.names: the model has {len(labels)} classes, and {len(names)} are named"
            )
        self.names = tuple(str(name) for name in names or labels)
        if nms is not None and not (isinstance(nms, int | float) and 0 < nms <= 1):
            raise InputError(f"detector.nms must be above 0 and at most 1, or null, not {nms}")
        if isinstance(tile, str):
            if tile != "auto":
                raise InputError(f"detector.tile is a number of pixels, auto or null, not {tile}")
            tile = None  # a network that resizes its input sees the whole image
        if not 0 <= threshold <= 1:
            raise InputError(f"detector.threshold must be from 0 to 1, not {threshold}")
        if limit < 1:
            raise InputError(f"detector.limit must be at least 1, not {limit}")
        if tile is not None and not (np.min(tile) >= SMALLEST_TILE and 0 < overlap <= np.min(tile) / 2):
            raise InputError(
                f"detector.tile={tile} with overlap={overlap}: a tile needs {SMALLEST_TILE} px or more, "
                "and an overlap of up to half of that tile"
            )
        wanted = [str(name) for name in np.atleast_1d(self.names if classes is None else classes)]
        if unknown := [name for name in wanted if name not in self.names]:
            raise InputError(f"the detector has no class {unknown[0]!r}; choose from {', '.join(self.names)}")
        self._wanted = [index for index, name in enumerate(self.names) if name in wanted]
        self.threshold, self.tile, self.overlap, self.limit = threshold, tile, overlap, limit
        self.nms = nms

    @abstractmethod
    def find(self, image: Image) -> Detections:
        """The objects in `image`, in its pixels and in any order."""

    def __call__(self, image: Image) -> Detections:
        """The objects in `image`, the surest first."""
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"an image is uint8 (height, width, 3), not {image.dtype} {image.shape}")
        if self.tile is None or np.less_equal(image.shape[1::-1], self.tile).all():
            return self._look(image)
        return detect_tiled(self._look, image, self.tile, self.overlap)[: self.limit]

    def detect_crop(self, image: Image) -> Detections:
        """As a call, for a small crop that is already at the scale wanted: if it can, it enlarges nothing."""
        return self(image)

    def _look(self, image: Image) -> Detections:
        return self._kept(self.find(image), image)

    def _suppressed(self, found: Detections) -> Detections:
        return found if self.nms is None else suppress(found.ranked(), self.nms, self.limit)

    def _kept(self, found: Detections, image: Image) -> Detections:
        found = self._suppressed(found[found.scores >= self.threshold])
        boxes = clip(found.boxes, (0, 0, image.shape[1], image.shape[0]))
        kept = has_area(boxes) & np.isin(found.classes, self._wanted)
        return Detections(boxes, found.scores, found.classes)[kept].ranked()[: self.limit]
