"""Speeds of tracks on the ground."""

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array

WINDOW = 1.0
"""Seconds before and after a row, over which its velocity is fitted."""
_MIN_SPAN = 0.25


def smooth(times: Array, points: Array, weights: Array) -> tuple[Array, Array]:
    """One track's `(n, 2)` positions and `(n,)` speeds, by a weighted linear fit around each row.

    The speed is NaN where the rows nearby span too short a time.
    """
    reach = max(WINDOW, 1.1 * float(np.median(np.diff(times)))) if len(times) > 1 else WINDOW
    first, last = times.searchsorted(times - reach), times.searchsorted(times + reach, "right")
    # Extended precision, since the windows' moments are differences of sums over up to hours.
    t, p = (times - times.mean()).astype(np.longdouble)[:, None], points - points.mean(axis=0)
    sums = np.cumsum(
        np.pad(weights[:, None] * np.hstack([t**0, t, t**2, p, t * p]), ((1, 0), (0, 0))), axis=0
    )
    moments = sums[last] - sums[first]
    mean_t, mean_tt, mean_p, mean_tp = np.split(moments[:, 1:] / moments[:, :1], [1, 2, 4], axis=1)
    known = times[last - 1] - times[first] >= _MIN_SPAN
    velocities = (mean_tp - mean_t * mean_p) / np.where(known[:, None], mean_tt - mean_t**2, np.inf)
    fitted = mean_p + velocities * (t - mean_t) + points.mean(axis=0)
    return fitted.astype(float), np.where(known, np.hypot(*velocities.T), np.nan).astype(float)


def by_track(ids: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """The indices of each ID's rows, in their order, by ascending ID."""
    order = np.argsort(ids, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(ids[order])) + 1) if len(ids) else []
