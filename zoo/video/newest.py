"""A single-slot queue between threads that keeps only the newest item."""

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Newest(Generic[T]):
    """A queue of size one whose producer never blocks. `dropped` counts the overwritten items."""

    def __init__(self) -> None:
        self.dropped = 0
        self._item: T | None = None
        self._changed = threading.Condition()

    def put(self, item: T) -> None:
        """Store `item`, replacing any that has not been taken."""
        with self._changed:
            self.dropped += self._item is not None
            self._item = item
            self._changed.notify()

    def take(self, timeout: float) -> T | None:
        """The newest item, or None if none comes in `timeout` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None, timeout)
            item, self._item = self._item, None
            return item
