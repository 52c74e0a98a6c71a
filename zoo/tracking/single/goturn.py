"""The stateful tracker around the GOTURN network."""

from pathlib import Path

import numpy as np
from scipy.special import expit

from zoo.ops.crops import as_batch, crop
from zoo.runtime import load_network
from zoo.structures.boxes import Array, Image, centres, from_centres, from_corners
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import Steerable, inside
from zoo.validation import check_number


class GoturnTracker(Steerable):
    """Compares each frame with the one before. `size_rate` is the update rate of the box's size."""

    def __init__(self, weights: str | Path = "goturn", device: str = "auto", size_rate: float = 0.2) -> None:
        check_number("tracker.size_rate", size_rate, 0, 1)
        self.network, self.size_rate = load_network(weights, "goturn", device), size_rate
        self._size, self._context = self.network.settings["size"], self.network.settings["context"]

    def begin(self, image: Image, box: Array) -> None:
        self.learn(image, box)

    def look(self, image: Image, expected: Array) -> Estimate:
        corners, presence = self.network.run("model", self._previous, self._window(image, expected))
        box = from_corners((corners[0] - 0.5) * self._context)  # in units of the expected box
        size = expected[2:] * np.maximum(box[2:], 0.1) ** self.size_rate
        found = from_centres(centres(expected) + centres(box) * expected[2:], size)
        return Estimate(inside(found, image), float(expit(presence[0])))

    def learn(self, image: Image, box: Array) -> None:
        self._previous = self._window(image, box)

    def _window(self, image: Image, box: Array) -> np.ndarray:
        return as_batch(crop(image, centres(box), self._context * box[2:], self._size))
