"""Whether a box shows the subject, judged against the looks of the subject and of strangers."""

from collections import deque

import numpy as np

from zoo.structures.boxes import Array, Image
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.embedding import ColourEmbedder, Embed

STRANGERS = 48
SETTLING, SLOW_SETTLING = 0.6, 1.5
"""Seconds for which a look waits for the bank. A track that is going wrong usually shows it by then.
A look that the memory does not recognise waits longer."""
SPACING = 0.3
"""The fewest seconds between two looks in the bank, so that it spans more than a moment."""
NOISE, RIDGE = 0.02, 0.1
WEIGHTS, BIAS = np.array([[1.5, 3.5, -1.8], [4.6, 1.8, -0.5]]), -5.6
"""A logistic regression on the three cues of `_cues`, by embedding and by colour."""
AROUND = np.array([[-1.1, 0, 0, 0], [1.1, 0, 0, 0], [0, -1.1, 0, 0], [0, 1.1, 0, 0]])


class Identity:
    """A look is an embedding followed by a colour histogram."""

    def __init__(self, embedder: Embed, bank: Bank) -> None:
        self.embedder, self.bank, self._colours = embedder, bank, ColourEmbedder()

    def start(self, image: Image, box: Array) -> None:
        """Forget everyone, and take the subject at `box`. What lies around it are the first strangers."""
        own, *around = self.looks(image, np.vstack([box, box + AROUND * np.tile(box[2:], 2)]))
        self.bank.start(own)
        self._strangers = deque(around, maxlen=STRANGERS)
        self._waiting: deque[tuple[float, np.ndarray, float]] = deque()
        self._offered = -np.inf
        self._fit()

    def looks(self, image: Image, boxes: Array) -> np.ndarray:
        """`(n, width)`."""
        embeddings = self.embedder(image, boxes)
        self._parts = slice(embeddings.shape[1]), slice(embeddings.shape[1], None)
        return np.hstack([embeddings, self._colours(image, boxes)])

    def __call__(self, looks: np.ndarray) -> Array:
        """The log odds that each look is the subject's."""
        cues = [self._cues(looks[:, part], index) for index, part in enumerate(self._parts)]
        return np.asarray(BIAS + np.einsum("pc,pcn->n", WEIGHTS, cues))

    def by_colour(self, image: Image, boxes: Array) -> Array:
        """A quick guess at the log odds, without the network."""
        return np.asarray(BIAS / 2 + WEIGHTS[1] @ self._cues(self._colours(image, boxes), 1))

    def confirm(self, look: np.ndarray, confidence: float, time: float, recognised: bool) -> None:
        """This is the subject, as far as can be told by now."""
        if time - self._offered >= SPACING:
            self._offered = time
            self._waiting.append(
                (
                    time + (SETTLING if recognised else SLOW_SETTLING),
                    look,
                    confidence if recognised else confidence / 2,
                )
            )
        while self._waiting and time >= self._waiting[0][0]:
            self.bank.offer(*self._waiting.popleft()[1:])
            self._fit()

    def retract(self) -> None:
        """The track has broken, so its last looks may show what broke it."""
        self._waiting.clear()

    def reject(self, looks: np.ndarray) -> None:
        """These were seen apart from the subject."""
        if len(looks):
            self._strangers.extend(looks)
            self._fit()

    def _fit(self) -> None:
        """For each part of a look, a kernel ridge regression that gives the subject 1 and strangers 0."""
        known, self._models = np.vstack([self.bank.embeddings, *self._strangers]), []
        for part in self._parts:
            distances = 1 - known[:, part] @ known[:, part].T
            width = 2 * distances.mean() + NOISE
            gram = np.exp(-distances / width) + RIDGE * np.eye(len(known))
            dual = np.linalg.solve(gram, np.arange(len(known)) < len(self.bank.embeddings))
            self._models.append((known[:, part], width, dual))

    def _cues(self, vectors: np.ndarray, part: int) -> Array:
        """`(3, n)`: the regression; how much nearer the subject is than any stranger; and how near it is."""
        known, width, dual = self._models[part]
        distances, count = 1 - vectors @ known.T, len(self.bank.embeddings)
        own = np.log(np.sort(distances[:, :count], axis=1)[:, :2].mean(axis=1) + NOISE)
        other = np.log(distances[:, count:].min(axis=1) + NOISE)
        return np.stack([np.exp(-distances / width) @ dual, other - own, own])
