"""Decoding ahead of a model's thread, and drawing behind it. Each holds a few frames at most."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from zoo.video.stream import Stream

DEPTH = 2
T = TypeVar("T")


def prefetch(items: Iterable[T]) -> Generator[T, None, None]:
    """`items`, made on another thread. Errors come in their turn. A live stream is left alone."""
    if isinstance(items, Stream):
        yield from items
        return
    source, end = iter(items), object()
    with ThreadPoolExecutor(1, "ahead") as pool:
        coming: deque[Future[Any]] = deque(pool.submit(next, source, end) for _ in range(DEPTH))
        while (item := coming.popleft().result()) is not end:
            coming.append(pool.submit(next, source, end))
            yield item


class BackgroundWriter:
    """Does work in order on another thread. Leaving the block finishes it, also after an interruption."""

    def __init__(self) -> None:
        self._pool, self._waiting = ThreadPoolExecutor(1, "behind"), deque[Future[None]]()

    def do(self, work: Callable[..., None], *arguments: Any) -> None:
        """Waits if it is too far behind, and raises what earlier work has."""
        self._waiting.append(self._pool.submit(work, *arguments))
        if len(self._waiting) > DEPTH:
            self._waiting.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._pool.shutdown()
        while kind is None and self._waiting:
            self._waiting.popleft().result()
