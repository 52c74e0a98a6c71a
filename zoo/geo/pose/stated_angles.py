"""Checking a logged or given angle against the one that the footage shows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zoo.geo.geodesy import wrap
from zoo.structures.boxes import Array

_WRONG = 2.5  # standard deviations
_DOUBTFUL = 1.5


@dataclass(frozen=True)
class AngleCheck:
    """A prior for each view's angle, NaN where nothing is stated or the statement is wrong."""

    means: Array
    errors: Array
    differences: Array
    """The footage's angle minus the stated one."""
    wrong: NDArray[np.bool_]
    checked: NDArray[np.bool_]

    def size(self) -> float:
        """The typical error of the wrong angles, in degrees."""
        return float(np.degrees(np.median(np.abs(self.differences[self.wrong]))))


def check_angle(
    stated: Array, error: float, measured: Array, measured_errors: Array, limit: float
) -> AngleCheck:
    """Compare `stated` radians with `measured` ones, which count as known up to an error of `limit`."""
    differences = wrap(measured - stated)
    sizes = np.abs(differences)
    wrong = sizes > _WRONG * np.hypot(error, measured_errors)
    # A disagreement that proves nothing still makes the statement less certain.
    errors = np.where(sizes > _DOUBTFUL * measured_errors, np.maximum(error, sizes), error)
    means = np.where(wrong, np.nan, measured - differences)
    return AngleCheck(means, errors, differences, wrong, np.isfinite(stated) & (measured_errors <= limit))
