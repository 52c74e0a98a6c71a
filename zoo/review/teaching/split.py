"""Which frames train and which validate: a split by time, with a gap."""

import numpy as np

from zoo.errors import InputError
from zoo.review.teaching.annotations import Annotations
from zoo.structures.boxes import Array
from zoo.structures.rows import Integers

PARTS = 5
"""One part of the frames with checked boxes validates."""
GAP = 1.0
"""Seconds between training and validation frames, or a tenth of the checked span if that is less."""
MAX_TRAINING, MAX_VALIDATION, MAX_BACKGROUND = 160, 30, 40
"""Limits of the frames with checked boxes, and of those that are taken for their background."""


def split_by_time(annotations: Annotations, times: Array) -> tuple[Integers, Integers]:
    """The training and the validation frames, given each frame's time.

    The last part validates, unless an earlier one leaves more classes or complete frames to train on.
    """
    checked, complete = annotations.checked, np.unique(np.array(annotations.complete, np.int64))
    labelled = np.unique(checked.frames)
    if len(labelled) < PARTS:
        raise InputError(
            f"teaching needs checked boxes in {PARTS} frames or more, and {len(labelled)} have any"
        )
    gap = min(GAP, (times[labelled[-1] - 1] - times[labelled[0] - 1]) / 10)

    def apart(frames: Integers, part: Integers) -> Integers:
        at, (first, last) = times[frames - 1], times[part[[0, -1]] - 1]
        return frames[(at < first - gap) | (at > last + gap)]

    def classes(part: Integers) -> int:
        return len(np.unique(checked.classes[np.isin(checked.frames, apart(labelled, part))]))

    parts = np.array_split(labelled, PARTS)[::-1]
    held_out = max(parts, key=lambda part: (classes(part), len(apart(complete, part))))
    usable = checked[np.isin(checked.frames, apart(labelled, held_out))]
    if not len(usable):
        raise InputError("the checked frames are too close in time to be split; check a longer stretch")
    # Each class has its own share, or a rare one could fall between the frames that are taken.
    present = np.unique(usable.classes)
    share = max(MAX_TRAINING // len(present), 1)
    training = [evenly(np.unique(usable.frames[usable.classes == one]), share) for one in present]
    for frames in (complete, np.unique(annotations.rejected.frames)):
        training.append(evenly(apart(frames, held_out), MAX_BACKGROUND))
    return np.unique(np.concatenate(training)), evenly(held_out, MAX_VALIDATION)


def evenly(frames: Integers, limit: int) -> Integers:
    """Up to `limit` of `frames`, evenly spaced."""
    return frames[np.linspace(0, len(frames) - 1, min(len(frames), limit)).round().astype(int)]
