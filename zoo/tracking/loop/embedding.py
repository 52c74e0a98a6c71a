"""Appearance embeddings of boxes, as vectors of unit length. An `embedder=` node is one of these."""

from pathlib import Path
from typing import Any, Protocol

import cv2
import numba
import numpy as np

from zoo.ops.crops import as_batch, crop
from zoo.runtime import load_network
from zoo.runtime.pretrained import load_embedder
from zoo.structures.boxes import Array, Image, centres
from zoo.validation import check_integer


class Embed(Protocol):
    """From `(n, 4)` boxes, with n at least 1, to `(n, width)` vectors of unit length."""

    def __call__(self, image: Image, boxes: Array) -> np.ndarray: ...


class NetworkEmbedder:
    """timm's pretrained `name` on boxes stretched to `size` pixels, or the `weights` of a `task=reid`."""

    def __init__(
        self,
        name: str = "mobilenetv3_small_100.lamb_in1k",
        size: int = 64,
        weights: str | Path | None = None,
        device: str = "auto",
    ) -> None:
        size = check_integer("embedder.size", size, 1)
        self.network = (
            load_embedder(name, size, device) if weights is None else load_network(weights, "reid", device)
        )

    def __call__(self, image: Image, boxes: Array) -> np.ndarray:
        crops = [crop(image, centres(box), box[2:], self.network.settings["size"]) for box in boxes]
        return self.network.run("model", as_batch(*crops))[0]


DISTANCE_FLOOR = 0.01
"""Added to a cosine distance before its logarithm: differences below it are noise."""
INITIAL_DISTANCE = -2.5
"""A typical log distance between two views of one object, from which running means start."""


def log_distance(a: np.ndarray, b: np.ndarray) -> Array:
    """`(n, m)`: the log cosine distances between `(n, width)` and `(m, width)` vectors of unit length."""
    return np.log(np.maximum(1 - a @ b.T, 0).astype(float) + DISTANCE_FLOOR)


SIDE, MARGIN, BANDS = 24, 6, 4
_CHROMA = 128 + np.array([-22, -7, 0, 7, 22])
_KNOTS = (np.array([10, 30, 55, 85, 125, 175, 235]), _CHROMA, _CHROMA)
_BINS = np.array([np.interp(np.arange(256), knots, np.arange(len(knots)) * (1 - 1e-9)) for knots in _KNOTS])
"""For each Lab channel and value, its fractional bin."""
_ALONG = np.linspace(-1, 1, SIDE)
_WEIGHTS = np.exp(-np.square(_ALONG / 0.6) - np.square(_ALONG[:, None] / 1.3))
BACKGROUND_STD = 50.0


@numba.njit(cache=True, fastmath=True)
def _histograms(lab: Any, bins: Any, weights: Any, out: Any) -> None:
    """Add `(n, rows, columns, 3)` crops with their margins to `(n, bands, light, a, b)`, trilinearly."""
    for n in range(len(lab)):
        for y in range(SIDE):
            row, band, sides = lab[n, MARGIN + y], out[n, y * BANDS // SIDE], np.zeros((2, 3))
            for x in range(MARGIN - 2):
                for c in range(3):
                    sides[0, c] += row[x, c] / (MARGIN - 2)
                    sides[1, c] += row[-1 - x, c] / (MARGIN - 2)
            for x in range(SIDE):
                pixel, left, right = row[MARGIN + x], 0.0, 0.0
                for c in range(3):
                    left += (4 if c else 1) * (pixel[c] - sides[0, c]) ** 2
                    right += (4 if c else 1) * (pixel[c] - sides[1, c]) ** 2
                weight = weights[y, x] * (1.05 - np.exp(-min(left, right) / BACKGROUND_STD**2))
                light, a, b = bins[0, pixel[0]], bins[1, pixel[1]], bins[2, pixel[2]]
                for i in range(int(light), int(light) + 2):
                    for j in range(int(a), int(a) + 2):
                        for k in range(int(b), int(b) + 2):
                            band[i, j, k] += (
                                weight * (1 - abs(light - i)) * (1 - abs(a - j)) * (1 - abs(b - k))
                            )


class ColourEmbedder:
    """Soft Lab histograms of four bands, top to bottom. A cosine is then Bhattacharyya's coefficient.

    A pixel counts for less near the box's edge, and if it has the colour of the background beside the box.
    """

    def __call__(self, image: Image, boxes: Array) -> np.ndarray:
        side = SIDE + 2 * MARGIN
        crops = np.concatenate([crop(image, centres(box), box[2:] * side / SIDE, side) for box in boxes])
        lab = cv2.cvtColor(crops, cv2.COLOR_RGB2Lab).reshape(len(boxes), side, side, 3)
        counts = np.zeros((len(boxes), BANDS, *map(len, _KNOTS)), np.float32)
        _histograms(lab, _BINS, _WEIGHTS, counts)
        bands = counts.reshape(len(boxes), BANDS, -1)
        return np.sqrt(bands / (BANDS * bands.sum(axis=2, keepdims=True))).reshape(len(boxes), -1)
