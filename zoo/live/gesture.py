"""Start by gesture: one person holds a hand above their head."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.detection.poses import Poses
from zoo.structures.boxes import Array, clip, from_corners, iou

ARMS = ((5, 7, 9), (6, 8, 10))
"""COCO's shoulder, elbow and wrist, left and right."""
HOLD, GAP, SIGHTINGS = 1.0, 0.5, 4
"""Seconds to hold, the longest gap in them, and the fewest images."""
SEEN, SAME_PERSON = 0.5, 0.4
ABOVE, STILL, HEAD = 0.16, 0.1, 0.22
"""In shoulder heights: the wrist's least rise over the shoulder, how far it may stray, and the head."""


@dataclass(frozen=True)
class _Hand:
    arm: tuple[int, int, int]
    box: Array
    points: Array
    offset: Array
    """The wrist from the shoulder, in shoulder heights."""


@dataclass(frozen=True)
class _Hold:
    hand: _Hand
    since: float
    latest: float
    sightings: int = 1


class RaisedHand:
    """A hand that waves, or that is up while another person's is, counts from nothing again."""

    def __init__(self) -> None:
        self._hold: _Hold | None = None

    def update(self, time: float, poses: Poses) -> Array | None:
        """The box of the person who has held a hand up for long enough, if there is one."""
        people = [
            hands for person in zip(poses.boxes, poses.keypoints, strict=True) if (hands := _up(*person))
        ]
        hold = self._hold if self._hold and 0 < time - self._hold.latest <= GAP else None
        if len(people) != 1:
            self._hold = None if people else hold
            return None
        same = [hand for hand in people[0] if hold and _continues(hold.hand, hand)]
        if not (hold and same):
            self._hold = _Hold(people[0][0], time, time)
            return None
        usual = hold.hand.offset + (same[0].offset - hold.hand.offset) / (hold.sightings + 1)
        self._hold = _Hold(replace(same[0], offset=usual), hold.since, time, hold.sightings + 1)
        if time - hold.since < HOLD or self._hold.sightings < SIGHTINGS:
            return None
        self._hold = None
        return _body(same[0])


def _up(box: Array, points: Array) -> list[_Hand]:
    hands = []
    for arm in ARMS:
        shoulder, elbow, wrist = points[list(arm)]
        height = box[1] + box[3] - shoulder[1]
        if min(shoulder[2], wrist[2]) > SEEN and height > 0 and (elbow[2] <= SEEN or wrist[1] < elbow[1]):
            hands.append(_Hand(arm, box, points, (wrist - shoulder)[:2] / height))
    return [hand for hand in hands if -hand.offset[1] > ABOVE]


def _continues(held: _Hand, hand: _Hand) -> bool:
    still = np.linalg.norm(hand.offset - held.offset) < STILL
    return bool(hand.arm == held.arm and still and iou(hand.box, held.box) > SAME_PERSON)


def _body(hand: _Hand) -> Array:
    """The person's box without the arm. With it, the box would shrink later, as if they had walked off."""
    rest = np.delete(hand.points, hand.arm[1:], axis=0)
    across, shoulder, feet = (
        rest[rest[:, 2] > SEEN, 0],
        hand.points[hand.arm[0], 1],
        hand.box[1] + hand.box[3],
    )
    head = HEAD * (feet - shoulder)
    return clip(
        from_corners([across.min() - head / 3, shoulder - head, across.max() + head / 3, feet]), hand.box
    )
