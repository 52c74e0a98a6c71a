"""Addresses of live sources: the FFmpeg input for each, and a display name without credentials."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import av

from zoo.errors import InputError

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "udp", "tcp", "http", "https")
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?)(?:[/?#][^@]*)?")


@dataclass(frozen=True)
class Address:
    """A camera or a stream. Only `name` may be shown: `file` can hold a password."""

    name: str
    file: str = field(repr=False)
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)


def live_address(source: str | Path) -> Address | None:
    """The address of a stream URL, a camera's index or its device; None for any other source."""
    text = str(source)
    scheme, separator, rest = text.partition("://")
    if separator and (scheme := scheme.lower()) in SCHEMES:
        # Cameras take passwords in the path and the query too. A stray @ leaves no part that is safe to show.
        host = _HOST.fullmatch(rest)
        options = {"rtsp_flags": "prefer_tcp"} if scheme.startswith("rtsp") else {}
        return Address(f"{scheme}://{host[1] if host else '...'}", f"{scheme}://{rest}", None, options)
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return Address(text, text, "v4l2")
    if re.fullmatch("[0-9]{1,3}", text) and not Path(text).exists():
        return _camera(int(text))
    return None


def _camera(index: int) -> Address:
    name = f"camera {index}"
    if sys.platform == "darwin":
        # The default of 29.97 is refused by a camera that runs at 30.
        return Address(name, f"{index}:none", "avfoundation", {"framerate": "30"})
    if sys.platform == "win32":
        cameras = [one for one in av.enumerate_input_devices("dshow") if "video" in one.media_types]
        if index >= len(cameras):
            raise InputError(f"{name}: there are {len(cameras)} cameras, counted from 0")
        return Address(name, f"video={cameras[index].name}", "dshow")
    return Address(name, f"/dev/video{index}", "v4l2")
