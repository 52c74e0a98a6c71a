"""The bank of the subject's looks: equations 12 and 14 of the closed-loop paper."""

import numpy as np

from zoo.validation import check_number


class Bank:
    """Holds up to `capacity` looks, each admitted with a score over `quality`.

    A new look replaces the one with the lowest score, if it beats that. The first look stays for good, so
    that drift cannot erase the subject. Scores fall by the factor `ageing` at each offer, or the bank would
    freeze once it is full of good ones.
    """

    def __init__(self, capacity: int, quality: float, ageing: float) -> None:
        check_number("loop.bank.capacity", capacity, 2, 1000)
        check_number("loop.bank.quality", quality, 0, 1)
        check_number("loop.bank.ageing", ageing, 0, 1)
        self.capacity, self.quality, self.ageing = capacity, quality, ageing

    def start(self, look: np.ndarray) -> None:
        """Forget all, and keep this look."""
        self.looks, self._scores = look[None].copy(), np.zeros(0)

    def offer(self, look: np.ndarray, score: float) -> None:
        """Admit `look`, if it is good enough."""
        self._scores *= self.ageing
        if score <= self.quality:
            return
        if len(self.looks) < self.capacity:
            self.looks, self._scores = np.vstack([self.looks, look]), np.append(self._scores, score)
        elif score > self._scores[worst := self._scores.argmin()]:
            self.looks[1 + worst], self._scores[worst] = look, score

    def similarity(self, looks: np.ndarray) -> np.ndarray:
        """For each of `(n, width)` looks, its highest cosine with one in the bank."""
        return np.asarray((looks @ self.looks.T).max(axis=1))
