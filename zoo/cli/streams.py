"""Stopping `follow` and `track` cleanly on a live source."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from zoo import notices

if TYPE_CHECKING:
    from zoo.video.stream import Stream

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def until_interrupted(stream: "Stream") -> Iterator[None]:
    """Ctrl-C ends `stream` between two frames, as a file would end. A second Ctrl-C aborts."""
    previous = [signal.getsignal(number) for number in _STOP_SIGNALS]

    def restore() -> None:
        for number, handler in zip(_STOP_SIGNALS, previous, strict=True):
            signal.signal(number, handler)

    def end(*_: object) -> None:
        stream.stop()
        restore()

    for number in _STOP_SIGNALS:
        signal.signal(number, end)
    notices.print_devices()
    print(f"Reading {stream.name}; Ctrl-C ends the run.", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        restore()
    print(f"{stream.name}: {stream.dropped} frames dropped, {stream.reconnections} reconnections")
