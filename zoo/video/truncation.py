"""Detecting a truncated video file from its container."""

from pathlib import Path

import av

_SEGMENT = bytes.fromhex("18538067")  # Matroska's element that holds everything after the header


class TruncationCheck:
    """Compares the demuxed packets with the duration and size that the container declares."""

    def __init__(self, path: Path, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._path, self._container, self._stream = path, container, stream
        self._format, self._packets, self._seconds, self._bytes = container.format.name, 0, 0.0, 0

    def add(self, packet: av.Packet) -> None:
        """Record a packet of any stream."""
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
        # A trimmed or frame-dropping file holds fewer frames than it declares, but lasts as long as it says.
        if stream.frames:
            return max(0, min(frames, stream.frames - self._packets)), False
        return frames if self._seconds and seconds > 1 else 0, False


def _segment_end(path: Path) -> int | None:
    """The size that a Matroska file declares (RFC 8794, sections 4 and 6), unless it was never finished."""
    with path.open("rb") as file:
        head = file.read(256)
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head):
        return None
    width = 9 - head[start].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(head[start : start + width]) & unknown
    return None if size in (0, unknown) else start + width + size
