"""One image of a video or a stream."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import Any, TypeAlias

from numpy.typing import NDArray

from zoo.structures.boxes import Image
from zoo.structures.checks import check_image
from zoo.structures.pose import CameraPose
from zoo.validation import check_number

DEFAULT_RATE = 30.0
"""Frames a second, where a source does not say."""


@dataclass(frozen=True)
class Frame:
    """One RGB image of a source. `index` counts from 0, and `time` is in seconds from the first frame."""

    index: int
    time: float
    image: Image
    pixel_aspect: Fraction = field(default=Fraction(1), kw_only=True)
    """A pixel's width over its height. The image is not resampled, so boxes are in stored pixels."""
    absolute_time: datetime | None = field(default=None, kw_only=True)
    """When the image was captured, if the source says."""
    pose: CameraPose | None = field(default=None, kw_only=True)
    """The camera's pose at that time, if it is known."""


FrameLike: TypeAlias = Frame | NDArray[Any]
"""A `Frame`, or an RGB uint8 array of shape `(height, width, 3)`. OpenCV's stubs give no dtype."""


def image_of(frame: FrameLike) -> Image:
    """The checked image of a `Frame` or an array."""
    return check_image(frame.image if isinstance(frame, Frame) else frame)


def time_of(frame: FrameLike, time: float | None, previous: float | None) -> float:
    """`time` if it is given, or a `Frame`'s own. Arrays follow `previous` at `DEFAULT_RATE`."""
    if time is not None:
        return check_number("time", time, -math.inf)
    if isinstance(frame, Frame):
        return frame.time
    return 0.0 if previous is None else previous + 1 / DEFAULT_RATE
