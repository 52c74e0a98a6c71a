"""The swarm tracker's constants: one set for all data, fitted to training and validation sequences."""

from dataclasses import astuple, dataclass, fields

import numpy as np

from zoo.tracking.multi.swarm.state import Records
from zoo.validation import check_number


@dataclass(frozen=True)
class Tuning:
    """Noises are standard deviations per tick, gains are log-likelihoods, and a size is √(w·h)."""

    # A track's own motion, in pixels for a 20 px object.
    size_power: float = 0.33  # how those pixels grow with size
    acceleration: float = 0.015  # in the mode with the least process noise
    walk: float = 0.015
    mode_ratio: float = 4.9  # of the process noise, from each mode to the next
    growth: float = 5.4e-05  # these three are the same for the logarithm of the sides
    size_walk: float = 0.0015
    size_mode_ratio: float = 4.4
    growth_damping: float = 0.059
    switching: float = 0.034  # the rate at which modes change
    first_speed: float = 3.0
    first_growth: float = 0.0072
    drift_rate: float = 0.18
    drift_return: float = 0.14  # how quickly a lost track reverts to its mean velocity

    # The detector's noise, beyond what is measured.
    pixel_noise: float = 0.13
    centre_noise: float = 1.0  # as a multiple of the sides' jitter
    low_score_noise: float = 0.13  # added as the score falls to 0
    reshaping: float = 0.54  # how far a sudden change of a side moves the centre, in halves of that change
    exact_jitter: float = 0.034  # below it, detections are reported more than filtered boxes

    # Common motion.
    motion_variance_rate: float = 0.13
    shift_floor: float = 0.1
    slope_floor: float = 0.1
    clock_floor: float = 0.02
    motion_tails: float = 2.8
    carry_rate: float = 0.041
    slope_carry: float = 0.32
    jump_cost: float = 3.0

    # Matching.
    base_gain: float = 4.0
    score_gain: float = 7.5
    tails: float = 6.4  # Student's degrees of freedom
    first_tails: float = 1.1  # while a track's speed is unknown
    size_tails: float = 4.1
    size_weight: float = 0.71
    spread_weight: float = 1.0
    slack: float = 0.047  # added to the gate, as a fraction of the sides
    size_slack: float = 0.049
    border_slack: float = 0.28  # the same, for a box that the image's edge may have cut
    outlier_gain: float = 4.7  # of an outlier box (truncated or merged) with roughly the right place and size
    outlier_slack: float = 0.21
    outlier_size_slack: float = 0.36
    detection_gain: float = 1.9  # for a detector that never drops an object
    lost_cost: float = 0.67
    lost_low_score_cost: float = 1.1
    tentative_cost: float = 1.1
    few_hits_cost: float = 0.65
    class_cost: float = 1.5

    # Births and reports.
    neutral_score: float = 0.45  # a detection above it is evidence of an object
    confirming: float = 0.7
    overlap_cost: float = 2.4
    miss_cost: float = 0.2
    faint_score: float = 0.35  # a track that usually scores less is not reported
    coast_gain: float = 7.6
    coast_decay: float = 0.092
    coast_spread: float = 9.2
    coast_few_hits: float = 4.2
    coast_low_score: float = 1.9
    coast_inside: float = 0.85  # the fraction of a predicted box that must lie in the image

    def record(self) -> Records:
        """As an array of one record, for compiled code."""
        for field in fields(self):
            check_number(f"association.tuning.{field.name}", getattr(self, field.name), 1e-6, 1e3)
        return np.array([astuple(self)], [(field.name, float) for field in fields(self)])
