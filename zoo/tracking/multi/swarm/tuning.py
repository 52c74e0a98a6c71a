"""The swarm tracker's constants: one set for all data, fitted to training and validation sequences.

`tools/fit_swarm.py` searches for better ones.
"""

from dataclasses import astuple, dataclass, fields

import numpy as np

from zoo.tracking.multi.swarm.state import Records
from zoo.validation import check_number

_MAY_BE_ZERO = (
    *("neutral_score", "confirming", "faint_score", "tentative_score", "static_ratio"),
    *("coast_decay", "coast_spread", "coast_few_hits", "coast_low_score"),
)
"""The score thresholds, and the costs that are not named `*_cost`."""


@dataclass(frozen=True)
class Tuning:
    """Noises are standard deviations per tick, gains are log-likelihoods, and a size is √(w·h)."""

    # A track's own motion, in pixels for a 20 px object.
    size_power: float = 0.33  # how those pixels grow with size
    acceleration: float = 0.015  # in the mode with the least process noise
    walk: float = 0.015  # random walk of the position, in that mode
    mode_ratio: float = 4.9  # of the process noise, from each mode to the next
    growth: float = 5.4e-05  # as `acceleration`, for the logarithm of the sides
    size_walk: float = 0.0015  # as `walk`, for the same
    size_mode_ratio: float = 4.4  # as `mode_ratio`, for the same
    growth_damping: float = 0.059  # the rate at which growth decays
    switching: float = 0.034  # the rate at which modes change
    first_speed: float = 3.0  # the standard deviation of a new track's velocity
    first_growth: float = 0.0072  # the same for its growth
    drift_rate: float = 0.18  # the update rate of a track's mean velocity
    drift_return: float = 0.14  # how quickly a lost track reverts to its mean velocity

    # The detector's noise, beyond what is measured.
    pixel_noise: float = 0.13  # a constant part, in pixels
    centre_noise: float = 1.0  # as a multiple of the sides' jitter
    low_score_noise: float = 0.13  # added as the score falls to 0
    reshaping: float = 0.54  # how far a sudden change of a side moves the centre, in halves of that change
    exact_jitter: float = 0.034  # below it, detections are reported more than filtered boxes

    # Common motion.
    motion_variance_rate: float = 0.13  # the update rate of each term's variance
    shift_floor: float = 0.1  # the least standard deviation of the shift, in pixels
    slope_floor: float = 0.1  # the same for zoom and rotation, in pixels at 500 px from the middle
    clock_floor: float = 0.02  # the same for the timing error, in time steps
    motion_tails: float = 2.8  # Student's degrees of freedom for the terms' prior
    carry_rate: float = 0.041  # the update rate of the share of a shift that persists as velocity
    slope_carry: float = 0.32  # scales that share for zoom and rotation
    jump_cost: float = 3.0  # of a sudden shift, or of a repeated or dropped frame

    # Matching.
    base_gain: float = 4.0  # of any match, before the terms below
    score_gain: float = 7.5  # per unit of detection score
    tails: float = 6.4  # Student's degrees of freedom
    first_tails: float = 1.1  # while a track's speed is unknown
    size_tails: float = 4.1  # Student's degrees of freedom for the size
    size_weight: float = 0.71  # of the size's log-likelihood against the position's
    spread_weight: float = 1.0  # of the penalty for an uncertain prediction
    slack: float = 0.047  # added to the gate, as a fraction of the sides
    size_slack: float = 0.049  # the same, for the logarithm of the sides
    border_slack: float = 0.28  # the same, for a box that the image's edge may have cut
    outlier_gain: float = 4.7  # of an outlier box (truncated or merged) with roughly the right place and size
    outlier_slack: float = 0.21  # such a box's position error, as a fraction of the sides
    outlier_size_slack: float = 0.36  # its error in the logarithm of the sides
    detection_gain: float = 1.9  # for a detector that never drops an object
    lost_cost: float = 0.67  # times log(1 + misses inside the image)
    lost_low_score_cost: float = 1.1  # times log(1 + misses) and (1 - score)
    tentative_cost: float = 1.1  # for a track that has no ID yet
    few_hits_cost: float = 0.65  # divided by the track's hits
    class_cost: float = 1.5  # for a detection of another class

    # Appearance.
    appearance_weight: float = 0.8  # of its log-likelihood ratio
    appearance_gain: float = 4.0  # the most that it adds to a match
    appearance_cost: float = 5.0  # the most that it takes away
    appearance_middle: float = 0.6  # the distance that is no evidence: 0 is the same object's, 1 another's
    occlusion_weight: float = 0.7  # less evidence, times the share of the box that another one covers
    clear_cover: float = 0.2  # a box that is covered more does not update a template
    template_rate: float = 0.1  # the update rate of a template

    # The meaning of scores.
    moved_distance: float = 1.0  # from its anchor, in its own sides, at which a track has moved
    usual_score: float = 0.75  # a detector whose better tracks score less is scaled up to this
    max_scale: float = 2.5  # the most by which scores are scaled up
    static_quantile: float = 0.1  # of the moving tracks' scores
    static_ratio: float = 0.85  # the share of that quantile which a track needs until it moves
    static_ceiling: float = 0.65  # the most that it needs

    # Births and reports.
    tentative_score: float = 0.2  # a detection above it starts a track, as yet without an ID
    neutral_score: float = 0.45  # a detection above it is evidence of an object
    confirming: float = 0.7  # the evidence at which a track gets its ID
    overlap_cost: float = 2.4  # less evidence for a new track, times its IoU with another box and (1 - score)
    miss_cost: float = 0.2  # evidence lost at each miss; at 0, unconfirmed tracks never end
    faint_score: float = 0.35  # a track that usually scores less is not reported
    coast_gain: float = 7.6  # the log-odds of reporting a predicted box, before the four costs below
    coast_decay: float = 0.092  # per miss
    coast_spread: float = 9.2  # times the position's standard deviation, as a fraction of the sides
    coast_few_hits: float = 4.2  # divided by the track's hits
    coast_low_score: float = 1.9  # times (1 - mean score)
    coast_inside: float = 0.85  # the fraction of a predicted box that must lie in the image

    def record(self) -> Records:
        """As an array of one record, for compiled code."""
        for field in fields(self):
            low = 0 if field.name.endswith("_cost") or field.name in _MAY_BE_ZERO else 1e-6
            check_number(f"association.tuning.{field.name}", getattr(self, field.name), low, 1e3)
        return np.array([astuple(self)], [(field.name, float) for field in fields(self)])
