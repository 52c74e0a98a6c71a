"""Frames from a camera or a stream: always the newest, with reconnection after an outage."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import av

from zoo.errors import InputError
from zoo.structures.frame import DEFAULT_RATE, Frame
from zoo.video.addresses import Address
from zoo.video.conversion import Converter, Display, DisplayReader
from zoo.video.decoding import video_stream
from zoo.video.newest import Newest

OPEN_TIMEOUT, READ_TIMEOUT, RETRY = 8.0, 3.0, 0.5
"""Seconds to connect, of silence that ends a connection, and between attempts."""
FRAME_TIMEOUT = 15.0
"""Seconds for which data may come without a frame: longer than the usual gap between key frames."""
MAX_LAG, MAX_LAG_DURATION = 0.4, 3.0
"""A connection whose frames are this late for this long is reopened, which empties its buffers."""
DRIFT = 0.005
"""The fraction by which a sender's clock may run slow."""
_POLL = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LiveFrame(Frame):
    """`due` is its arrival time at the link's minimum latency, on `time.monotonic`'s clock."""

    due: float


class Timeline:
    """Maps a sender's timestamps to the receiver's clock, so that a delayed frame's age is known."""

    def __init__(self) -> None:
        self._timestamp, self._due = math.inf, 0.0

    def due(self, timestamp: float | None, arrival: float) -> float:
        """The frame's arrival time without delay. One with no usable `timestamp` counts as on time."""
        if timestamp is not None and timestamp >= self._timestamp:
            arrival = min(arrival, self._due + (timestamp - self._timestamp) * (1 + DRIFT))
        self._timestamp, self._due = math.inf if timestamp is None else timestamp, arrival
        return arrival


class Stream:
    """A live source, connected at once and decoded on a thread of its own.

    Iterating gives the newest frame each time, until `stop`, and closes the stream when it is left. `index`
    counts the frames that were yielded, and `time` runs on through drops and outages.
    """

    count = None

    def __init__(self, address: Address) -> None:
        self.name, self.rate, self.reconnections = address.name, DEFAULT_RATE, 0
        self._address, self._stopped, self._skipped = address, False, 0
        self._newest: Newest[tuple[av.VideoFrame, Display, float]] = Newest()
        self._settled = threading.Event()
        self._failure: str | None = "it sends no frames"
        self._thread = threading.Thread(target=self._run, name="stream", daemon=True)
        self._thread.start()
        self._settled.wait()
        if self._stopped:
            raise InputError(f"{self.name}: {self._failure}")

    @property
    def dropped(self) -> int:
        """How many frames a newer one has replaced, since the first was yielded."""
        return self._newest.dropped - self._skipped

    def __iter__(self) -> Iterator[LiveFrame]:
        index, origin, convert = 0, 0.0, Converter()
        with self:
            while not self._stopped:
                if (taken := self._newest.take(_POLL)) is None:
                    continue
                frame, display, due = taken
                if index == 0:
                    origin, self._skipped = due, self._newest.dropped
                image = convert(frame, display)
                yield LiveFrame(index, due - origin, image, due, pixel_aspect=display.pixel_aspect)
                index += 1
        if index == 0:
            raise InputError(f"{self.name}: stopped before its first frame")

    def stop(self) -> None:
        """End the iteration after the current frame. Safe in a signal handler, and from any thread."""
        self._stopped = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stopped:
                try:
                    reason = self._read()
                except av.ExitError:
                    reason = "it does not answer"
                except av.FFmpegError as error:
                    reason = str(error.strerror)  # the exception's own text quotes the URL
                except InputError as error:
                    reason = str(error).removeprefix(f"{self.name}: ")
                if self._stopped or not self._settled.is_set():
                    self._failure = reason
                    return
                if self._failure is None:
                    log.warning("%s: %s; reconnecting", self.name, reason)
                self._failure = reason
                time.sleep(RETRY)
        finally:
            self.stop()
            self._settled.set()

    def _read(self) -> str:
        """Decode one connection's frames into the queue. Returns why it ended."""
        address, timeline = self._address, Timeline()
        with av.open(
            address.file,
            format=address.format,
            options={"analyzeduration": "500000", **address.options},
            timeout=(OPEN_TIMEOUT, READ_TIMEOUT),
            metadata_errors="replace",
        ) as container:
            assert isinstance(container, av.container.InputContainer)
            if (container.duration or 0) > 0 or container.format.name == "hls":
                return "it is a recording or a playlist, not a live stream; save it as a file"
            stream = video_stream(container, self.name)
            self.rate = float(stream.average_rate or DEFAULT_RATE)
            # FFmpeg makes up times for bare H.264 and MJPEG, at a rate that it guesses.
            has_timestamps = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
            display = DisplayReader(stream)
            decoded = on_time = time.monotonic()
            for frame in _frames(container, stream):
                now = time.monotonic()
                if self._stopped or now - decoded > FRAME_TIMEOUT:
                    return "it sends no frames"
                if frame is None:
                    continue
                due = timeline.due(frame.time if has_timestamps else None, now)
                decoded, on_time = now, now if now - due < MAX_LAG else on_time
                if now - on_time > MAX_LAG_DURATION and now - due > MAX_LAG:
                    return f"it has fallen {now - due:.1f} s behind"
                self._newest.put((frame, display(frame), due))
                self._connected()
        return "the stream ended"

    def _connected(self) -> None:
        if self._failure is not None and self._settled.is_set():
            self.reconnections += 1
            log.warning("%s: reconnected", self.name)
        self._failure = None
        self._settled.set()


def _frames(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
    """Each frame, and None after each packet or idle moment."""
    while True:
        try:
            for packet in container.demux():
                yield from stream.decode(packet) if packet.stream is stream else []
                yield None
            return
        except av.InvalidDataError:  # a radio link loses packets, and the next key frame recovers
            yield None
        except av.BlockingIOError:  # macOS's cameras do not wait for their next frame
            time.sleep(0.002)
            yield None
