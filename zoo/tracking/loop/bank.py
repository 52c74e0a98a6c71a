"""The template bank of the subject's embeddings: equations 12 and 14 of the closed-loop paper."""

import numpy as np

from zoo.validation import check_integer, check_number


class Bank:
    """Holds up to `capacity` embeddings, each admitted with a score over `quality`.

    A new embedding replaces the one with the lowest score, if it scores higher. The first is never replaced,
    so that drift cannot erase the subject. Scores decay by the factor `ageing` at each offer; otherwise a
    bank full of high scores would stop updating.
    """

    def __init__(self, capacity: int = 20, quality: float = 0.6, ageing: float = 0.98) -> None:
        self.capacity = check_integer("loop.bank.capacity", capacity, 2, 1000)
        self.quality = check_number("loop.bank.quality", quality, 0, 1)
        self.ageing = check_number("loop.bank.ageing", ageing, 0, 1)

    def start(self, embedding: np.ndarray) -> None:
        """Empty the bank, and store the initial embedding."""
        self.embeddings, self._scores = embedding[None].copy(), np.zeros(0)

    def offer(self, embedding: np.ndarray, score: float) -> None:
        """Admit `embedding`, if its score is high enough."""
        self._scores *= self.ageing
        if score <= self.quality:
            return
        if len(self.embeddings) < self.capacity:
            self.embeddings, self._scores = (
                np.vstack([self.embeddings, embedding]),
                np.append(self._scores, score),
            )
        elif score > self._scores[worst := self._scores.argmin()]:
            self.embeddings[1 + worst], self._scores[worst] = embedding, score

    def similarity(self, embeddings: np.ndarray) -> np.ndarray:
        """For each of `(n, width)` embeddings, its highest cosine with one in the bank."""
        return np.asarray((embeddings @ self.embeddings.T).max(axis=1))
