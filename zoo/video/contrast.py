"""Automatic gain control: thermal counts, temperatures and other high-bit-depth samples as 8 bits."""

import cv2
import numpy as np

from zoo.structures.boxes import Image

Window = tuple[float, float]
"""The values that become black and white."""

MAX_EXTENT, MAX_NOISE_EXTENT = 8.0, 100.0
"""How far a window may extend beyond the 10th and 90th percentiles, in multiples of their range or of the
noise level, whichever is more. A fire or the sun then saturates, and the rest keeps its contrast."""
DISPLAY_READY = 1 / 3
"""Samples that span this fraction of their format's range are an ordinary image, and are not stretched."""
TOLERANCE, RATE = 0.1, 0.01
"""The dead band around the target window and the slew rate per frame, as fractions of its width."""
NO_DATA = -9999
"""Rasters mark missing pixels with this value or a lower one."""
_SAMPLES, _MAX_VALUE, _MIN_WIDTH = 2**14, 1e30, 1e-30


class AutoContrast:
    """Linear contrast stretch for one sequence. It tracks a global offset at once, other changes slowly."""

    def __init__(self) -> None:
        self._window: np.ndarray | None = None
        self._previous = np.zeros(0, np.float32)

    def __call__(self, values: np.ndarray, nominal: Window | None = None) -> Image:
        """`(height, width)` or `(height, width, 3)` samples as RGB. `nominal` is their format's range."""
        with np.errstate(over="ignore"):
            values = values.astype(np.float32)
        values[~(np.abs(values) < _MAX_VALUE)] = np.nan
        masked = _mask_no_data(values)
        step = max(1, round((values.size / _SAMPLES) ** 0.5)) | 1  # odd, to see both fields and all columns
        sample = masked[::step, ::step].ravel()
        if (target := _target_window(masked, sample, nominal)) is not None:
            self._window, self._previous = (
                self._updated_window(np.array(target), sample, target == nominal),
                sample,
            )
        low, high = (nominal or (0, 255)) if self._window is None else self._window.tolist()
        with np.errstate(over="ignore"):
            scaled = (values - low) * (255 / max(high - low, _MIN_WIDTH))
        image = np.rint(np.fmin(np.fmax(scaled, 0), 255)).astype(np.uint8)  # fmax makes NaN black
        return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), np.uint8)

    def _updated_window(self, target: np.ndarray, sample: np.ndarray, is_nominal: bool) -> np.ndarray:
        if self._window is None or sample.shape != self._previous.shape:
            return target
        if is_nominal and (target == self._window).all():
            return target
        spreads = _iqr(self._previous), _iqr(sample)
        step, scatter = _global_offset(sample - self._previous)
        is_still = scatter < max(spreads) / 4
        window = self._window + (step if is_still or abs(step) > scatter else 0)
        width, valid = window[1] - window[0], sample[~np.isnan(sample)]
        clipped = np.mean((valid < window[0]) | (valid > window[1]))
        if clipped > 1 / 3 or (not is_still and max(spreads) > 2 * min(spreads)):  # another scene
            return target
        error = target - window
        excess = np.sign(error) * np.maximum(np.abs(error) - TOLERANCE * width, 0)
        return window + RATE * np.clip(excess, -width, width)


def _mask_no_data(values: np.ndarray) -> np.ndarray:
    """With NaN for borders and masks, which hold 0 or `NO_DATA`. Zeros over half an image are data."""
    zeros = values == 0
    missing = values <= NO_DATA
    missing = (missing & (missing.mean() < 0.99)) | (zeros & (zeros.mean() < 0.5))
    return np.where(missing, np.float32(np.nan), values)


def _iqr(values: np.ndarray) -> float:
    """The interquartile range."""
    return float(np.ptp(np.nanpercentile(values, (25, 75))))


def _target_window(values: np.ndarray, sample: np.ndarray, nominal: Window | None) -> Window | None:
    """The window for this image alone; None if it is blank."""
    valid = sample[~np.isnan(sample)]
    if not valid.size:
        return None
    low, middle, high = np.percentile(valid, (10, 50, 90)).tolist()
    # The median removes hot and dead pixels, and keeps subjects from 3 pixels across.
    smooth = cv2.medianBlur(np.where(np.isnan(values), np.float32(middle), values), 3)
    darkest, brightest = min(float(smooth.min()), low), max(float(smooth.max()), high)
    if darkest == brightest:
        darkest, brightest = float(np.nanmin(values)), float(np.nanmax(values))
    if low < high:
        noise = float(np.median(np.abs(np.diff(valid))))
        extent = max(MAX_EXTENT * (high - low), MAX_NOISE_EXTENT * noise)
        darkest, brightest = max(darkest, low - extent), min(brightest, high + extent)
    if darkest == brightest:
        return None
    inside = nominal is not None and nominal[0] <= low and high <= nominal[1]
    if nominal and inside and brightest - darkest > DISPLAY_READY * (nominal[1] - nominal[0]):
        return nominal
    return darkest, brightest


def _global_offset(change: np.ndarray) -> tuple[float, float]:
    """The offset that most pixels have gained since the last frame, and the interquartile range about it."""
    change = np.sort(change[~np.isnan(change)])
    if not change.size:
        return 0.0, 0.0
    middle = change[len(change) // 4 : len(change) - len(change) // 4]
    return float(middle.mean()), float(middle[-1] - middle[0])
