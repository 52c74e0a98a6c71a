"""`zoo.frames`: footage on disk, or a live source."""

from pathlib import Path

from zoo.video import files as video
from zoo.video.addresses import live_address
from zoo.video.stream import Stream


def frames(source: str | Path) -> video.Source | Stream:
    """Open a video, an image folder, a sequence folder, a stream's URL or a camera's index."""
    address = live_address(source)
    return video.frames(source) if address is None else Stream(address)
