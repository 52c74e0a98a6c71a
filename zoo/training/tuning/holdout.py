"""Dividing labelled clips into those that a search fits and those that check its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from omegaconf import DictConfig

from zoo.errors import InputError
from zoo.validation import check_choice, check_number
from zoo.video.files import natural_key

MIN_SEQUENCES = 4
"""From this many, whole sequences are held out by default."""

Objective = Callable[[DictConfig], dict[str, float]]
"""Builds a tracker from a config, runs it on some clips, and gives its scores."""


class Clip(Protocol):
    """Labelled frames to run on."""

    @property
    def origin(self) -> tuple[Path, str]:
        """Its label file and its sequence's name. Clips of one origin share frames."""

    def divided(self, share: float) -> tuple[Self, Self]:
        """Its first frames, and the last `share` of them as a sequence of its own."""


C = TypeVar("C", bound=Clip)


@dataclass(frozen=True)
class Split(Generic[C]):
    """`description` says what is held out."""

    fitted: Sequence[C]
    held_out: Sequence[C]
    description: str


@dataclass(frozen=True)
class Holdout:
    """The last `share` of the `sequences` or of each one's `frames`; or the `other` set as a whole."""

    share: float = 0.3
    by: str = "auto"
    other: Path | None = None

    def __post_init__(self) -> None:
        check_number("--holdout", self.share, 0.05, 0.95)
        check_choice("--split", self.by, ("auto", "sequences", "frames"))
        if self.other and (self.share, self.by) != (Holdout.share, Holdout.by):
            raise InputError("--holdout and --split have no effect with --holdout-set")

    def split(self, truth: Path, read: Callable[[Path], Sequence[C]]) -> Split[C]:
        """Divide the clips that `read` finds in `truth`."""
        clips = read(truth)
        origins = sorted({clip.origin for clip in clips}, key=lambda origin: natural_key(origin[1]))
        if self.other:
            others = read(self.other)
            for clip in others:
                if clip.origin in origins:
                    raise InputError(f"{clip.origin[0]}: is in both sets, so it would not be held out")
            return Split(clips, others, f"the sequences of {self.other}")
        if self.by == "frames" or (self.by == "auto" and len(origins) < MIN_SEQUENCES):
            fitted, held_out = zip(*(clip.divided(self.share) for clip in clips), strict=True)
            return Split(fitted, held_out, f"the last {self.share:.0%} of each sequence's frames")
        if len(origins) == 1:
            raise InputError(f"{truth}: holds one sequence; hold out frames, or name a --holdout-set")
        # The last by name and not a random sample, since neighbours are often views of one scene.
        last = origins[-min(max(round(self.share * len(origins)), 1), len(origins) - 1) :]
        names = ", ".join(name for _, name in last[:8]) + ", ..." * (len(last) > 8)
        return Split(
            [clip for clip in clips if clip.origin not in last],
            [clip for clip in clips if clip.origin in last],
            f"{len(last)} of {len(origins)} sequences ({names})",
        )
