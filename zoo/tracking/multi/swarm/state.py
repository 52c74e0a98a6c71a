"""The swarm tracker's state, as records that compiled code reads and writes in place.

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
"""Motion models per track, by rising process noise."""
VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)
"""The five numbers of one axis's Gaussian."""
TERMS = 7
"""Of the motion that all boxes share: a shift and two slopes for x, the same for y, and a clock error."""
CLOCK = 6
BINS, CLASSES = 25, 80
"""Of the histograms of scores. Higher class numbers wrap around, and share a histogram."""

TRACK = np.dtype(
    [
        ("modes", float, (4, MODES, 5)),
        ("weights", float, (2, MODES)),  # of the modes: for the centre, and for the size
        ("mean", float, (4, 5)),  # the modes' mixture
        ("sides", float, 2),  # width and height in pixels
        ("drift", float, 2),  # the centre's velocity over the last second or so
        ("last", float, 4),  # the latest detection
        ("score", float),
        ("mean_score", float),
        ("raw_score", float),  # as the detector gave it; the two above are calibrated
        ("raw_mean", float),  # over a longer time than `mean_score`
        ("anchor", float, 2),  # the point of the background at which it was some seconds ago
        ("moved", np.bool_),  # whether it has ever left its anchor
        ("template", np.int64),  # its row among the appearance templates, or -1
        ("template_samples", np.int64),
        ("template_age", np.int64),  # frames since the last of them
        ("evidence", float),  # that a track without an ID is a real object
        ("votes", float),  # the margin of `label` over other classes
        ("lost", float),  # ticks since the latest detection
        ("misses", np.int64),
        ("unexplained", np.int64),  # those of the misses in which it was predicted inside the image
        ("hits", np.int64),
        ("label", np.int64),
        ("detection", np.int64),  # its row in this frame's detections, or -1
        ("id", np.int64),  # 0 until confirmed
    ],
    align=True,
)

SCENE = np.dtype(
    [
        ("jitter", float, 2),  # the detector's noise, as a fraction of width and of height
        ("low_score_jitter", float),  # how many times noisier its low-score boxes are
        ("samples", float, 3),  # the sample counts of those three estimates
        ("prior_weights", float, (2, MODES)),
        ("motion_variance", float, TERMS),  # each common term's variance
        ("shift", float, 2),  # the previous frame's common shift
        ("shift_variance", float, 2),  # its posterior variance
        ("carry", float),  # the fraction of a common shift that persists as velocity
        ("middle", float, 2),  # the origin of the affine terms
        ("image_size", float, 2),  # width and height; infinite while unknown
        ("gaps", float),  # short runs of misses that ended in a detection
        ("total_hits", float),  # matches of confirmed tracks
        ("scores", float, BINS),  # a histogram of the tracks' `raw_mean`, in ticks
        ("moving_scores", float, (CLASSES, BINS)),  # the same, for those with an ID that have moved
        ("score_scale", float),  # from raw to calibrated scores
        ("static_score", float, CLASSES),  # the `raw_mean` that a track needs until it moves
        ("frames", np.int64),
        ("last_id", np.int64),
    ],
    align=True,
)
