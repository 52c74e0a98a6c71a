"""A correlation filter along the axis of scale (Danelljan, Häger, Khan and Felsberg, 2014)."""

import cv2
import numpy as np
from scipy import fft

from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres
from zoo.tracking.single.filters.correlation import peak
from zoo.tracking.single.filters.features import CELL, gradients

SCALES, STEP, SPREAD = 17, 1.035, 0.9
PATCH, SOURCE = 7 * CELL, 56
RIDGE = 1e-2


class ScaleFilter:
    """Learns the subject at `box`, at `SCALES` sizes."""

    def __init__(self, image: Image, box: Array) -> None:
        levels = np.arange(SCALES) - SCALES // 2
        # Where each patch's pixels lie in one crop at the largest scale. The patches are stacked.
        line = (np.arange(PATCH) + 0.5 - PATCH / 2) * SOURCE / PATCH * STEP ** (levels[:, None] - levels[-1])
        line = (line + SOURCE / 2 - 0.5).astype(np.float32)
        self._maps = np.repeat(line, PATCH, axis=0), np.repeat(line.reshape(-1, 1), PATCH, axis=1)
        self._taper = np.hanning(SCALES + 2)[1:-1, None].astype(np.float32)
        self._ideal = fft.rfft(np.exp(-0.5 * (fft.ifftshift(levels) / SPREAD) ** 2).astype(np.float32))
        self._numerator, self._denominator = self._train(image, box)

    def growth(self, image: Image, box: Array) -> float:
        """How many times larger than `box` the subject there is."""
        spectrum = (self._numerator * self._spectrum(image, box)).sum(axis=1) / (self._denominator + RIDGE)
        return float(STEP ** peak(fft.irfft(spectrum, SCALES))[0][0])

    def learn(self, image: Image, box: Array, rate: float) -> None:
        """Update the filter with the subject's appearance at `box`."""
        numerator, denominator = self._train(image, box)
        self._numerator += rate * (numerator - self._numerator)
        self._denominator += rate * (denominator - self._denominator)

    def _spectrum(self, image: Image, box: Array) -> np.ndarray:
        source = crop(image, centres(box), box[2:] * STEP ** (SCALES // 2), SOURCE)
        patches = np.asarray(cv2.remap(source, *self._maps, cv2.INTER_LINEAR), np.uint8)
        cells = gradients(patches).reshape(-1, SCALES, (PATCH // CELL) ** 2)
        return np.asarray(fft.rfft(cells.transpose(1, 0, 2).reshape(SCALES, -1) * self._taper, axis=0))

    def _train(self, image: Image, box: Array) -> tuple[np.ndarray, np.ndarray]:
        spectrum = self._spectrum(image, box)
        return self._ideal[:, None] * spectrum.conj(), np.square(np.abs(spectrum)).sum(axis=1)
