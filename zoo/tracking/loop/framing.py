"""How the detector sees this subject: how surely, and how its boxes differ from the user's."""

import numpy as np

from zoo.structures.boxes import Array, centres, from_centres, iou
from zoo.structures.detections import Detections

SAME = 0.45
"""The IoU at which a detection and a tracker's box show one object."""
RATE = 0.1
OFFSET_TRUST, OFFSET_LOOKS = 0.6, 3
"""This share of the difference in the first looks is taken for the user's intent, and the rest for noise."""
PULL, LEAP_PULL = np.array([0.5, 0.4]), np.array([0.7, 0.7])
"""How far a sure detection draws the tracker's centre and size: along a track, and at a new place."""


class Framing:
    """`strength` is the usual root of the subject's detection score: 0 if the detector does not know it."""

    def start(self, found: Detections, box: Array) -> None:
        """Forget any earlier subject. `found` are the detections around the user's `box`."""
        self.strength, self._looks, self._hits, self._offset = 0.0, 0, 0, np.zeros(4)
        self.learn(found, box)

    def boxes(self, found: Detections) -> Array:
        """The boxes that the user would have drawn around the same objects."""
        size = found.boxes[:, 2:]
        return from_centres(centres(found.boxes) + self._offset[:2] * size, size * np.exp(self._offset[2:]))

    def fuse(self, found: Detections, box: Array, leapt: bool) -> tuple[Array, float]:
        """A tracker's `box` drawn toward its detection, and that detection's score, or 0."""
        best = self._match(found, box)
        if best is None:
            return box, 0.0
        theirs, score = self.boxes(found)[best], float(found.scores[best])
        move, resize = (
            (LEAP_PULL if leapt else PULL) * min(1, np.sqrt(score) / 0.8) * min(1, 2 * self.strength)
        )
        centre = centres(box) + move * (centres(theirs) - centres(box))
        return from_centres(centre, box[2:] * (theirs[2:] / box[2:]) ** resize), score

    def support(self, scores: Array) -> dict[str, Array]:
        """What detections with these scores say for a box, and what their shortfall says against it."""
        roots = np.sqrt(scores)
        return {"detected": roots * self.strength, "undetected": np.maximum(self.strength - roots, 0)}

    def learn(self, found: Detections, box: Array) -> None:
        """The subject is at `box`, by the user's word or the tracker's own."""
        best = self._match(found, box)
        self._looks += 1
        root = 0 if best is None else np.sqrt(found.scores[best])
        self.strength += max(RATE, 1 / self._looks) * (root - self.strength)
        if best is not None and self._looks <= OFFSET_LOOKS:
            self._hits += 1
            size = found.boxes[best, 2:]
            offset = np.concatenate(
                [(centres(box) - centres(found.boxes[best])) / size, np.log(box[2:] / size)]
            )
            self._offset += (OFFSET_TRUST * offset - self._offset) / self._hits

    def _match(self, found: Detections, box: Array) -> int | None:
        overlaps = iou(self.boxes(found), box)
        return int(overlaps.argmax()) if len(found) and overlaps.max() > SAME else None
