"""The appearance model: how much a box resembles the subject, against the distractors that were seen."""

from collections import deque

import numpy as np

from zoo.structures.boxes import Array, Image
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.embedding import DISTANCE_FLOOR, INITIAL_DISTANCE, ColourEmbedder, Embed, log_distance
from zoo.tracking.loop.tuning import Tuning

MAX_DISTRACTORS, RIDGE, USUAL_RATE = 64, 0.1, 0.1
_AROUND = np.array([[-1.1, 0, 0, 0], [1.1, 0, 0, 0], [0, -1.1, 0, 0], [0, 1.1, 0, 0]])
_PARTS = ("colour", "embedding")


class AppearanceModel:
    """A descriptor is a colour histogram, followed by the `embedder`'s vector unless that is one too."""

    def __init__(self, embedder: Embed, bank: Bank, tuning: Tuning) -> None:
        self.embedder = None if isinstance(embedder, ColourEmbedder) else embedder
        self.bank, self.tuning, self.colours = bank, tuning, ColourEmbedder()

    def start(self, image: Image, box: Array) -> None:
        """Take the subject at `box`. The background around it gives the first distractors."""
        boxes = np.vstack([box, box + _AROUND * np.tile(box[2:], 2)])
        colours = self.colours(image, boxes)
        self._parts = [slice(colours.shape[1]), slice(colours.shape[1], None)][: 1 + bool(self.embedder)]
        own, *around = self.describe(image, boxes, colours)
        self.bank.start(own)
        self._background, self._distractors = around, deque[np.ndarray](maxlen=MAX_DISTRACTORS)
        self._pending: deque[tuple[float, np.ndarray, float]] = deque()
        self._usual, self._offered = dict.fromkeys(_PARTS, INITIAL_DISTANCE), -np.inf
        self._models: list[tuple[np.ndarray, float, Array]] = []

    def describe(self, image: Image, boxes: Array, colours: np.ndarray) -> np.ndarray:
        """`(n, width)` descriptors of boxes whose `colours` are known."""
        return colours if self.embedder is None else np.hstack([colours, self.embedder(image, boxes)])

    def colour_distance(self, colours: np.ndarray) -> Array:
        """The log distance of each histogram to the nearest template, pending ones included."""
        templates = np.vstack([self.bank.embeddings, *(entry[1] for entry in self._pending)])
        return np.asarray(log_distance(colours, templates[:, self._parts[0]]).min(axis=1))

    def first_distance(self, colours: np.ndarray) -> Array:
        """The log distance of each histogram to the first appearance."""
        return log_distance(colours, self.bank.embeddings[:1, self._parts[0]])[:, 0]

    def cues(self, descriptors: np.ndarray) -> dict[str, Array]:
        """The inputs of the identity score. For histograms alone, only the `colour_` ones.

        `distance` is the log distance to the two nearest templates, `novelty` its excess over the subject's
        usual one, `first` that to the first appearance, and `margin` how much farther the nearest distractor
        is. `regression` is a kernel ridge regression that gives templates 1 and distractors 0.
        """
        self._models = self._models or [self._fit(part) for part in self._parts]
        cues, count = dict[str, Array](), len(self.bank.embeddings)
        for name, part, (known, width, dual) in zip(_PARTS, self._parts, self._models, strict=False):
            if descriptors[:, part].size:
                distances = log_distance(descriptors[:, part], known)
                own = np.sort(distances[:, :count], axis=1)[:, :2].mean(axis=1)
                cues |= {
                    f"{name}_distance": own,
                    f"{name}_novelty": np.maximum(own - self._usual[name], 0),
                    f"{name}_first": distances[:, 0],
                    f"{name}_margin": distances[:, count:].min(axis=1) - own,
                    f"{name}_regression": np.exp(-(np.exp(distances) - DISTANCE_FLOOR) / width) @ dual,
                }
        return cues

    def learn(self, descriptor: np.ndarray, quality: float, time: float) -> None:
        """This is the subject, as far as can be told at `time`."""
        if time - self._offered >= self.tuning.bank_spacing:
            self._offered = time
            self._pending.append((time + self.tuning.bank_delay, descriptor, quality))
            cues = self.cues(descriptor[None])
            for name in _PARTS[: len(self._parts)]:
                self._usual[name] += USUAL_RATE * (cues[f"{name}_distance"][0] - self._usual[name])
        while self._pending and time >= self._pending[0][0]:
            self.bank.offer(*self._pending.popleft()[1:])
            self._models = []

    def retract(self) -> None:
        """The track has broken, so the pending templates may show what broke it."""
        self._pending.clear()

    def add_distractor(self, image: Image, box: Array, colours: np.ndarray) -> None:
        """The object at `box`, which has those `colours`, is not the subject."""
        self._distractors.extend(self.describe(image, box[None], colours[None]))
        self._models = []

    def _fit(self, part: slice) -> tuple[np.ndarray, float, Array]:
        known = np.vstack([self.bank.embeddings, *self._background, *self._distractors])[:, part].copy()
        distances = 1 - known @ known.T
        width = float(2 * distances.mean() + DISTANCE_FLOOR)
        gram = np.exp(-distances / width) + RIDGE * np.eye(len(known))
        return known, width, np.linalg.solve(gram, np.arange(len(known)) < len(self.bank.embeddings))
