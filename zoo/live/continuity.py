"""Whether a follower's box still belongs to the subject that the pilot picked, or must be confirmed."""

import math
from collections.abc import Callable

import numpy as np

from zoo.live.look_alikes import FORESHORTENING, LookAlikes
from zoo.structures.boxes import Array, Image, centres, mean_sides
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.camera import CameraMotion

REACH, REACH_PER_SECOND, MAX_REACH = 1.0, 2.0, 2.5
"""How far a subject can move against the background, in its own sizes: at once, per second, and at most."""
MIN_SIZE, MAX_RESIZE = 0.02, 1.7
"""The smallest size that counts, in image widths, and the largest ratio of two boxes' sizes."""
STEADY = 0.4
"""The fraction of `REACH` beyond which a box has hopped, perhaps to a neighbour."""


class Continuity:
    """Splits a follower's boxes into unbroken tracks. The first is confirmed, as the pilot picked it.

    A box that jumps or changes size counts as a miss. A track breaks after `max_unseen` seconds of misses, or
    `max_gap` without a frame, and where a look-alike that `detect` finds could as well be the subject.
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
        self._detect, self._max_unseen, self._max_gap = detect, max_unseen, max_gap
        self._camera, self._look_alikes = (
            CameraMotion(side=320, corners=60),
            LookAlikes(detect, frame.image, box),
        )
        self._previous = self._last_seen = frame
        self._box, self._centre = box, centres(box)
        self._first_jump = math.inf
        """Seconds from the last box to a jump. The reach stops growing there, to exclude a neighbour."""

    def update(self, frame: Frame, box: Array | None) -> bool:
        """Whether the follower's `box`, None unless it is tracking, belongs to `track` or begins it."""
        unseen, was_missed = frame.time - self._last_seen.time, self._previous is not self._last_seen
        expired = unseen > (self._max_unseen if was_missed else self._max_gap)
        # Optical flow is needed only where the box alone does not show that the track goes on.
        if not expired and (box is None or was_missed or not self._in_reach(box, frame, unseen, STEADY)):
            self._follow_camera(frame.image)
        self._previous = frame
        if box is None:
            return False
        if not (expired or self._in_reach(box, frame, min(unseen, self._first_jump))):
            self._first_jump = min(unseen, self._first_jump)
            return False
        is_steady = not was_missed and self._in_reach(box, frame, unseen, STEADY)
        is_ambiguous = expired or (not is_steady and self._has_rival(box, frame, unseen))
        if is_ambiguous or self._look_alikes.has_swapped(frame, box):
            self.track = frame.index
            self._look_alikes.forget()
        self._last_seen, self._box, self._centre, self._first_jump = frame, box, centres(box), math.inf
        return True

    def _follow_camera(self, image: Image) -> None:
        self._camera.reset()
        self._camera(self._previous.image, self._box[None])
        if (warp := self._camera(image, self._box[None])) is not None:
            self._centre = warp[:, :2] @ self._centre + warp[:, 2]

    def _in_reach(self, box: Array, frame: Frame, unseen: float, fraction: float = 1.0) -> bool:
        size = max(float(mean_sides(self._box)), MIN_SIZE * frame.image.shape[1])
        moved = np.linalg.norm((centres(box) - self._centre) * (1, FORESHORTENING)) / size
        resized = np.abs(np.log(box[2:].max() / self._box[2:].max()))
        return bool(
            moved <= min(fraction * REACH + REACH_PER_SECOND * unseen, MAX_REACH)
            and resized < np.log(MAX_RESIZE)
        )

    def _has_rival(self, box: Array, frame: Frame, unseen: float) -> bool:
        return any(self._in_reach(other, frame, unseen) for other in self._look_alikes.find(frame, box))
