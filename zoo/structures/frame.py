"""One image of a video or a stream."""

from dataclasses import dataclass, field
from fractions import Fraction

from zoo.structures.boxes import Image

DEFAULT_RATE = 30.0
"""Frames a second, where a source does not say."""


@dataclass(frozen=True)
class Frame:
    """One image of a source. `index` counts from 0, and `time` is in seconds from the first frame."""

    index: int
    time: float
    image: Image
    pixel_aspect: Fraction = field(default=Fraction(1), kw_only=True)
    """A pixel's width over its height. The image is not resampled, so boxes are in stored pixels."""
