"""The default loop's state machine. It sees no images: only a summary of each frame's best candidate."""

from dataclasses import dataclass
from enum import Enum, auto

from zoo.tracking.loop.tuning import Tuning


class Phase(Enum):
    TRACKING = auto()
    OCCLUDED = auto()
    """Just missed. The motion model stands in, and one good candidate within reach resumes the track."""
    LOST = auto()
    CONFIRMING = auto()
    """Lost, with a candidate that has yet to pass in enough consecutive frames."""


@dataclass(frozen=True)
class Measurement:
    """What one frame showed."""

    probability: float = 0.0
    """That its best candidate is the subject."""
    continues: bool = False
    """Whether that candidate is the last frame's."""
    out_of_reach: bool = False
    covered: bool = False
    """Whether a distractor hides the subject's predicted box."""
    exited: bool = False
    """Whether the subject has left the image."""


@dataclass
class StateMachine:
    """The thresholds are `DefaultLoop`'s."""

    lost_below: float
    found_above: float
    sure: float
    patience: float
    tuning: Tuning

    def __post_init__(self) -> None:
        self.start()

    def start(self) -> None:
        """The user has shown the subject."""
        self.phase, self.probability, self.missing = Phase.TRACKING, 1.0, 0.0
        self.resumptions, self._passes, self._probation = 0, 0, 0.0

    @property
    def is_lost(self) -> bool:
        """Whether the subject's position is unknown."""
        return self.phase in (Phase.LOST, Phase.CONFIRMING)

    @property
    def is_settled(self) -> bool:
        """Whether the track is reliable enough to tell other objects from the subject."""
        return (
            self.phase is Phase.TRACKING and self._probation <= 0 and self.probability >= self.tuning.settled
        )

    @property
    def may_learn(self) -> bool:
        """Whether it is also reliable enough to update the subject's models."""
        return self.is_settled and self.probability >= self.sure

    def lose(self) -> None:
        """The subject's last position says nothing any more."""
        if not self.is_lost:
            self.phase = Phase.LOST

    def wait(self, elapsed: float) -> None:
        """A frame passes in which the lost subject is not searched for."""
        self.missing += elapsed

    def update(self, seen: Measurement, elapsed: float) -> Phase:
        """Advance by one frame, `elapsed` seconds after the last."""
        self.probability, passes = seen.probability, seen.probability >= self.found_above
        if self.phase is Phase.TRACKING and seen.continues and seen.probability >= self.lost_below:
            self._probation -= seen.probability >= self.tuning.settled
            return self.phase
        self._probation = self.tuning.probation_frames
        self._passes = passes * (1 + self._passes * (self.phase is Phase.CONFIRMING and seen.continues))
        if (
            self._passes >= (self.tuning.confirm_frames if self.is_lost or seen.out_of_reach else 1)
            and passes
        ):
            self.phase, self.missing, self.resumptions = Phase.TRACKING, 0.0, self.resumptions + 1
            return self.phase
        self.missing += elapsed
        patience = max(self.patience, seen.covered * self.tuning.occluded_patience)
        if passes:
            self.phase = Phase.CONFIRMING
        elif self.is_lost or seen.exited or self.missing >= patience:
            self.phase = Phase.LOST
        else:
            self.phase = Phase.OCCLUDED
        return self.phase
