"""A subject's distance from its box: absolute from its assumed size, and relative to the first boxes."""

import math
from dataclasses import dataclass
from statistics import median

from zoo.structures.boxes import Array

SETTLE_TIME = 0.5
"""Seconds over which the reference size is measured, since a drawn box is looser than the tracker's."""
SIZE_TIME_CONSTANT, SPEED_CAP_GAIN = 0.12, 12.0
"""The size filter's time constant in seconds, and the speed cap per metre of range error, in 1/s."""
ELEVATION_WEIGHT, CUE_DIVISOR = 5.5, 2.5
"""The weight of the bottom edge's elevation change in radians against the size cue, and their divisor."""
EDGE_MARGIN, BOTTOM_TOLERANCE = 1.0, 0.006
"""The margin in pixels that an uncropped box keeps, and its bottom edge's tolerance in image widths."""
MIN_APPROACH = 0.01
"""Metres by which the range must undercut its filtered value for the subject to count as approaching."""
ELONGATION = 1.7
"""A person's height over their `√(width·height)`."""


@dataclass(frozen=True)
class BoxGeometry:
    """A box's bearing in radians; its sides, as if seen straight ahead, and its bottom in image widths."""

    bearing: float
    width: float
    height: float
    bottom: float
    cropped: bool
    cropped_below: bool


@dataclass(frozen=True)
class RangeError:
    """Metres by which the subject is too far, and whether the box justifies advancing or backing away."""

    metres: float
    max_speed: float
    may_retreat: bool
    must_retreat: bool
    """The subject came nearer and is leaving the image's bottom, where its distance cannot be measured."""


class RangeEstimator:
    """The size cue is `h^height_weight · w^(1 − height_weight)`; 0.5 gives `√area`."""

    def __init__(self, view_degrees: float, subject_size: float, height_weight: float) -> None:
        self._subject_size, self._height_weight = subject_size, height_weight
        self._focal = 0.5 / math.tan(math.radians(view_degrees) / 2)  # in image widths
        self.start()

    def start(self) -> None:
        """Forget the reference."""
        self._first: list[tuple[float, float, float, float]] = []
        self._size = self._bottom = self._size_error = self._latest = self._whole_size = 0.0
        self.reference: float | None = None
        """The distance to hold, in metres, once the first boxes have set it."""
        self.distance: float | None = None
        """The latest distance."""

    def geometry(self, box: Array, image_size: tuple[int, int]) -> BoxGeometry:
        """Measure an `x, y, w, h` box."""
        (x, y, w, h), (columns, rows) = map(float, box), image_size
        bearing = math.atan(((x + w / 2) / columns - 0.5) / self._focal)
        scale, cropped = math.cos(bearing) / columns, min(x, y, columns - x - w, rows - y - h) < EDGE_MARGIN
        sides, bottom = (max(w, 1) * scale, max(h, 1) * scale), (y + h) / columns
        return BoxGeometry(bearing, *sides, bottom, cropped, rows - y - h < EDGE_MARGIN)

    def absolute(self, box: BoxGeometry) -> float:
        """Metres to the subject: the nearer estimate, since a person seen from the side has little area."""
        size = max(math.sqrt(box.width * box.height), max(box.width, box.height) / ELONGATION)
        return self._focal * self._subject_size / size

    def update(self, time: float, box: BoxGeometry) -> RangeError | None:
        """The range error in the image of that `time`, or None while the reference is being measured."""
        size = box.height**self._height_weight * box.width ** (1 - self._height_weight)
        step, self._latest = time - self._latest, time
        if self.reference is None:
            self._settle(time, size, box)
            return None
        # A box that the image's edge crops is smaller, but the subject is no farther away.
        size = max(size, self._whole_size) if box.cropped else size
        self._whole_size, error = size, self.reference * (self._size / size - 1)
        self._size_error += (1 - math.exp(-max(step, 0) / SIZE_TIME_CONSTANT)) * (error - self._size_error)
        self.distance = self.reference + self._size_error
        # The measured error caps the speed, so no prediction can take the drone nearer than it began.
        # Seen steeply from above, a person shrinks on approach, so the box's bottom edge must agree.
        rise = self._bottom - box.bottom
        may_advance = error > 0 and rise > -BOTTOM_TOLERANCE and not box.cropped
        nearer = min(error, self._size_error) < 0 and rise < BOTTOM_TOLERANCE
        approaching = error < self._size_error - MIN_APPROACH
        # A tracker's size drifts by a tenth, while a pedestrian's image position is good to a pixel or two.
        return RangeError(
            (error + ELEVATION_WEIGHT * self.distance * rise / self._focal) / CUE_DIVISOR,
            SPEED_CAP_GAIN * max(self._size_error, 0) * may_advance,
            nearer or approaching,
            box.cropped_below and error < 0 and rise < -BOTTOM_TOLERANCE,
        )

    def _settle(self, time: float, size: float, box: BoxGeometry) -> None:
        if not box.cropped:
            self._first.append((time, size, box.bottom, self.absolute(box)))
            if time - self._first[0][0] >= SETTLE_TIME:
                _, self._size, self._bottom, self.reference = map(median, zip(*self._first, strict=True))
                self._whole_size, self.distance = self._size, self.reference
