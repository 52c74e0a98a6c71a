"""The swarm tracker's memory, as records that compiled code reads and writes in place.

A box is filtered on four axes: its centre's x and y, and the logarithms of its width and height.
Time is in ticks, so that a constant reads as "per frame" at a common frame rate.
"""

from typing import Any, cast

import numpy as np

Records = np.ndarray[Any, Any]
Record = Any
TICKS_PER_SECOND = 30.0
X, Y, WIDTH, HEIGHT = cast(list[int], list(np.arange(4)))
"""The axes. For a plain integer constant, Numba would compile the callee once more."""
MODES = 3
"""Motion models per track, from calm to agile."""
VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)
"""The five numbers of one axis's Gaussian."""
TERMS = 7
"""Of the motion that all boxes share: a shift and two slopes for x, the same for y, and a clock error."""
CLOCK = 6

TRACK = np.dtype(
    [
        ("modes", float, (4, MODES, 5)),
        ("weights", float, (2, MODES)),  # of the modes: for the centre, and for the size
        ("mean", float, (4, 5)),  # the modes' mixture
        ("sides", float, 2),  # width and height in pixels
        ("drift", float, 2),  # the centre's velocity over the last second or so
        ("last", float, 4),  # the latest detection
        ("score", float),
        ("usual_score", float),
        ("evidence", float),  # that a track without an ID is a real object
        ("votes", float),  # the lead of `label` over other classes
        ("lost", float),  # ticks since the latest detection
        ("misses", np.int64),
        ("unexplained", np.int64),  # those of the misses in which it was predicted inside the image
        ("hits", np.int64),
        ("label", np.int64),
        ("id", np.int64),  # 0 until confirmed
    ],
    align=True,
)

SCENE = np.dtype(
    [
        ("jitter", float, 2),  # the detector's noise, as a share of width and of height
        ("weak_jitter", float),  # how many times noisier its weak boxes are
        ("samples", float, 3),  # behind those three
        ("usual_weights", float, (2, MODES)),
        ("sway", float, TERMS),  # each common term's variance
        ("shift", float, 2),  # the previous frame's common shift
        ("shift_variance", float, 2),  # what remained unknown of it
        ("carry", float),  # the share of a common shift that goes on as velocity
        ("middle", float, 2),  # the point that the slopes turn about
        ("picture", float, 2),  # its width and height; infinite while unknown
        ("gaps", float),  # short runs of misses that ended in a detection
        ("sightings", float),
        ("frames", np.int64),
        ("last_id", np.int64),
    ],
    align=True,
)
