"""Opening a video file, and decoding all of it that can be decoded."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av

from zoo.errors import InputError
from zoo.video import transport
from zoo.video.conversion import Display, DisplayReader
from zoo.video.damage import FrameLossCounter
from zoo.video.images import check_size
from zoo.video.truncation import TruncationCheck

MAX_CLOCK_STEP = 10.0
"""Seconds. A longer step in a transport stream's clock is a discontinuity, as in FFmpeg's own tool."""
_MAX_READ_ERRORS = 100  # in a row
_LATE_STEP = 1e-4  # seconds after its predecessor, for a frame whose own time has passed


@dataclass(frozen=True)
class KeyFrame:
    """A place to start decoding: its timestamp, the frames before it, and its seconds from the first."""

    pts: int
    index: int
    time: float


def open_video(path: Path) -> av.container.InputContainer:
    """`path`'s container."""
    try:
        # An absolute path, or FFmpeg takes "12:30.mp4" for a protocol.
        return av.open(str(path.absolute()), metadata_errors="replace")
    except (av.FFmpegError, EOFError) as error:
        reason = getattr(error, "strerror", None) or "it is empty"
        raise InputError(f"{path}: not a video, or a cut-off one ({reason})") from None


def video_stream(container: av.container.InputContainer, path: str | Path) -> av.VideoStream:
    """A container's main video stream. `path` names it in an error."""
    # Drones add a thumbnail as a second video stream; FFmpeg's best stream is the footage.
    stream = container.streams.best("video")
    # FFmpeg would play a .txt file, as images of a terminal.
    if (
        not isinstance(stream, av.VideoStream)
        or stream.codec_context is None
        or container.format.name == "tty"
    ):
        raise InputError(f"{path}: holds no video that can be decoded")
    check_size(stream.width, stream.height, path)
    return stream


def decode(
    path: Path, rate: float, damage: FrameLossCounter, start: KeyFrame | None = None
) -> Iterator[tuple[av.VideoFrame, float, Display]]:
    """Each frame that decodes, with its seconds from the first. `damage` counts the others."""
    time = (start.time if start else 0) - 1 / rate
    damage.decoded = start.index if start else 0
    origin: float | None = None
    for container, stream in _recordings(path, damage):
        display = DisplayReader(stream)
        jumps = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
        for frame, timestamp in _timestamped_frames(path, container, stream, rate, damage, start):
            joined = False
            if timestamp is None:
                time += 1 / rate
            elif damage.is_late(timestamp):
                time += _LATE_STEP
            else:
                if origin is not None:
                    step = timestamp - origin - time
                    joined = step <= 0 or (jumps and step > max(MAX_CLOCK_STEP, 2 / rate))
                # Joined recordings have clocks of their own; time goes on from where it was.
                if origin is None or joined:
                    origin = timestamp - (time + 1 / rate)
                    display.reset()
                time = timestamp - origin
            damage.frame(timestamp, frame.is_corrupt, joined)
            yield frame, time, display(frame)
    if not damage.decoded:
        raise InputError(f"{path}: holds no frames that can be decoded")


def _recordings(
    path: Path, damage: FrameLossCounter
) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    """The file, or each part of one that was joined from the files of different encoders."""
    with open_video(path) as container:
        parts = transport.parts(path) if container.format.name == "mpegts" and path.is_file() else []
        if len(parts) <= 1:
            yield container, video_stream(container, path)
            return
    for start, end in parts:
        try:
            url = f"subfile,,start,{start},end,{end},,:{path.absolute()}"
            with av.open(url, "r", format="mpegts", metadata_errors="replace") as container:
                yield container, video_stream(container, path)
        except (av.FFmpegError, EOFError):
            damage.error()


def _timestamped_frames(
    path: Path,
    container: av.container.InputContainer,
    stream: av.VideoStream,
    rate: float,
    damage: FrameLossCounter,
    start: KeyFrame | None,
) -> Iterator[tuple[av.VideoFrame, float | None]]:
    truncation = TruncationCheck(path, container, stream)
    # AVI stores only DTS, and the PTS guessed from them are out of order with B-frames.
    in_avi = container.format.name == "avi"

    def seconds(ticks: int | None) -> float | None:
        return None if ticks is None or stream.time_base is None else float(ticks * stream.time_base)

    def decoded(packet: av.Packet | None) -> list[tuple[av.VideoFrame, float | None]]:
        try:
            return [(one, seconds(one.dts if in_avi else one.pts)) for one in stream.decode(packet)]
        except av.FFmpegError:
            damage.error()
            return []

    for packet in _packets(container, damage):
        truncation.add(packet)
        if packet.stream is stream and not (start and packet.pts is not None and packet.pts < start.pts):
            damage.packet(None if in_avi or packet.is_discard else seconds(packet.pts), packet.is_corrupt)
            yield from decoded(packet)
    yield from decoded(None)
    damage.end(*truncation.shortfall(rate), reordered=stream.codec_context.has_b_frames and not stream.frames)


def _packets(container: av.container.InputContainer, damage: FrameLossCounter) -> Iterator[av.Packet]:
    """The non-empty packets: an empty one would tell the decoder that the stream has ended."""
    errors = 0
    while errors < _MAX_READ_ERRORS:
        try:
            for packet in container.demux():
                if packet.size:
                    errors = 0
                    yield packet
                elif packet.pos is None:  # PyAV's flush packets, which fail if a stream has begun midway
                    return
            return
        except av.FFmpegError:
            if not errors:
                damage.error()
            errors += 1
