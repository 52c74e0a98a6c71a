"""The stateful tracker around the template network."""

import math
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.ops.crops import as_batch, crop
from zoo.runtime import load_network
from zoo.structures.boxes import Array, Image, centres, from_centres, units
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import Steerable, inside

STEERED_REACH = 0.6
"""A loop predicts the subject's place better, so only this share of the reach is left."""
SURE, REFRESH = 0.8, 5
"""The subject's latest look is taken at this confidence, and at most once in this many frames."""


class TemplateMatcher(Steerable):
    """Runs a `task=sot` network on a window around the subject's last place.

    `reach` is the spread of the subject's expected move, in units of its `√(w·h)`. `size_rate` is how fast
    the box takes up a new size, and `momentum` the share of the last move that is expected again. Under a
    confidence of `doubt` the window stays where it is, so that an occluder does not carry it off.
    `memory` is the share of the subject's latest look in the template. The rest stays its first look, so
    that errors do not add up. A steady subject is first looked for in the window's middle alone, and the
    rest is searched unless that look has a confidence over `near`; 1 always searches the whole window.
    """

    def __init__(
        self,
        weights: str | Path,
        device: str,
        reach: float,
        size_rate: float,
        momentum: float,
        memory: float,
        doubt: float,
        near: float = 1.0,
    ) -> None:
        if not (reach > 0 and all(0 <= share <= 1 for share in (size_rate, momentum, memory, doubt, near))):
            raise InputError(
                "tracker.reach must be positive; size_rate, momentum, memory, doubt, near, 0 to 1"
            )
        self.network = load_network(weights, "sot", device)
        self.reach, self.size_rate, self.momentum = reach, size_rate, momentum
        self.memory, self.doubt, self.near = memory, doubt, near
        settings = self.network.settings
        self._template_size, self._search_size = settings["template_size"], settings["search_size"]
        self._factor, self._near_size = settings["search_factor"], settings.get("near_size")

    def begin(self, image: Image, box: Array) -> None:
        self._template = self._first = self._describe(image, box)
        self._move, self._age, self._missed, self._steady = np.zeros(2), 0, 0, False

    def step(self, image: Image, last: Array) -> tuple[Estimate, Array]:
        expected = inside(from_centres(centres(last) + self.momentum * self._move, last[2:]), image)
        # Each missed frame widens the expected move, as a random walk's.
        found = self._locate(image, expected, self.reach * math.sqrt(1 + self._missed))
        if found.confidence < self.doubt:
            self._move, self._missed = np.zeros(2), self._missed + 1
            return Estimate(from_centres(centres(found.box), last[2:]), found.confidence), last
        self._move, self._missed = centres(found.box) - centres(last), 0
        if found.confidence > SURE:
            self.learn(image, found.box)
        else:
            self._age += 1
        return found, found.box

    def look(self, image: Image, expected: Array) -> Estimate:
        return self._locate(image, expected, STEERED_REACH * self.reach)

    def learn(self, image: Image, box: Array) -> None:
        self._age += 1
        if self.memory and self._age >= REFRESH:
            looks = zip(self._first, self._describe(image, box), strict=True)
            size, tokens, embeddings = (first + self.memory * (latest - first) for first, latest in looks)
            self._template = [size, tokens, embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True)]
            self._age = 0

    def _zoom(self, box: Array) -> float:
        """The network's pixels to one of the image's."""
        return float(self._search_size / (self._factor * units(box)))

    def _window(self, image: Image, box: Array, side: int) -> np.ndarray:
        return as_batch(crop(image, centres(box), side / self._zoom(box), side))

    def _describe(self, image: Image, box: Array) -> list[np.ndarray]:
        size = (box[2:] * self._zoom(box))[None].astype(np.float32)
        return [size, *self.network.run("template", self._window(image, box, self._template_size), size)]

    def _locate(self, image: Image, expected: Array, reach: float) -> Estimate:
        if self._steady and self._near_size:
            found = self._search("near", self._near_size, image, expected, reach)
            if self._is_near(found, expected):
                return found
        found = self._search("model", self._search_size, image, expected, reach)
        self._steady = self._is_near(found, expected)
        return found

    def _is_near(self, found: Estimate, expected: Array) -> bool:
        """Whether the window's middle is enough to see `found`."""
        if self._near_size is None or found.confidence <= self.near:
            return False
        (x, y, w, h), middle = found.box.tolist(), centres(expected).tolist()
        farthest = max(middle[0] - x, x + w - middle[0], middle[1] - y, y + h - middle[1])
        return bool(farthest * self._zoom(expected) < self._near_size / 2)

    def _search(self, graph: str, side: int, image: Image, expected: Array, reach: float) -> Estimate:
        search, unit, zoom = self._window(image, expected, side), units(expected), self._zoom(expected)
        scores, boxes = (output[0] for output in self.network.run(graph, search, *self._template))
        chances = scores[:-1].astype(float) + 1e-12
        offsets = (centres(boxes) - side / 2) / zoom
        best = np.argmax(np.log(chances) - np.square(offsets / (reach * unit)).sum(axis=1) / 2)
        # Neighbouring cells share one subject's chance, and their boxes agree.
        votes = chances * (np.abs(offsets - offsets[best]) < 0.3 * unit).all(axis=1)
        total = float(votes.sum())
        offset, size, confidence = votes @ offsets / total, votes @ boxes[:, 2:] / total, min(1.0, total)
        size = expected[2:] * (size / zoom / expected[2:]) ** (self.size_rate * confidence)
        return Estimate(inside(from_centres(centres(expected) + offset, size), image), confidence)
