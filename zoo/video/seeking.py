"""Starting late in a video without decoding all that comes before, and with exact frame numbers."""

from dataclasses import dataclass
from pathlib import Path

import av

from zoo.video.damage import DAMAGE_WINDOW
from zoo.video.decoding import KeyFrame, open_video, video_stream
from zoo.video.selection import Selection


@dataclass
class _Candidate:
    """A key frame, the frames that are shown before it, and the first packets from it on."""

    pts: int
    index: int
    packets: list[av.Packet]


def find_key_frame(path: Path, selection: Selection) -> KeyFrame | None:
    """The last key frame before the selection's start, found by counting packets.

    That needs H.264 or HEVC in MP4 or MOV, where a packet is a frame. Otherwise it is None.
    """
    if selection.lead_in or not selection.is_before(DAMAGE_WINDOW, 1.0):
        return None
    with open_video(path) as container:
        stream = video_stream(container, path)
        if "mp4" not in container.format.name or stream.codec_context.name not in ("h264", "hevc"):
            return None
        try:
            return _scan(container, stream, selection)
        except av.FFmpegError:  # decoding from the start counts the damage
            return None


def _scan(
    container: av.container.InputContainer, stream: av.VideoStream, selection: Selection
) -> KeyFrame | None:
    key: _Candidate | None = None
    shown, first, latest, tick = 0, None, None, float(stream.time_base or 0)
    for packet in container.demux(stream):
        pts = packet.pts
        if not packet.size:
            break
        if pts is None or packet.is_corrupt or (latest is None and not packet.is_keyframe):
            return None
        if packet.is_keyframe and latest is not None and pts <= latest:
            return None
        latest = pts if latest is None else max(latest, pts)
        if packet.is_discard:  # trimmed by an edit list
            continue
        first = pts if first is None else min(first, pts)
        if packet.is_keyframe and shown:
            # In an open GOP, some later packets are shown earlier, so its index may still grow.
            if not selection.is_before(shown + DAMAGE_WINDOW, (pts - first) * tick):
                break
            key = _Candidate(pts, shown, [])
        if key and pts < key.pts:
            key.index += 1
        elif key and len(key.packets) < DAMAGE_WINDOW:
            key.packets.append(packet)
        shown += 1
    if key is None or first is None:
        return None
    # With intra refresh, a packet that is marked as a key frame does not give a whole image.
    frame = next((frame for packet in (*key.packets, None) for frame in stream.decode(packet)), None)
    if frame is None or frame.pts != key.pts or frame.is_corrupt:
        return None
    return KeyFrame(key.pts, key.index, (key.pts - first) * tick)
