"""`tracker=mamba`: the stateful tracker around the template network."""

import math
from pathlib import Path

import numpy as np

from zoo.detection.cells import suppress
from zoo.ops.crops import as_batch, crop
from zoo.runtime import load_network
from zoo.structures.boxes import Array, Image, centres, from_centres, iou, mean_sides
from zoo.structures.detections import Detections
from zoo.tracking.single.base import Estimate
from zoo.tracking.single.steering import Steerable, inside
from zoo.validation import check_integer, check_number

STEERED_REACH = 0.6
"""A loop predicts the subject's position better, so `reach` is scaled by this."""
UPDATE_CONFIDENCE = 0.8
"""The template is updated above this confidence."""
PEAK_THRESHOLD, PEAK_IOU, MAX_PEAKS = 0.2, 0.15, 4


class TemplateMatcher(Steerable):
    """Runs a `task=sot` network on a search window around the subject's last position.

    `reach` is the standard deviation of the motion prior, in units of the subject's `√(w·h)`. `size_rate` is
    the update rate of the box's size, and `momentum` the fraction of the last displacement that is predicted
    again. Below a confidence of `doubt` the window does not move, so that it does not follow an occluder.
    `memory` is the weight of the latest appearance in the template, which is renewed at most once in
    `interval` frames. The rest is the initial appearance, which limits drift.
    A steady subject is first searched for in the window's centre, and in the whole window only if that
    confidence is at most `near`; 1 always searches the whole window.
    `size_gain` multiplies the predicted sides, to correct a network's bias.
    """

    def __init__(
        self,
        weights: str | Path = "mamba_tracker",
        device: str = "auto",
        reach: float = 1.0,
        size_rate: float = 0.4,
        momentum: float = 0.3,
        memory: float = 0.45,
        doubt: float = 0.3,
        near: float = 0.8,
        size_gain: float = 1.0,
        interval: int = 5,
    ) -> None:
        self.reach = check_number("tracker.reach", reach, 0, strict=True)
        self.size_rate = check_number("tracker.size_rate", size_rate, 0, 1)
        self.momentum = check_number("tracker.momentum", momentum, 0, 1)
        self.memory = check_number("tracker.memory", memory, 0, 1)
        self.doubt = check_number("tracker.doubt", doubt, 0, 1)
        self.near = check_number("tracker.near", near, 0, 1)
        self.size_gain = check_number("tracker.size_gain", size_gain, 0.5, 2)
        self.interval = check_integer("tracker.interval", interval, 1)
        self.network = load_network(weights, "sot", device)
        settings = self.network.settings
        self._template_size, self._search_size = settings["template_size"], settings["search_size"]
        self._factor, self._near_size = settings["search_factor"], settings.get("near_size")

    def begin(self, image: Image, box: Array) -> None:
        self._template = self._first = self._encode_template(image, box)
        self._displacement, self._age, self._missed, self._steady = np.zeros(2), 0, 0, False

    def step(self, image: Image, last: Array) -> tuple[Estimate, Array]:
        expected = inside(from_centres(centres(last) + self.momentum * self._displacement, last[2:]), image)
        # Each missed frame widens the motion prior, as in a random walk.
        found = self._locate(image, expected, self.reach * math.sqrt(1 + self._missed), peaks=False)
        if found.confidence < self.doubt:
            self._displacement, self._missed = np.zeros(2), self._missed + 1
            return Estimate(from_centres(centres(found.box), last[2:]), found.confidence), last
        self._displacement, self._missed = centres(found.box) - centres(last), 0
        if found.confidence > UPDATE_CONFIDENCE:
            self.learn(image, found.box)
        else:
            self._age += 1
        return found, found.box

    def look(self, image: Image, expected: Array) -> Estimate:
        return self._locate(image, expected, STEERED_REACH * self.reach, peaks=True)

    def learn(self, image: Image, box: Array) -> None:
        self._age += 1
        if self.memory and self._age >= self.interval:
            pairs = zip(self._first, self._encode_template(image, box), strict=True)
            size, tokens, embeddings = (first + self.memory * (latest - first) for first, latest in pairs)
            self._template = [size, tokens, embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True)]
            self._age = 0

    def _zoom(self, box: Array) -> float:
        """Network pixels per image pixel."""
        return float(self._search_size / (self._factor * math.sqrt(box[2] * box[3])))

    def _encode_template(self, image: Image, box: Array) -> list[np.ndarray]:
        zoom, side = self._zoom(box), self._template_size
        template = as_batch(crop(image, centres(box), side / zoom, side))
        size = (box[2:] * zoom)[None].astype(np.float32)
        return [size, *self.network.run("template", template, size)]

    def _locate(self, image: Image, expected: Array, reach: float, peaks: bool) -> Estimate:
        if self._steady and self._near_size:
            found = self._search("near", self._near_size, image, expected, reach, peaks)
            if self._is_near(found, expected):
                return found
        found = self._search("model", self._search_size, image, expected, reach, peaks)
        self._steady = self._is_near(found, expected)
        return found

    def _is_near(self, found: Estimate, expected: Array) -> bool:
        """Whether the window's centre contains `found`."""
        if self._near_size is None or found.confidence <= self.near:
            return False
        (x, y, w, h), middle = found.box.tolist(), centres(expected).tolist()
        farthest = max(middle[0] - x, x + w - middle[0], middle[1] - y, y + h - middle[1])
        return bool(farthest * self._zoom(expected) < self._near_size / 2)

    def _search(
        self, graph: str, side: int, image: Image, expected: Array, reach: float, peaks: bool
    ) -> Estimate:
        unit, zoom, middle = mean_sides(expected), self._zoom(expected), centres(expected)
        search = as_batch(crop(image, middle, side / zoom, side))
        scores, boxes = (output[0] for output in self.network.run(graph, search, *self._template))
        probabilities = scores[:-1].astype(float) + 1e-12
        offsets = (centres(boxes) - side / 2) / zoom
        best = np.argmax(np.log(probabilities) - np.square(offsets / (reach * unit)).sum(axis=1) / 2)
        # Neighbouring cells share one subject's probability, and their boxes agree.
        votes = probabilities * (np.abs(offsets - offsets[best]) < 0.3 * unit).all(axis=1)
        total = float(votes.sum())
        offset, size, confidence = votes @ offsets / total, votes @ boxes[:, 2:] / total, min(1.0, total)
        size = expected[2:] * (self.size_gain * size / zoom / expected[2:]) ** (self.size_rate * confidence)
        box = inside(from_centres(middle + offset, size), image)
        if not peaks:
            return Estimate(box, confidence)
        found = from_centres(middle + offsets, boxes[:, 2:] / zoom)
        return Estimate(box, confidence, peaks=_secondary_peaks(found, probabilities, float(scores[-1]), box))


def _secondary_peaks(boxes: Array, probabilities: Array, absent: float, box: Array) -> Detections:
    """The cells away from `box`, each with the probability that it would have if it were the only one."""
    alone = probabilities / (probabilities + absent)
    likely = np.flatnonzero(alone > PEAK_THRESHOLD)
    likely = likely[iou(boxes[likely], box) < PEAK_IOU]
    if not len(likely):
        return Detections()
    return suppress(
        Detections(boxes[likely], alone[likely], np.zeros(len(likely), np.int64)).ranked(),
        PEAK_IOU,
        MAX_PEAKS,
    )
