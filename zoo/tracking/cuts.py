"""Hard cuts between the shots of an edited video, found online."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from zoo.structures.boxes import Image

WIDTH, HEIGHT = 64, 36
"""Of the thumbnails that are compared."""
LEAST_OVERLAP = 0.4
"""The fraction of the view that a pan must keep from one frame to the next."""
HISTORY = 4
"""The frames over which the usual change is taken."""
_BLACK, _WHITE, _LEAST_EXPOSED = 8, 245, 0.1
_PADDED = (2 * HEIGHT, 2 * WIDTH)
_OVERLAP = np.outer(*(1 - 2 * np.abs(np.fft.fftfreq(side)) for side in _PADDED))


class Thumbnail:
    """A frame at a size whose cost does not depend on the frame's."""

    def __init__(self, image: Image) -> None:
        sampled = cv2.resize(image, (4 * WIDTH, 4 * HEIGHT), interpolation=cv2.INTER_LINEAR)
        self.rgb = cv2.resize(sampled, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        self.grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        self.exposed = (self.grey > _BLACK) & (self.grey < _WHITE)
        """False in black bars, and where a flash has saturated the sensor."""

    @property
    def blank(self) -> bool:
        """Whether it shows too little to identify its shot."""
        return bool(self.exposed.mean() < _LEAST_EXPOSED or np.ptp(self.grey) < 3)

    def detail(self, mask: np.ndarray) -> np.ndarray:
        """Local contrast within `mask`, with a norm of 1. A change of exposure leaves it as it is."""
        grey, weight = self.grey.astype(np.float32), mask.astype(np.float32)
        total = _blur(weight) + 1e-6
        detail = (grey - _blur(grey * weight) / total) * weight
        detail /= _blur(np.abs(detail)) / total + 1.5  # the constant keeps noise from counting
        return detail / (np.linalg.norm(detail) + 1e-3)

    @cached_property
    def histogram(self) -> np.ndarray:
        """The fraction of the exposed pixels in each of 8×8×8 colours."""
        counts = cv2.calcHist([self.rgb], [0, 1, 2], self.exposed.astype(np.uint8), [8] * 3, [0, 256] * 3)
        return counts.ravel() / max(counts.sum(), 1)


def _blur(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), 3)


def change(first: Thumbnail, second: Thumbnail) -> float:
    """The median difference between exposed pixels, in grey levels."""
    differences = cv2.absdiff(first.rgb, second.rgb)[first.exposed | second.exposed]
    return float(np.median(differences.sum(axis=1, dtype=np.int32))) / 3 if len(differences) else 0.0


def correlation(first: Thumbnail, second: Thumbnail) -> float:
    """The normalised cross-correlation of their detail, at the shift that suits it best."""
    spectra = [np.fft.rfft2(one.detail(one.exposed), _PADDED) for one in (first, second)]
    allowed = _OVERLAP >= LEAST_OVERLAP
    best = (np.fft.irfft2(spectra[0] * spectra[1].conj())[allowed] / np.sqrt(_OVERLAP[allowed])).max()
    # A flash leaves only the shadows to compare.
    if (both := first.exposed & second.exposed).mean() >= _LEAST_EXPOSED:
        best = max(best, np.sum(first.detail(both) * second.detail(both)))
    return float(best)


def colour_distance(first: Thumbnail, second: Thumbnail) -> float:
    """The total variation distance of their histograms, from 0 to 1."""
    return float(np.abs(first.histogram - second.histogram).sum() / 2)


@dataclass(frozen=True)
class Thresholds:
    """The thresholds of a cut. `tools/fit_scene_cuts.py` fits these."""

    change: float = 12.0
    """Its `change` is over this,"""
    correlation: float = 0.4
    """its `correlation` is under this,"""
    colour_distance: float = 0.45
    """and either its `colour_distance` is over this,"""
    surge: float = 2.0
    """or its `change` is this many times that of any recent frame."""


class SceneCuts:
    """Compares each frame with the last one that was not blank, so a cut through black is found too."""

    def __init__(self, thresholds: Thresholds | None = None) -> None:
        self._limits = thresholds or Thresholds()
        self.reset()

    def reset(self) -> None:
        """Forget the previous frames."""
        self.latest: Thumbnail | None = None
        self._changes: deque[float] = deque(maxlen=HISTORY)

    def __call__(self, image: Image) -> bool:
        """Whether `image` is the first frame of another shot."""
        previous, current, limits = self.latest, Thumbnail(image), self._limits
        if current.blank:
            return False
        self.latest = current
        if previous is None:
            return False
        changed, usual = change(previous, current), max(self._changes, default=np.inf)
        if changed <= limits.change or self.shows(previous):
            cut = False
        else:
            cut = (
                changed > limits.surge * usual or colour_distance(previous, current) > limits.colour_distance
            )
        if not cut:
            self._changes.append(changed)
        return cut

    def shows(self, view: Thumbnail) -> bool:
        """Whether the latest frame shows the same scene as `view`."""
        return self.latest is not None and correlation(view, self.latest) >= self._limits.correlation
