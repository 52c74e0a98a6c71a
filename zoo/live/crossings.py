"""Tells the subject from a look-alike that crosses it, by the offset between the two."""

import math

import numpy as np

from zoo.structures.boxes import Array, centres

FORESHORTENING = 2.0
"""The weight of a vertical offset in the image, which stands for a longer one on the ground."""
NEAR, CONTACT, APART, EMERGED, MARGIN = 2.0, 0.8, 0.4, 0.15, 0.3
"""In the subject's heights: the radius that is watched; the horizontal offsets within which every frame is
checked, from which two boxes are measured well, and from which one that crossed should show again; and the
margin by which one assignment of the two boxes must fit better than the other."""
PERIOD, IDLE_PERIOD, MEMORY = 0.25, 0.75, 2.5
"""Seconds between detector runs with and without a look-alike near, and for which one is remembered."""


class Crossing:
    """Predicts the nearest look-alike's offset from the subject. Exchanging the two negates that offset.

    One that passes in front stays lower in the image, and one that crosses goes on to the other side.
    """

    def __init__(self) -> None:
        self._checked = -math.inf
        self.forget()

    def forget(self) -> None:
        """The subject is known afresh, so earlier offsets say nothing."""
        self._seen, self._offset, self._speed = -math.inf, np.zeros(2), 0.0
        self.settle()

    def settle(self) -> None:
        """The box is known to be the subject's again."""
        self.in_doubt = self.is_swapped = False
        """Whether the latest box may be the look-alike's, and whether the latest frame showed that it is."""

    def is_due(self, time: float) -> bool:
        """Whether the frame of that `time` needs the detector."""
        if self.in_doubt or (self._remembers(time) and self._passed(time) > -CONTACT and self._speed):
            return True
        return time - self._checked >= (PERIOD if self._remembers(time) else IDLE_PERIOD)

    def match(self, time: float, box: Array, others: Array, shift: Array) -> list[int]:
        """The index of the one among `others` that clearly forms the predicted pair with `box`, if any.

        `shift` is the box's offset in pixels from where the subject was last seen.
        """
        self._checked, expected = time, self._expected(time) * self._remembers(time)
        scale = np.array([1, FORESHORTENING]) / box[2:].max()
        offsets, shift = (_feet(others) - _feet(box)) * scale, shift * scale
        kept, swapped = (np.linalg.norm(offsets - sign * expected, axis=1) for sign in (1, -1))
        errors = np.minimum(kept, swapped)
        errors[(errors if self.in_doubt else np.linalg.norm(offsets, axis=1)) > NEAR] = np.inf
        if np.isfinite(errors).any():
            best = int(errors.argmin())
            if not self._remembers(time):
                self._seen, self._offset, self._speed = time, offsets[best], 0.0
            elif abs(kept[best] - swapped[best]) > MARGIN:
                self.in_doubt = self.is_swapped = bool(swapped[best] < kept[best])
                self._measure(time, -offsets[best] if self.is_swapped else offsets[best])
                return [best]
        # After a crossing, or a hop to the look-alike's place, only seeing both again settles which is which.
        has_hopped = np.linalg.norm(shift - expected) + MARGIN < np.linalg.norm(shift)
        self.in_doubt |= self._remembers(time) and bool(has_hopped or self._passed(time) > EMERGED)
        self.is_swapped = False
        return []

    def _measure(self, time: float, offset: Array) -> None:
        # A box that covers both would erase the side that the look-alike came from.
        if abs(offset[0]) > APART and time - self._seen >= PERIOD:
            self._speed = (offset[0] - self._offset[0]) / (time - self._seen)
            self._seen, self._offset = time, offset

    def _remembers(self, time: float) -> bool:
        return time - self._seen < MEMORY

    def _expected(self, time: float) -> Array:
        return self._offset + np.array([self._speed * min(time - self._seen, MEMORY), 0])

    def _passed(self, time: float) -> float:
        """How far the look-alike should be beyond the subject, from the side on which it was measured."""
        return float(-np.sign(self._offset[0]) * self._expected(time)[0])


def _feet(boxes: Array) -> Array:
    return np.asarray(centres(boxes) + boxes[..., 2:] * (0, 0.5))
