"""Appearance embeddings of boxes, as vectors of unit length. An `embedder=` node is one of these."""

from pathlib import Path
from typing import Protocol

import cv2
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


SIDE, BANDS = 32, 4
_KNOTS = (
    np.linspace(20, 235, 6),
    128 + np.array([-36, -14, 0, 14, 36]),
    128 + np.array([-36, -14, 0, 14, 36]),
)
_BIN_WEIGHTS = [
    np.stack([np.interp(np.arange(256), k, one) for one in np.eye(len(k))], 1).astype("f") for k in _KNOTS
]
_ALONG = np.linspace(-1, 1, SIDE)
_WEIGHTS = (
    np.exp(-np.square(_ALONG / 0.7) - np.square(_ALONG[:, None] / 1.3)).astype("f").reshape(BANDS, -1, 1)
)


class ColourEmbedder:
    """Soft Lab histograms of four bands, top to bottom. A cosine is then Bhattacharyya's coefficient."""

    def __call__(self, image: Image, boxes: Array) -> np.ndarray:
        crops = np.concatenate([crop(image, centres(box), box[2:], SIDE) for box in boxes])
        lab: np.ndarray = cv2.cvtColor(crops, cv2.COLOR_RGB2Lab).reshape(len(boxes), BANDS, -1, 3)
        light, a, b = (bins[lab[..., channel]] for channel, bins in enumerate(_BIN_WEIGHTS))
        chroma = (a[..., None] * b[..., None, :]).reshape(*a.shape[:3], -1)
        histograms = ((light * _WEIGHTS).swapaxes(2, 3) @ chroma).reshape(len(boxes), -1)
        return np.sqrt(histograms / histograms.sum(axis=1, keepdims=True))
