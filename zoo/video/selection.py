"""A start, an end and a stride, each in frames or in seconds."""

import math
import re
from dataclasses import dataclass

from zoo.errors import InputError

_TOLERANCE = 1e-3  # seconds: Matroska rounds its timestamps to this
_SECONDS = re.compile(r"(\d{1,9}\.?\d*|\.\d+)\s*s", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):([0-5]\d(?:\.\d+)?)", re.ASCII)


class NoFrames(InputError):
    """A source has none of the frames that were asked for."""


@dataclass(frozen=True)
class Seconds:
    """A time or a duration, where a plain integer is a number of frames."""

    value: float

    def __str__(self) -> str:
        return f"{self.value:.12g}s"


def parse_position(option: str, text: str | int) -> int | Seconds:
    """`300` is frames; `12.5s`, `1:30` and `1:02:30` are times."""
    text = str(text).strip()
    if re.fullmatch(r"[0-9]{1,12}", text) and int(text) > 0:
        return int(text)
    if match := _SECONDS.fullmatch(text):
        return Seconds(float(match[1]))
    if match := _CLOCK.fullmatch(text):
        return Seconds(3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3]))
    raise InputError(
        f"{option} must be a whole number of at least 1, in frames, or a time such as 12.5s or 1:30, "
        f"not {text!r}"
    )


@dataclass(frozen=True)
class Selection:
    """Frames count from 1, and the `end` frame is the last. A frame at the `end` time is left out."""

    start: int | Seconds = 1
    end: int | Seconds | None = None
    stride: int | Seconds = 1
    lead_in: bool = False
    """Whether the frames before `start` are chosen too, at the same stride."""

    @classmethod
    def parse(cls, start: str | int | None, end: str | int | None, stride: str | int | None) -> "Selection":
        """From the values of `--start`, `--end` and `--stride`."""
        first = 1 if start is None else parse_position("--start", start)
        last = None if end is None else parse_position("--end", end)
        step = 1 if stride is None else parse_position("--stride", stride)
        if step == Seconds(0):
            raise InputError("--stride must be more than 0s")
        frames = isinstance(first, int) and isinstance(last, int) and last < first
        times = isinstance(last, Seconds) and last.value <= (first.value if isinstance(first, Seconds) else 0)
        if frames or times:
            raise InputError(f"--end {last} does not come after --start {first}")
        return cls(first, last, step)

    def record(self) -> dict[str, int | str | None]:
        """For `run.json`, as `parse` reads it."""
        values = {"start": self.start, "end": self.end, "stride": self.stride}
        return {name: str(value) if isinstance(value, Seconds) else value for name, value in values.items()}

    def numbers(self, rate: float, count: int) -> range:
        """The chosen frames of `count` that are evenly spaced in time. The stride is rounded to frames."""
        start, end, stride = self.start, self.end, self.stride
        if isinstance(start, Seconds):
            start = max(0, math.ceil((start.value - _TOLERANCE) * rate)) + 1
        if isinstance(end, Seconds):
            end = math.ceil((end.value - _TOLERANCE) * rate)
        if isinstance(stride, Seconds):
            stride = max(1, round(stride.value * rate))
        return range(1 if self.lead_in else start, (count if end is None else min(end, count)) + 1, stride)

    def count(self, rate: float, count: int | None) -> int | None:
        """About how many frames it takes of `count`, for a progress bar."""
        return count and len(self.numbers(rate, count))

    def rate(self, rate: float) -> float:
        """The chosen frames a second, of a source's `rate`."""
        return min(rate, 1 / self.stride.value) if isinstance(self.stride, Seconds) else rate / self.stride

    def is_past(self, index: int, time: float) -> bool:
        """Whether the frame at `index`, from 0, comes after the end."""
        end = self.end
        return end is not None and (
            time >= end.value - _TOLERANCE if isinstance(end, Seconds) else index >= end
        )

    def is_before(self, index: int, time: float) -> bool:
        """Whether that frame comes before the start."""
        start = self.start
        return time < start.value - _TOLERANCE if isinstance(start, Seconds) else index + 1 < start

    def nothing_in(self, source: object) -> NoFrames:
        """The error for a source that has none of the frames."""
        end = "" if self.end is None else f" to --end {self.end}"
        return NoFrames(f"{source}: has no frames from --start {self.start}{end}")


WHOLE = Selection()


class Selector:
    """Says which frames of one pass a selection takes. Call it on each, in order, until one `is_past`."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._due = selection, -math.inf
        self.started = False

    def __call__(self, index: int, time: float) -> bool:
        selection, stride = self._selection, self._selection.stride
        if not self.started and not selection.is_before(index, time):
            self.started, self._due = True, -math.inf
        if not (self.started or selection.lead_in):
            return False
        at, step = (time, stride.value) if isinstance(stride, Seconds) else (index, stride)
        if at < self._due - _TOLERANCE:
            return False
        # Due times stay on one grid, so that the rounding to frames does not add up.
        self._due = self._due + step if at < self._due + step else at + step
        return True
