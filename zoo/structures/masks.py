"""A segmentation mask, held at the resolution at which it was predicted."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array


@dataclass(frozen=True)
class Mask:
    """A `(rows, columns)` `bitmap` that covers `window`, which is `x, y, w, h` in the image's pixels."""

    bitmap: NDArray[np.bool_]
    window: Array

    def full(self, width: int, height: int) -> NDArray[np.bool_]:
        """The `(height, width)` mask of the whole image."""
        step = self.window[2:] / self.bitmap.shape[::-1]
        # OpenCV puts a pixel's centre, not its corner, at whole coordinates.
        to_image = np.column_stack([np.diag(step), self.window[:2] + (step - 1) / 2])
        return np.asarray(cv2.warpAffine(self.bitmap.astype(np.uint8) * 255, to_image, (width, height))) > 127

    def run_lengths(self, width: int, height: int) -> dict[str, list[int]]:
        """COCO's uncompressed run-length encoding of `full`: by columns, and background first."""
        pixels = self.full(width, height).ravel("F")
        changes = np.flatnonzero(np.diff(pixels, prepend=False))
        return {"size": [height, width], "counts": np.diff([0, *changes, pixels.size]).tolist()}
