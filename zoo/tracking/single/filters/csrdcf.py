"""The correlation filter with channel and spatial reliability (Lukežič, Vojíř, Čehovin Zajc et al., 2017)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import fft

from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres, from_centres, mean_sides
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.filters.correlation import ideal_response, peak, taper
from zoo.tracking.single.filters.features import CELL, features, kernel
from zoo.tracking.single.filters.reliability import Segmentation
from zoo.tracking.single.filters.scale import ScaleFilter
from zoo.tracking.single.steering import Steerable, inside
from zoo.validation import check_integer, check_number

CELLS, LABEL_SPREAD = 48, 1.0
RIDGE, PENALTY, PENALTY_GROWTH, MAX_PENALTY = 0.01, 5.0, 3.0, 20.0


def _masking(mask: np.ndarray, dtype: np.dtype) -> Callable[[np.ndarray], np.ndarray]:
    """`rfft2(mask · irfft2(·))` on flattened `(rows, channels, columns)`.

    The mask covers little of the window, so dense transforms of only its rows and columns beat the FFTs.
    """
    side, half = len(mask), len(mask) // 2 + 1
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    down = np.exp(-2j * np.pi / side * np.outer(np.arange(side), rows)).astype(dtype)
    # Real and imaginary parts lie side by side, so that real products serve along the columns.
    across = (
        np.exp(-2j * np.pi / side * np.outer(columns, np.arange(half))).astype(dtype).view(down.real.dtype)
    )
    multiplicity = np.repeat(
        np.where(2 * np.arange(half) % side, 2, 1), 2
    )  # a real FFT leaves out mirrored terms
    up, back = down.conj().T.copy(), (across * multiplicity / side**2).T.astype(across.dtype)
    kept = mask[np.ix_(rows, columns)][:, None].astype(across.dtype)

    def masked(spectra: np.ndarray) -> np.ndarray:
        maps = (up @ spectra.reshape(side, -1)).view(across.dtype).reshape(-1, 2 * half) @ back
        maps = (maps.reshape(len(rows), -1, len(columns)) * kept).reshape(-1, len(columns))
        return np.asarray(down @ (maps @ across).view(dtype).reshape(len(rows), -1)).reshape(spectra.shape)

    return masked


@kernel
def _admm_round(
    numerator: Any, power: Any, constrained: Any, unconstrained: Any, multiplier: Any, last: Any, penalty: Any
) -> Any:
    """Update the multiplier by the `last` penalty, then `unconstrained`. The filter is the masked result."""
    out = np.empty_like(numerator)
    for i in range(len(numerator)):
        multiplier[i] += last * (unconstrained[i] - constrained[i])
        unconstrained[i] = (numerator[i] + penalty * constrained[i] - multiplier[i]) * np.reciprocal(
            power[i] + penalty
        )
        out[i] = (multiplier[i] + penalty * unconstrained[i]) * np.reciprocal(np.float32(RIDGE) + penalty)
    return out


def masked_filter(spectrum: np.ndarray, ideal: np.ndarray, mask: np.ndarray, rounds: int) -> np.ndarray:
    """For each channel, the ridge filter that is zero outside `mask`, by ADMM. Maps are real FFTs."""
    masked, spectrum = _masking(mask, spectrum.dtype), np.ascontiguousarray(spectrum.swapaxes(0, 1))
    numerator, power = (
        (spectrum * ideal.conj()[:, None]).ravel(),
        (spectrum.real**2 + spectrum.imag**2).ravel(),
    )
    constrained = masked(numerator * (1 / (power + RIDGE)))
    unconstrained, multiplier, last, penalty = (
        np.zeros_like(constrained),
        np.zeros_like(constrained),
        0.0,
        PENALTY,
    )
    for _ in range(rounds):
        constrained = masked(
            _admm_round(
                numerator,
                power,
                constrained,
                unconstrained,
                multiplier,
                np.float32(last),
                np.float32(penalty),
            )
        )
        last, penalty = penalty, min(MAX_PENALTY, PENALTY_GROWTH * penalty)
    return np.ascontiguousarray(constrained.reshape(spectrum.shape).swapaxes(0, 1))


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
    """Searches the box plus `padding` times its `√(w·h)`, with learning `rate` and `rounds` ADMM iterations.

    The confidence is the response's peak, as a fraction of the peak on the images that it learned from.
    """

    def __init__(self, padding: float = 3.5, rate: float = 0.03, rounds: int = 4) -> None:
        check_number("tracker.padding", padding, 1, 6)
        check_number("tracker.rate", rate, 0, 0.5)
        self.padding, self.rate, self.rounds = padding, rate, check_integer("tracker.rounds", rounds, 0, 100)
        self._taper, self._ideal = taper(CELLS), ideal_response(CELLS, LABEL_SPREAD)

    def begin(self, image: Image, box: Array) -> None:
        self._segmentation, self._scale = Segmentation(2 * self.rate), ScaleFilter(image, box)
        self._filter, self._peaks = self._train(image, box)

    def look(self, image: Image, expected: Array) -> Estimate:
        window, span = self._window(image, expected)
        responses = fft.irfft2(self._spectrum(window) * self._filter.conj(), (CELLS, CELLS))
        weights = self._peaks * distinctness(responses)
        response = np.tensordot(weights, responses, 1)
        shift, height = peak(response)
        box = from_centres(centres(expected) + shift[::-1] * span / CELLS, expected[2:])
        box = from_centres(centres(box), box[2:] * self._scale.growth(image, box))
        confidence = (height - response.mean()) / (weights @ self._peaks + 1e-9)
        return Estimate(inside(box, image), float(np.clip(confidence, 0, 1)))

    def learn(self, image: Image, box: Array) -> None:
        learned, peaks = self._train(image, box)
        self._filter += self.rate * (learned - self._filter)
        self._peaks += self.rate * (peaks - self._peaks)
        self._scale.learn(image, box, self.rate)

    def _window(self, image: Image, box: Array) -> tuple[Image, Array]:
        span = box[2:] + self.padding * mean_sides(box)
        return crop(image, centres(box), span, CELLS * CELL), span

    def _spectrum(self, window: Image) -> np.ndarray:
        return np.asarray(fft.rfft2(features(window) * self._taper))

    def _train(self, image: Image, box: Array) -> tuple[np.ndarray, np.ndarray]:
        """The filter, and each channel's reliability: the peak of its response to this very window."""
        window, span = self._window(image, box)
        spectrum, mask = self._spectrum(window), self._segmentation.mask(window, box[2:] / span, CELLS)
        learned = masked_filter(spectrum, self._ideal, mask, self.rounds)
        return learned, np.maximum(fft.irfft2(spectrum * learned.conj(), mask.shape).max(axis=(1, 2)), 0)
