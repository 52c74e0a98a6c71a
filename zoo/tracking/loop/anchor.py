"""Keeps the box on what was picked. A tracker that updates on its own boxes could grow without end."""

import numpy as np

from zoo.structures.boxes import Array, Image, centres, from_centres
from zoo.tracking.loop.appearance import AppearanceModel
from zoo.tracking.loop.tuning import Tuning

RATE, TOLERANCE = 0.3, 0.1
CHECKED_CHANGE = 0.05
"""The log size ratio from which a change needs the detector or the first appearance to support it."""
_CORNERS = np.array([[0, 0], [-1, -1], [-1, 1], [1, -1], [1, 1]]) / 2


class SizeAnchor:
    """`size` follows the box, up to the last size that a detection or the first appearance supported."""

    def __init__(self, appearance: AppearanceModel, tuning: Tuning) -> None:
        self.appearance, self.tuning = appearance, tuning

    def start(self, box: Array) -> None:
        self.size = self._supported = box[2:]

    def advance(self, warp: Array) -> None:
        """The camera's zoom changes the subject's size too."""
        zoom = np.linalg.norm(warp[:, :2], axis=0)
        self.size, self._supported = self.size * zoom, self._supported * zoom

    def limit(self, box: Array) -> Array:
        """`box`, with sides no more than `max_growth` times the anchor's."""
        return from_centres(centres(box), np.minimum(box[2:], self.size * self.tuning.max_growth))

    def check(self, image: Image, box: Array, detected: bool) -> Array:
        """Move the anchor toward `box`, or `box` toward a part that is more like the first appearance."""
        moved = self.size * (box[2:] / self.size) ** RATE
        if not detected:
            if np.log(box[2:] / self.size).max() <= CHECKED_CHANGE:  # small changes must not add up unchecked
                self.size = np.minimum(moved, self._supported)
                return box
            size = np.minimum(box[2:], self.size)
            parts = from_centres(
                centres(box) + _CORNERS * (box[2:] - size), np.tile(size, (len(_CORNERS), 1))
            )
            whole, *distances = self.appearance.first_distance(
                self.appearance.colours(image, np.vstack([box, parts]))
            )
            if min(distances) < whole - TOLERANCE:
                return np.asarray(box + RATE * (parts[np.argmin(distances)] - box))
            if whole > min(self.tuning.first_distance, min(distances) - TOLERANCE):
                self.size = self.size * (size / self.size) ** RATE
                return box
        self.size = self._supported = moved
        return box
