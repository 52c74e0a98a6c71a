"""Automatic gain control: thermal counts, temperatures and other deep samples as 8 bits."""

import cv2
import numpy as np

from zoo.structures.boxes import Image

Window = tuple[float, float]
"""The values that become black and white."""

REACH, NOISE_REACH = 8.0, 100.0
"""How far a window may extend beyond the middle 80% of the pixels, in spreads of those or in the noise's
standard deviations, whichever is more. A fire or the sun saturates, and leaves the rest its contrast."""
DISPLAY_READY = 1 / 3
"""Samples that span this share of their format's range are an ordinary image, and are not stretched."""
TOLERANCE, RATE = 0.1, 0.01
"""A window holds while its ends are within this share of the ideal; beyond, it moves this share a frame."""
NO_DATA = -9999
"""Rasters mark missing pixels with this value or a lower one."""
_SAMPLES, _LARGEST, _NARROWEST = 2**14, 1e30, 1e-30


class Contrast:
    """A linear window over one sequence's frames. It follows a common offset at once, and all else slowly."""

    def __init__(self) -> None:
        self._window: np.ndarray | None = None
        self._previous = np.zeros(0, np.float32)

    def __call__(self, values: np.ndarray, nominal: Window | None = None) -> Image:
        """`(height, width)` or `(height, width, 3)` samples as RGB. `nominal` is their format's range."""
        with np.errstate(over="ignore"):
            values = values.astype(np.float32)
        values[~(np.abs(values) < _LARGEST)] = np.nan
        measured = _measured(values)
        step = max(1, round((values.size / _SAMPLES) ** 0.5)) | 1  # odd, to see both fields and all columns
        sample = measured[::step, ::step].ravel()
        if (ideal := _ideal(measured, sample, nominal)) is not None:
            self._window, self._previous = self._moved(np.array(ideal), sample, ideal == nominal), sample
        low, high = (nominal or (0, 255)) if self._window is None else self._window.tolist()
        with np.errstate(over="ignore"):
            scaled = (values - low) * (255 / max(high - low, _NARROWEST))
        image = np.rint(np.fmin(np.fmax(scaled, 0), 255)).astype(np.uint8)  # fmax makes NaN black
        return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)

    def _moved(self, ideal: np.ndarray, sample: np.ndarray, is_nominal: bool) -> np.ndarray:
        if self._window is None or sample.shape != self._previous.shape:
            return ideal
        if is_nominal and (ideal == self._window).all():
            return ideal
        spreads = _spread(self._previous), _spread(sample)
        step, scatter = _common_step(sample - self._previous)
        is_still = scatter < max(spreads) / 4
        window = self._window + (step if is_still or abs(step) > scatter else 0)
        width, known = window[1] - window[0], sample[~np.isnan(sample)]
        clipped = np.mean((known < window[0]) | (known > window[1]))
        if clipped > 1 / 3 or (not is_still and max(spreads) > 2 * min(spreads)):  # another scene
            return ideal
        error = ideal - window
        excess = np.sign(error) * np.maximum(np.abs(error) - TOLERANCE * width, 0)
        return window + RATE * np.clip(excess, -width, width)


def _measured(values: np.ndarray) -> np.ndarray:
    """With NaN for borders and masks, which hold 0 or `NO_DATA`. Zeros over half an image are its ground."""
    zeros = values == 0
    missing = values <= NO_DATA
    missing = (missing & (missing.mean() < 0.99)) | (zeros & (zeros.mean() < 0.5))
    return np.where(missing, np.float32(np.nan), values)


def _spread(values: np.ndarray) -> float:
    """The interquartile range."""
    return float(np.ptp(np.nanpercentile(values, (25, 75))))


def _ideal(values: np.ndarray, sample: np.ndarray, nominal: Window | None) -> Window | None:
    """The window for this image alone; None if it is blank."""
    known = sample[~np.isnan(sample)]
    if not known.size:
        return None
    low, middle, high = np.percentile(known, (10, 50, 90)).tolist()
    # The median removes hot and dead pixels, and keeps subjects from 3 pixels across.
    smooth = cv2.medianBlur(np.where(np.isnan(values), np.float32(middle), values), 3)
    darkest, brightest = min(float(smooth.min()), low), max(float(smooth.max()), high)
    if darkest == brightest:
        darkest, brightest = float(np.nanmin(values)), float(np.nanmax(values))
    if low < high:
        noise = float(np.median(np.abs(np.diff(known))))
        reach = max(REACH * (high - low), NOISE_REACH * noise)
        darkest, brightest = max(darkest, low - reach), min(brightest, high + reach)
    if darkest == brightest:
        return None
    inside = nominal is not None and nominal[0] <= low and high <= nominal[1]
    if nominal and inside and brightest - darkest > DISPLAY_READY * (nominal[1] - nominal[0]):
        return nominal
    return darkest, brightest


def _common_step(change: np.ndarray) -> tuple[float, float]:
    """The offset that most pixels have gained since the last frame, and the interquartile range about it."""
    change = np.sort(change[~np.isnan(change)])
    if not change.size:
        return 0.0, 0.0
    middle = change[len(change) // 4 : len(change) - len(change) // 4]
    return float(middle.mean()), float(middle[-1] - middle[0])
