"""CSR-DCF's spatial reliability: which cells of the box show the subject, judged by colour."""

import cv2
import numpy as np

from zoo.structures.boxes import Array, Image

LEVELS = 16
SURROUND = 2.0
"""The background's colours come from this many times the box."""
MIN_FRACTION = 0.3


class Segmentation:
    """Histograms of the subject's and the background's colours, mixed with new ones at `rate`."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self._histograms: np.ndarray | None = None

    def mask(self, window: Image, fraction: Array, cells: int) -> np.ndarray:
        """`(cells, cells)` of 0 and 1, for a box centred in `window` with that `fraction` of its sides."""
        side = 2 * cells
        levels = cv2.resize(window, (side, side), interpolation=cv2.INTER_AREA).astype(np.intp) * LEVELS >> 8
        colour = (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2]
        x, y = np.abs(np.arange(side) + 0.5 - side / 2) / np.maximum(fraction[:, None] * side / 2, 2)
        reach, epanechnikov = np.maximum(x, y[:, None]), 1 - (x**2 + y[:, None] ** 2) / 2
        weights = (reach < 1) * epanechnikov, (reach >= 1) & (reach < SURROUND)
        seen = np.stack(
            [np.bincount(colour.ravel(), w.ravel(), LEVELS**3) / max(w.sum(), 1) for w in weights]
        )
        if self._histograms is None:
            self._histograms = seen
        self._histograms += self.rate * (seen - self._histograms)
        subject, background = self._histograms[:, colour] + 1e-6
        prior = np.clip(epanechnikov, 0.5, 0.9)
        probability = prior * subject / (prior * subject + (1 - prior) * background)
        # Smoothing stands in for the paper's Markov random field.
        probability = cv2.resize(
            cv2.GaussianBlur(probability, (5, 5), 1.5), (cells, cells), interpolation=cv2.INTER_AREA
        )
        box = reach.reshape(cells, 2, cells, 2).min(axis=(1, 3)) < 1
        mask = box & (probability > 0.5)
        if mask.sum() < MIN_FRACTION * box.sum():  # colour does not separate subject and background
            mask = box
        return np.asarray(
            cv2.dilate(mask.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        )
