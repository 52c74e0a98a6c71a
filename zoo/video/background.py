"""Prefetching and writing on background threads, each with a queue of a few frames."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from zoo.structures.frame import Frame
from zoo.video.files import Source
from zoo.video.selection import Selection, Selector
from zoo.video.stream import Stream

DEPTH = 2
T = TypeVar("T")


def prefetch(items: Iterable[T]) -> Generator[T, None, None]:
    """`items`, produced on another thread. Errors are raised in order. A live stream is passed through."""
    if isinstance(items, Stream):
        yield from items
        return
    source, end = iter(items), object()
    with ThreadPoolExecutor(1, "prefetch") as pool:
        pending: deque[Future[Any]] = deque(pool.submit(next, source, end) for _ in range(DEPTH))
        while (item := pending.popleft().result()) is not end:
            pending.append(pool.submit(next, source, end))
            yield item


def selected_frames(footage: Source | Stream, selection: Selection) -> Iterator[Frame]:
    """The frames of `selection`, prefetched. Its end also ends a live stream."""
    if not isinstance(footage, Stream):
        yield from prefetch(footage.selected(selection))
        return
    takes = Selector(selection)
    for frame in footage:
        if selection.is_past(frame.index, frame.time):
            break
        if takes(frame.index, frame.time):
            yield frame


class BackgroundWriter:
    """Runs calls in order on another thread. Leaving the block drains the queue, even on an interrupt."""

    def __init__(self) -> None:
        self._pool, self._waiting = ThreadPoolExecutor(1, "writer"), deque[Future[None]]()

    def do(self, work: Callable[..., None], *arguments: Any) -> None:
        """Queue a call. Blocks while the queue is full, and re-raises the error of an earlier call."""
        self._waiting.append(self._pool.submit(work, *arguments))
        if len(self._waiting) > DEPTH:
            self._waiting.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._pool.shutdown()
        while kind is None and self._waiting:
            self._waiting.popleft().result()
