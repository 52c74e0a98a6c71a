"""Whether a follower's box still belongs to the subject that the pilot picked, or must be confirmed."""

import math
from collections.abc import Callable

import numpy as np

from zoo.live.crossings import FORESHORTENING, Crossing
from zoo.live.look_alikes import LookAlikes, has_size_of
from zoo.structures.boxes import Array, Image, centres, mean_sides
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.camera import CameraMotion

REACH, REACH_PER_SECOND, MAX_REACH = 1.0, 2.0, 2.5
"""How far a subject can move against the background, in its own sizes: at once, per second, and at most."""
MIN_SIZE = 0.02
"""The smallest size that counts, in image widths."""
STEADY = 0.4
"""The fraction of `REACH` beyond which a box has hopped, perhaps to a neighbour."""
MAX_SWAPPED, SEARCH_PERIOD = 0.5, 0.2
"""Seconds after which a follower on a look-alike is overruled, and between searches for a lost subject."""


class Continuity:
    """Splits a follower's boxes into unbroken tracks. The first is confirmed, as the pilot picked it.

    A box counts as a miss if it jumps, changes size, or may have passed to a look-alike that `detect` finds.
    A track breaks after `max_unseen` seconds of misses, or `max_gap` without a frame, and where a look-alike
    could as well be the subject. After that, a detection stands in for the follower's misses.
    """

    def __init__(
        self,
        frame: Frame,
        box: Array,
        detect: Callable[[Frame], Detections],
        max_unseen: float,
        max_gap: float,
    ) -> None:
        self.track = self.confirmed = frame.index
        """A track's number is the index of its first frame."""
        self.look_alikes, self._crossing = LookAlikes(detect, frame.image, box), Crossing()
        self._max_unseen, self._max_gap, self._searched = max_unseen, max_gap, -math.inf
        self._camera = CameraMotion(side=320, corners=60)
        self._previous = self._last_seen = frame
        self._box, self._centre = box, centres(box)
        self._first_jump = math.inf
        """Seconds from the last box to a jump. The reach stops growing there, to exclude a neighbour."""
        self._overrules_follower = self.is_detection = False
        """Whether the track's latest box is a detection, and not the follower's."""

    def update(self, frame: Frame, followed: Array | None) -> Array | None:
        """The box that continues or begins `track`, given the follower's, which is None unless tracking."""
        unseen, was_missed = frame.time - self._last_seen.time, self._previous is not self._last_seen
        patience = self._max_unseen if was_missed else self._max_gap
        if followed is not None and self._crossing.is_swapped:
            patience = min(patience, MAX_SWAPPED)
        expired = unseen > patience

        def is_steady(box: Array | None) -> bool:
            return (
                box is not None and not (expired or was_missed) and self._in_reach(box, frame, unseen, STEADY)
            )

        # Optical flow is needed only where the box alone does not show that the track goes on.
        if not (expired or is_steady(followed)):
            self._follow_camera(frame.image)
        if expired and self.track != self.confirmed:
            self._crossing.forget()
        self._previous, box, rivals = frame, self._choose(frame, followed, unseen, expired), np.zeros((0, 4))
        if box is None or not (expired or self._crossing.in_doubt or self._continues(box, frame, unseen)):
            return None
        if not is_steady(box) or self._crossing.is_due(frame.time):
            box, rivals = self._tell_apart(frame, box, expired)
        if box is None or not (expired or self._continues(box, frame, unseen)):
            return None
        if expired or (not is_steady(box) and any(self._in_reach(one, frame, unseen) for one in rivals)):
            self.track = frame.index
        self._last_seen, self._box, self._centre, self._first_jump = frame, box, centres(box), math.inf
        self.is_detection = box is not followed
        self._overrules_follower = self.is_detection and (self._overrules_follower or followed is not None)
        return box

    def hand_over(self) -> None:
        """The follower has been restarted on the track's latest box."""
        self._overrules_follower = self.is_detection = False

    def _choose(self, frame: Frame, followed: Array | None, unseen: float, expired: bool) -> Array | None:
        """The follower's box or, for a track that is yet to be confirmed, a detection in its place."""
        if followed is not None and (expired or not self._overrules_follower):
            return followed
        if not (expired or self.is_detection or self.track != self.confirmed):
            return None
        if expired and frame.time - self._searched < SEARCH_PERIOD:
            return None
        self._searched = frame.time
        found = [box for box in self.look_alikes.find(frame) if self._in_reach(box, frame, unseen)]
        return min(found, key=lambda box: self._moved(box, frame), default=None)

    def _continues(self, box: Array, frame: Frame, unseen: float) -> bool:
        if self._in_reach(box, frame, min(unseen, self._first_jump)):
            return True
        self._first_jump = min(unseen, self._first_jump)
        return False

    def _tell_apart(self, frame: Frame, box: Array, expired: bool) -> tuple[Array | None, Array]:
        """The track's box, and look-alikes that could as well be it. A confirmed track takes no other."""
        own, others = self.look_alikes.around(frame, box)
        match = self._crossing.match(frame.time, own, others, centres(box) - self._centre)
        rivals = np.delete(others, match, axis=0)
        if not self._crossing.in_doubt:
            return box, rivals
        if match and (expired or (self.is_detection and self.track != self.confirmed)):
            self._crossing.settle()
            return others[match[0]], rivals
        if expired:
            self._crossing.forget()
        return box if expired else None, rivals

    def _follow_camera(self, image: Image) -> None:
        self._camera.reset()
        self._camera(self._previous.image, self._box[None])
        if (warp := self._camera(image, self._box[None])) is not None:
            self._centre = warp[:, :2] @ self._centre + warp[:, 2]

    def _moved(self, box: Array, frame: Frame) -> float:
        size = max(float(mean_sides(self._box)), MIN_SIZE * frame.image.shape[1])
        return float(np.linalg.norm((centres(box) - self._centre) * (1, FORESHORTENING)) / size)

    def _in_reach(self, box: Array, frame: Frame, unseen: float, fraction: float = 1.0) -> bool:
        reach = min(fraction * REACH + REACH_PER_SECOND * unseen, MAX_REACH)
        return self._moved(box, frame) <= reach and bool(has_size_of(box, self._box))
