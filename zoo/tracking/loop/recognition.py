"""After a crossing or a break, the track may be on another object until it is recognised again."""

from zoo.tracking.loop.tuning import Tuning

USUAL_RATE, RECENT_RATE, INITIAL_IDENTITY = 0.1, 0.4, 3.0


class Recognition:
    """Compares the identity score since such an event with the usual one before it.

    While it is `pending`, the loop updates no template, so the comparison is with what was known beforehand.
    """

    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self.start()

    def start(self) -> None:
        self.pending, self._usual, self._recent, self._clear = False, INITIAL_IDENTITY, INITIAL_IDENTITY, 0.0

    def update(self, identity: float, ambiguous: bool, elapsed: float) -> None:
        """The tracked box has this `identity`. It is `ambiguous` if it overlaps an object, or jumped."""
        self._recent += (1 if ambiguous else RECENT_RATE) * (identity - self._recent)
        if ambiguous:
            self.pending, self._clear = True, 0.0
        elif self.pending:
            self._clear += elapsed
            recognised = self._recent > self._usual - self.tuning.recognition_margin
            # A subject may come out of an occlusion with another side to the camera.
            overdue = self._clear > self.tuning.recognition_time and self._recent > self.tuning.min_identity
            self.pending = not (recognised or overdue)
        else:
            self._usual += USUAL_RATE * (identity - self._usual)
