"""Counting the frames that a damaged or cut-off video has lost."""

from collections import deque

DAMAGE_WINDOW = 20
"""A gap in the timestamps this many frames from a sign of damage is a loss, and not a variable frame rate.
H.264 and HEVC reorder up to 16."""


class FrameLossCounter:
    """Records the packets, errors and frames of one decoding pass. Times are the stream's own, in seconds."""

    def __init__(self, rate: float) -> None:
        self.decoded = 0
        self.skipped = 0
        """The frames lost between decoded ones, which shift the numbers of those that follow."""
        self.first_skip: int | None = None
        """How many frames came before the first of those."""
        self._rate, self._errors, self._corrupt_frames, self._lost_at_ends, self._cut_off = (
            rate,
            0,
            0,
            0,
            False,
        )
        self._corrupt_packets: list[int] = []
        self._pending: deque[float] = deque(maxlen=1024)
        self._overtaken: deque[float] = deque(maxlen=DAMAGE_WINDOW)
        self._gaps: deque[tuple[int, int]] = deque(maxlen=DAMAGE_WINDOW)
        self._last: float | None = None
        self._last_damage_at: int | None = None
        self._without_timestamp = 0

    def packet(self, timestamp: float | None, corrupt: bool) -> None:
        """Record a packet that is sent to the decoder."""
        if timestamp is not None:
            self._pending.append(timestamp)
        if corrupt:
            self._corrupt_packets.append(self.decoded)
            self._mark_damage()

    def error(self) -> None:
        """Record a demuxer or decoder error."""
        self._errors += 1
        if self._corrupt_packets[-1:] == [self.decoded]:
            self._corrupt_packets.pop()
        self._mark_damage()

    def is_late(self, timestamp: float | None) -> bool:
        """Whether later frames were output before this one, as happens when a key frame is lost."""
        return timestamp in self._overtaken

    def frame(self, timestamp: float | None, corrupt: bool, joined: bool) -> None:
        """Record a decoded frame. `joined` marks a timestamp discontinuity between two recordings."""
        if corrupt:
            self._corrupt_frames += 1
            self._mark_damage()
        if timestamp is not None and self.is_late(timestamp):
            self._overtaken.remove(timestamp)
            self.skipped = max(0, self.skipped - 1)
        elif timestamp is not None:
            self._count_gap(timestamp, joined)
            self._last, self._without_timestamp = timestamp, 0
        else:
            self._without_timestamp += 1
        self.decoded += 1

    def end(self, missing: int, cut_off: bool, reordered: bool) -> None:
        """Record the end of the file, `missing` frames before its declared end."""
        # Frames are stored before the B-frames that precede them, so a cut leaves a last gap.
        last_gap = reordered and len(self._gaps) == 1 and self._gaps[0][0] >= self.decoded - 2
        if cut_off or missing > 0 or last_gap:
            self._cut_off = True
            self._mark_damage()
        if self._last is not None:
            missing += self._undecoded(
                [timestamp for timestamp in self._pending if timestamp > self._last], self._last
            )
        self._lost_at_ends += missing
        self._pending.clear()

    def summary(self) -> str | None:
        """A warning that counts the lost frames; None for an intact file."""
        lost = max(self.skipped + self._lost_at_ends, self._errors)
        damaged = max(self._corrupt_frames, len(self._corrupt_packets))
        if not (lost or damaged or self._cut_off):
            return None
        if not (lost or damaged):
            return f"cut off inside its last frame: {self.decoded} frames were read, and 1 is lost or damaged"
        message = f"{'cut off' if self._cut_off else 'damaged'}: {self.decoded} frames were read"
        message += f", and {lost} could not be decoded"
        if damaged:
            message += f"; {damaged} of those read may show errors"
        if self.first_skip is not None:
            message += f"; frame numbers after {self.first_skip} leave out the lost frames"
        return message

    def _count_gap(self, timestamp: float, joined: bool) -> None:
        pending, last = list(self._pending), self._last
        position = pending.index(timestamp) if timestamp in pending else 0
        if last is None:
            overtaken = [one for one in pending if one < timestamp]
            self._lost_at_ends += self._undecoded(overtaken, timestamp)
        elif joined:
            overtaken = pending[:position]
            self._overtaken.clear()
            self._skip(self.decoded, self._undecoded([one for one in overtaken if one > last], last))
            # A join breaks the continuity counter, so the demuxer flags the whole frame before it.
            if self._corrupt_packets and self.decoded - self._corrupt_packets[-1] <= DAMAGE_WINDOW:
                self._corrupt_packets.pop()
        else:
            overtaken = [one for one in pending if last < one < timestamp]
            self._overtaken.extend(one for one in overtaken if one in pending[:position])
            gap = round((timestamp - last) * self._rate) - 1 - self._without_timestamp
            if self._last_damage_at is not None and self.decoded - self._last_damage_at <= DAMAGE_WINDOW:
                self._skip(self.decoded, gap)
            elif overtaken:
                self._skip(self.decoded, min(gap, len(overtaken)))
            elif gap > 0:
                self._gaps.append((self.decoded, gap))
        for one in [*overtaken, timestamp]:
            if one in self._pending:
                self._pending.remove(one)

    def _undecoded(self, timestamps: list[float], reference: float) -> int:
        """Bounded by the time that they span, since an interlaced frame may take a packet for each field."""
        span = max((abs(timestamp - reference) for timestamp in timestamps), default=0)
        return min(len(timestamps), int(span * self._rate + 0.25))

    def _mark_damage(self) -> None:
        self._last_damage_at = self.decoded
        while self._gaps and self.decoded - self._gaps[-1][0] <= DAMAGE_WINDOW:
            self._skip(*self._gaps.pop())

    def _skip(self, after: int, count: int) -> None:
        if count > 0:
            self.skipped += count
            self.first_skip = after if self.first_skip is None else min(after, self.first_skip)
