"""Every frame's timestamp and the key frames of a video, from its packets and without decoding it all."""

import itertools
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from zoo.structures.boxes import Array
from zoo.structures.rows import Integers
from zoo.video import transport
from zoo.video.damage import DAMAGE_WINDOW
from zoo.video.decoding import MAX_CLOCK_STEP, open_video, video_stream


@dataclass(frozen=True)
class FrameIndex:
    """Timestamps in the stream's ticks, ascending. It takes 8 bytes a frame."""

    pts: Integers
    keys: Integers
    """Of the key frames. An edit list may hide the first."""
    tick: float

    def times(self) -> Array:
        """Each frame's seconds from the first."""
        return (self.pts - self.pts[0]) * self.tick

    def key_before(self, index: int) -> int:
        """The place in `keys` of the key frame from which the frame at `index` decodes."""
        return max(int(self.keys.searchsorted(self.pts[index], "right")) - 1, 0)

    def packets_from(
        self, container: av.container.InputContainer, stream: av.VideoStream, key: int
    ) -> Iterator[av.Packet]:
        """Seek, and give the packets from `keys[key]` on. A transport stream's seek may land too late."""
        wanted = int(self.keys[key])
        for target in (wanted, *(wanted - round(seconds / self.tick) for seconds in (1, 10, 1e5))):
            container.seek(target, stream=stream)
            packets = (one for one in container.demux(stream) if one.size)
            found = next((one for one in packets if one.is_keyframe and (one.pts or 0) >= wanted), None)
            if found is not None and found.pts == wanted:
                return itertools.chain([found], packets)
        return iter(())


def index_frames(path: Path) -> FrameIndex | None:
    """None unless each packet is one frame with a timestamp of its own, and key frames can be sought."""
    with open_video(path) as container:
        stream, name = video_stream(container, path), container.format.name
        # AVI stores no presentation times.
        if (name == "avi" and stream.codec_context.has_b_frames) or stream.time_base is None:
            return None
        if name == "mpegts" and len(transport.parts(path)) > 1:
            return None
        try:
            index = _scan(container, stream)
            keys = {0, len(index.keys) // 2} if index else ()
            return index if index and all(_decodes(index, container, stream, key) for key in keys) else None
        except av.FFmpegError:
            return None


def _scan(container: av.container.InputContainer, stream: av.VideoStream) -> FrameIndex | None:
    shown, keys, latest = array("q"), array("q"), None
    for packet in container.demux(stream):
        if not packet.size:
            continue
        if packet.pts is None or packet.is_corrupt or (latest is None and not packet.is_keyframe):
            return None
        if packet.is_keyframe:
            if latest is not None and packet.pts <= latest:
                return None
            keys.append(packet.pts)
        latest = packet.pts if latest is None else max(latest, packet.pts)
        if not packet.is_discard:  # trimmed by an edit list
            shown.append(packet.pts)
    pts, tick = np.sort(np.frombuffer(shown, np.int64)), float(stream.time_base or 0)
    steps = np.diff(pts) * tick
    may_jump = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
    if not len(pts) or (steps == 0).any() or (may_jump and (steps > MAX_CLOCK_STEP).any()):
        return None
    return FrameIndex(pts, np.array(keys), tick)


def _decodes(
    index: FrameIndex, container: av.container.InputContainer, stream: av.VideoStream, key: int
) -> bool:
    """Whether a key frame is followed by the listed frames: not with intra refresh, or a packet a field."""
    first = int(index.pts.searchsorted(index.keys[key])) if key else 0
    expected = index.pts[first : first + DAMAGE_WINDOW // 4].tolist()
    packets = itertools.chain(index.packets_from(container, stream, key), [None])
    frames = (frame for packet in packets for frame in stream.decode(packet))
    wanted = (frame for frame in frames if not expected or (frame.pts or 0) >= expected[0])
    found = [None if one.is_corrupt else one.pts for one in itertools.islice(wanted, len(expected))]
    return found == expected
