"""Start by gesture: one person holds a hand above their head."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.detection.poses import Poses
from zoo.structures.boxes import Array, clip, from_corners, iou

ARMS = ((5, 7, 9), (6, 8, 10))
"""COCO's shoulder, elbow and wrist, left and right."""
HOLD_SECONDS, MAX_GAP, MIN_FRAMES = 1.0, 0.5, 4
"""Seconds that the pose must be held, the longest gap within them, and the minimum number of frames."""
MIN_WRIST_SCORE, MIN_KEYPOINT_SCORE = 0.55, 0.25
"""Only the wrist must be seen well. `tools/benchmarks/gesture.py` measures the misses and false starts."""
SAME_PERSON_IOU = 0.4
HEAD_SIZE, MAX_DRIFT = 0.22, 0.1
"""In shoulder heights: the top of the head over the shoulder, and the wrist's maximum drift."""


@dataclass(frozen=True)
class _Hand:
    arm: tuple[int, int, int]
    box: Array
    points: Array
    offset: Array
    """The wrist's offset from the shoulder, in shoulder heights."""


@dataclass(frozen=True)
class _Hold:
    hand: _Hand
    since: float
    latest: float
    frames: int = 1


class RaisedHandDetector:
    """Detects a held, raised hand. Waving, or a second person's raised hand, restarts the timer."""

    def __init__(self) -> None:
        self._hold: _Hold | None = None

    def update(self, time: float, poses: Poses) -> Array | None:
        """The box of the person who has held a hand up for long enough, if there is one."""
        people = [
            hands
            for person in zip(poses.boxes, poses.keypoints, strict=True)
            if (hands := _raised_hands(*person))
        ]
        hold = self._hold if self._hold and 0 < time - self._hold.latest <= MAX_GAP else None
        if len(people) != 1:
            self._hold = None if people else hold
            return None
        same = [hand for hand in people[0] if hold and _continues(hold.hand, hand)]
        if not (hold and same):
            self._hold = _Hold(people[0][0], time, time)
            return None
        mean_offset = hold.hand.offset + (same[0].offset - hold.hand.offset) / (hold.frames + 1)
        self._hold = _Hold(replace(same[0], offset=mean_offset), hold.since, time, hold.frames + 1)
        if time - hold.since < HOLD_SECONDS or self._hold.frames < MIN_FRAMES:
            return None
        self._hold = None
        return _body_box(same[0])


def has_raised_hand(poses: Poses) -> list[bool]:
    """Whether each person has a hand above their head."""
    return [bool(_raised_hands(*person)) for person in zip(poses.boxes, poses.keypoints, strict=True)]


def _raised_hands(box: Array, points: Array) -> list[_Hand]:
    hands = []
    for arm in ARMS:
        shoulder, elbow, wrist = points[list(arm)]
        height = box[1] + box[3] - shoulder[1]
        if (
            wrist[2] > MIN_WRIST_SCORE
            and shoulder[2] > MIN_KEYPOINT_SCORE
            and height > 0
            and (elbow[2] <= MIN_KEYPOINT_SCORE or wrist[1] < elbow[1])
        ):
            hands.append(_Hand(arm, box, points, (wrist - shoulder)[:2] / height))
    return [hand for hand in hands if -hand.offset[1] > HEAD_SIZE]


def _continues(held: _Hand, hand: _Hand) -> bool:
    still = np.linalg.norm(hand.offset - held.offset) < MAX_DRIFT
    return bool(hand.arm == held.arm and still and iou(hand.box, held.box) > SAME_PERSON_IOU)


def _body_box(hand: _Hand) -> Array:
    """The person's box without the raised arm, whose lowering would look like walking away."""
    rest = np.delete(hand.points, hand.arm[1:], axis=0)
    xs = rest[rest[:, 2] > MIN_KEYPOINT_SCORE, 0]
    shoulder = hand.points[hand.arm[0], 1]
    feet = hand.box[1] + hand.box[3]
    head = HEAD_SIZE * (feet - shoulder)
    return clip(from_corners([xs.min() - head / 3, shoulder - head, xs.max() + head / 3, feet]), hand.box)
