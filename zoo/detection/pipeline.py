"""What the zoo's detectors share: tiles, the score threshold and the choice of classes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from zoo.boxes import Image, clip, has_area
from zoo.detection.base import Detections
from zoo.detection.tiles import Tile, detect_tiled
from zoo.errors import InputError

SMALLEST_TILE, OVERLAP = 64, 128


class Pipeline(ABC):
    """A `Detector` around `find`, which looks at one picture once.

    It reports up to `limit` boxes that score `threshold` or more, of the named `classes` or of all.
    A picture larger than `tile`, a side or a width and height, is searched in tiles that share `overlap`.
    """

    def __init__(
        self,
        names: Sequence[str],
        threshold: float,
        classes: Sequence[str] | str | None = None,
        tile: Tile | None = None,
        overlap: int = OVERLAP,
        limit: int = 1000,
    ) -> None:
        self.names = tuple(str(name) for name in names)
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

    @abstractmethod
    def find(self, image: Image) -> Detections:
        """The objects in `image`, in its pixels and in any order."""

    def __call__(self, image: Image) -> Detections:
        """The objects in `image`, the surest first."""
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise InputError(f"a picture is uint8 (height, width, 3), not {image.dtype} {image.shape}")
        if self.tile is None or np.less_equal(image.shape[1::-1], self.tile).all():
            return self._look(image)
        return detect_tiled(self._look, image, self.tile, self.overlap)[: self.limit]

    def glance(self, image: Image) -> Detections:
        """As a call, for a small crop that is already at the scale wanted: if it can, it enlarges nothing."""
        return self(image)

    def _look(self, image: Image) -> Detections:
        return self._kept(self.find(image), image)

    def _kept(self, found: Detections, image: Image) -> Detections:
        boxes = clip(found.boxes, (0, 0, image.shape[1], image.shape[0]))
        kept = has_area(boxes) & (found.scores >= self.threshold) & np.isin(found.classes, self._wanted)
        return Detections(boxes, found.scores, found.classes)[kept].ranked()[: self.limit]
