"""The correlation filter with channel and spatial reliability (Lukežič, Vojíř, Čehovin Zajc et al., 2017)."""

from typing import Any

import numpy as np
from scipy import fft

from zoo.boxes import Array, Image, centres, from_centres, units
from zoo.crops import crop
from zoo.errors import require_within
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.filters.correlation import ideal_response, peak, taper
from zoo.tracking.single.filters.features import CELL, features, kernel
from zoo.tracking.single.filters.reliability import Segmentation
from zoo.tracking.single.filters.scale import ScaleFilter
from zoo.tracking.single.steering import Steerable, inside

CELLS, LABEL_SPREAD = 48, 1.0
RIDGE, PENALTY, PENALTY_GROWTH, MAX_PENALTY = 0.01, 5.0, 3.0, 20.0


def masked_filter(spectrum: np.ndarray, ideal: np.ndarray, mask: np.ndarray, rounds: int) -> np.ndarray:
    """For each channel, the ridge filter that is zero outside `mask`, by ADMM. Maps are real FFTs."""

    def masked(values: np.ndarray, gain: float) -> np.ndarray:
        return np.asarray(fft.rfft2(fft.irfft2(values, mask.shape) * (mask * np.float32(gain))))

    wanted, power = spectrum * ideal.conj(), spectrum.real**2 + spectrum.imag**2
    held, multiplier, penalty = masked(wanted * (1 / (power + RIDGE)), 1), np.zeros_like(spectrum), PENALTY
    for _ in range(rounds):
        free = (wanted + penalty * held - multiplier) * (1 / (power + penalty))
        held = masked(multiplier + penalty * free, 1 / (RIDGE + penalty))
        multiplier += penalty * (free - held)
        penalty = min(MAX_PENALTY, PENALTY_GROWTH * penalty)
    return held


@kernel
def distinctness(responses: Any) -> Any:
    """For each channel, 1 less the ratio of its second peak to its first, and at least a half."""
    channels, rows, columns = responses.shape
    out = np.full(channels, 0.5, np.float32)
    for c in range(channels):
        r, first, second = responses[c], 0.0, 0.0
        for y in range(rows):
            for x in range(columns):
                v = r[y, x]
                if v > second and v >= max(
                    r[y - 1, x], r[y, x - 1], r[y + 1 - rows, x], r[y, x + 1 - columns]
                ):
                    first, second = max(first, v), min(first, v)
        if first > 0:
            out[c] = 1 - min(second / first, 0.5)
    return out


class CsrDcf(Steerable):
    """Searches the box plus `padding` times its `√(w·h)`, and learns at `rate`, in `rounds` of ADMM.

    The confidence is the response's peak, as a share of the peak on the pictures that it learned from.
    """

    def __init__(self, padding: float, rate: float, rounds: int) -> None:
        require_within("tracker.padding", padding, 1, 6)
        require_within("tracker.rate", rate, 0, 0.5)
        require_within("tracker.rounds", rounds, 0, 100)
        self.padding, self.rate, self.rounds = padding, rate, int(rounds)
        self._taper, self._ideal = taper(CELLS), ideal_response(CELLS, LABEL_SPREAD)

    def begin(self, image: Image, box: Array) -> None:
        self._segmentation, self._scale = Segmentation(2 * self.rate), ScaleFilter(image, box)
        self._filter, self._heights = self._train(image, box)

    def look(self, image: Image, expected: Array) -> Estimate:
        window, span = self._window(image, expected)
        responses = fft.irfft2(self._spectrum(window) * self._filter.conj(), (CELLS, CELLS))
        weights = self._heights * distinctness(responses)
        response = np.tensordot(weights, responses, 1)
        shift, height = peak(response)
        box = from_centres(centres(expected) + shift[::-1] * span / CELLS, expected[2:])
        box = from_centres(centres(box), box[2:] * self._scale.growth(image, box))
        confidence = (height - response.mean()) / (weights @ self._heights + 1e-9)
        return Estimate(inside(box, image), float(np.clip(confidence, 0, 1)))

    def learn(self, image: Image, box: Array) -> None:
        learned, heights = self._train(image, box)
        self._filter += self.rate * (learned - self._filter)
        self._heights += self.rate * (heights - self._heights)
        self._scale.learn(image, box, self.rate)

    def _window(self, image: Image, box: Array) -> tuple[Image, Array]:
        span = box[2:] + self.padding * units(box)
        return crop(image, centres(box), span, CELLS * CELL), span

    def _spectrum(self, window: Image) -> np.ndarray:
        return np.asarray(fft.rfft2(features(window) * self._taper))

    def _train(self, image: Image, box: Array) -> tuple[np.ndarray, np.ndarray]:
        """The filter, and each channel's reliability: the peak of its response to this very window."""
        window, span = self._window(image, box)
        spectrum, mask = self._spectrum(window), self._segmentation.mask(window, box[2:] / span, CELLS)
        learned = masked_filter(spectrum, self._ideal, mask, self.rounds)
        return learned, np.maximum(fft.irfft2(spectrum * learned.conj(), mask.shape).max(axis=(1, 2)), 0)
