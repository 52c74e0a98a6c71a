"""Counting the frames that a damaged or cut-off video has lost."""

from collections import deque
from pathlib import Path

import av

NEARBY = 20
"""A gap in the timestamps this many frames from a sign of damage is a loss, and not a variable frame rate.
H.264 and HEVC reorder up to 16."""
_SEGMENT = bytes.fromhex("18538067")  # Matroska's element that holds everything after the header


class Damage:
    """Hears of one pass's packets, errors and frames. Times are the stream's own, in seconds."""

    def __init__(self, rate: float) -> None:
        self.decoded = 0
        self.skipped = 0
        """The frames lost between decoded ones, which shift the numbers of those that follow."""
        self.first_skip: int | None = None
        """How many frames came before the first of those."""
        self._rate, self._errors, self._corrupt, self._at_ends, self._cut_off = rate, 0, 0, 0, False
        self._flagged: list[int] = []
        self._waiting: deque[float] = deque(maxlen=1024)
        self._passed: deque[float] = deque(maxlen=NEARBY)
        self._gaps: deque[tuple[int, int]] = deque(maxlen=NEARBY)
        self._last: float | None = None
        self._sign: int | None = None
        self._unstamped = 0

    def packet(self, stamp: float | None, corrupt: bool) -> None:
        """A packet goes to the decoder."""
        if stamp is not None:
            self._waiting.append(stamp)
        if corrupt:
            self._flagged.append(self.decoded)
            self._suspect()

    def error(self) -> None:
        """The decoder has refused a packet."""
        self._errors += 1
        if self._flagged[-1:] == [self.decoded]:
            self._flagged.pop()
        self._suspect()

    def is_late(self, stamp: float | None) -> bool:
        """Whether later frames have overtaken this one, as they do when a key frame is lost."""
        return stamp in self._passed

    def frame(self, stamp: float | None, corrupt: bool, joined: bool) -> None:
        """A frame has come out. `joined` says that the clock has jumped to another recording's."""
        if corrupt:
            self._corrupt += 1
            self._suspect()
        if stamp is not None and self.is_late(stamp):
            self._passed.remove(stamp)
            self.skipped = max(0, self.skipped - 1)
        elif stamp is not None:
            self._account(stamp, joined)
            self._last, self._unstamped = stamp, 0
        else:
            self._unstamped += 1
        self.decoded += 1

    def end(self, missing: int, cut_off: bool, reordered: bool) -> None:
        """The file has ended, `missing` frames before it says that it does."""
        # Frames are stored before the B-frames that precede them, so a cut leaves a last gap.
        last_gap = reordered and len(self._gaps) == 1 and self._gaps[0][0] >= self.decoded - 2
        if cut_off or missing > 0 or last_gap:
            self._cut_off = True
            self._suspect()
        if self._last is not None:
            missing += self._undecoded([stamp for stamp in self._waiting if stamp > self._last], self._last)
        self._at_ends += missing
        self._waiting.clear()

    def summary(self) -> str | None:
        """What went wrong, if anything did."""
        lost = max(self.skipped + self._at_ends, self._errors)
        damaged = max(self._corrupt, len(self._flagged))
        if not (lost or damaged or self._cut_off):
            return None
        if not (lost or damaged):
            return f"cut off inside its last frame: {self.decoded} frames were read, and 1 is lost or damaged"
        said = f"{'cut off' if self._cut_off else 'damaged'}: {self.decoded} frames were read"
        said += f", and {lost} could not be decoded"
        if damaged:
            said += f"; {damaged} of those read may show errors"
        if self.first_skip is not None:
            said += f"; frame numbers after {self.first_skip} leave out the lost frames"
        return said

    def _account(self, stamp: float, joined: bool) -> None:
        waiting, last = list(self._waiting), self._last
        place = waiting.index(stamp) if stamp in waiting else 0
        if last is None:
            passed = [one for one in waiting if one < stamp]
            self._at_ends += self._undecoded(passed, stamp)
        elif joined:
            passed = waiting[:place]
            self._passed.clear()
            self._skip(self.decoded, self._undecoded([one for one in passed if one > last], last))
            # A join breaks the packet counter, so the demuxer flags the whole frame before it.
            if self._flagged and self.decoded - self._flagged[-1] <= NEARBY:
                self._flagged.pop()
        else:
            passed = [one for one in waiting if last < one < stamp]
            self._passed.extend(one for one in passed if one in waiting[:place])
            gap = round((stamp - last) * self._rate) - 1 - self._unstamped
            if self._sign is not None and self.decoded - self._sign <= NEARBY:
                self._skip(self.decoded, gap)
            elif passed:
                self._skip(self.decoded, min(gap, len(passed)))
            elif gap > 0:
                self._gaps.append((self.decoded, gap))
        for one in [*passed, stamp]:
            if one in self._waiting:
                self._waiting.remove(one)

    def _undecoded(self, stamps: list[float], beside: float) -> int:
        """Bounded by the time that they span, since an interlaced frame may take a packet for each field."""
        span = max((abs(stamp - beside) for stamp in stamps), default=0)
        return min(len(stamps), int(span * self._rate + 0.25))

    def _suspect(self) -> None:
        self._sign = self.decoded
        while self._gaps and self.decoded - self._gaps[-1][0] <= NEARBY:
            self._skip(*self._gaps.pop())

    def _skip(self, after: int, count: int) -> None:
        if count > 0:
            self.skipped += count
            self.first_skip = after if self.first_skip is None else min(after, self.first_skip)


class Extent:
    """How far a file's packets reach, against how far its container says that they do."""

    def __init__(self, path: Path, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._path, self._container, self._stream = path, container, stream
        self._format, self._packets, self._seconds, self._bytes = container.format.name, 0, 0.0, 0

    def add(self, packet: av.Packet) -> None:
        """A packet of any stream."""
        ticks = packet.dts if self._format == "avi" else packet.pts
        if ticks is not None and packet.time_base:
            self._seconds = max(self._seconds, float((ticks + (packet.duration or 0)) * packet.time_base))
        self._bytes = max(self._bytes, (packet.pos or 0) + packet.size)
        self._packets += packet.stream is self._stream and packet.size > 0

    def shortfall(self, rate: float) -> tuple[int, bool]:
        """How many frames the end lacks, and whether the file stops in the middle of its data."""
        stream, size = self._stream, self._path.stat().st_size
        seconds = (self._container.duration or 0) / av.time_base - self._seconds
        if self._format == "avi" and stream.time_base:  # FFmpeg scales an AVI's duration to what is left
            seconds = float(stream.frames * stream.time_base) - self._seconds
        frames = max(0, round(seconds * rate))
        if self._format == "mpegts":
            return 0, all(size % packet for packet in (188, 192, 204))
        if "matroska" in self._format:
            if (end := _segment_end(self._path)) is None:  # unfinished, so no index follows the last block
                return 0, size - self._bytes > 32
            return (frames, True) if size < end and (frames or size - self._bytes > 32) else (0, False)
        # A trimmed or frame-dropping file holds fewer frames than it announces, but lasts as long as it says.
        if stream.frames:
            return max(0, min(frames, stream.frames - self._packets)), False
        return frames if self._seconds and seconds > 1 else 0, False


def _segment_end(path: Path) -> int | None:
    """The size that a Matroska file announces (RFC 8794, sections 4 and 6), unless it was never finished."""
    with path.open("rb") as file:
        head = file.read(256)
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head):
        return None
    width = 9 - head[start].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(head[start : start + width]) & unknown
    return None if size in (0, unknown) else start + width + size
