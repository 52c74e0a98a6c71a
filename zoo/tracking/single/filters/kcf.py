"""The kernelised correlation filter (Henriques, Caseiro, Martins and Batista, 2015)."""

import numpy as np
from scipy import fft

from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.filters.correlation import ideal_response, peak, taper
from zoo.tracking.single.filters.features import CELL, features
from zoo.tracking.single.steering import Steerable, inside
from zoo.validation import check_number

CELLS = 32
BANDWIDTH, RIDGE, LABEL_SPREAD = 0.5, 1e-4, 0.1


def gaussian_correlation(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Equation 31: the kernel between `x` and every shift of `z`. All are real FFTs of square maps."""
    side = x.shape[1]
    products = np.stack([(a.conj() * b).sum(axis=0) for a, b in ((x, x), (z, z), (x, z))])
    xx, zz, xz = fft.irfft2(products, (side, side))
    distances = np.maximum(xx[0, 0] + zz[0, 0] - 2 * xz, 0) / (len(x) * side * side)
    return np.asarray(fft.rfft2(np.exp(-distances / BANDWIDTH**2)))


class Kcf(Steerable):
    """Searches `window` times the box's sides, and learns at `rate`. The box keeps its size."""

    def __init__(self, window: float = 2.5, rate: float = 0.02) -> None:
        check_number("tracker.window", window, 1.5, 6)
        check_number("tracker.rate", rate, 0, 1)
        self.window, self.rate = window, rate
        self._taper, self._ideal = taper(CELLS), ideal_response(CELLS, LABEL_SPREAD * CELLS / window)

    def begin(self, image: Image, box: Array) -> None:
        self._template, self._dual = self._train(image, box)

    def look(self, image: Image, expected: Array) -> Estimate:
        kernel = gaussian_correlation(self._template, self._spectrum(image, expected))
        response = fft.irfft2(self._dual * kernel, (CELLS, CELLS))
        shift, height = peak(response)
        centre = centres(expected) + shift[::-1] * self.window * expected[2:] / CELLS
        confidence = float(np.clip(height - response.mean(), 0, 1))
        return Estimate(inside(from_centres(centre, expected[2:]), image), confidence)

    def learn(self, image: Image, box: Array) -> None:
        template, dual = self._train(image, box)
        self._template += self.rate * (template - self._template)
        self._dual += self.rate * (dual - self._dual)

    def _spectrum(self, image: Image, box: Array) -> np.ndarray:
        window = crop(image, centres(box), self.window * box[2:], CELLS * CELL)
        return np.asarray(fft.rfft2(features(window) * self._taper))

    def _train(self, image: Image, box: Array) -> tuple[np.ndarray, np.ndarray]:
        """Equation 17."""
        template = self._spectrum(image, box)
        return template, self._ideal / (gaussian_correlation(template, template).real + RIDGE)
