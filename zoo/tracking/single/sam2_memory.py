"""SAM 2's memory bank, at a fixed size."""

from collections import deque

import numpy as np

MAX_RECENT, MAX_POINTER_AGE = 6, 15
"""The network has temporal encodings for this many recent memories, and for pointers up to this age."""


class MemoryBank:
    """The prompted frame's memory and object pointer, which are kept for good, and the latest others.

    Of the `recent` memories, one is always the newest, and the rest were added `spacing` apart.
    """

    def __init__(self, memory: np.ndarray, pointer: np.ndarray, recent: int, spacing: int) -> None:
        self._first_memory, self._first_pointer, self._spacing, self._added = memory, pointer, spacing, 0
        self._memories: deque[np.ndarray] = deque(maxlen=recent)
        self._pointers: deque[np.ndarray] = deque(maxlen=MAX_POINTER_AGE)

    def add_memory(self, memory: np.ndarray) -> None:
        """Add a frame's `(grid², 64)` memory."""
        if self._memories and self._added % self._spacing:
            self._memories.pop()
        self._memories.append(memory)
        self._added += 1

    def add_pointer(self, pointer: np.ndarray) -> None:
        """Add a frame's `(256,)` object pointer."""
        self._pointers.append(pointer)

    def inputs(self) -> list[np.ndarray]:
        """The memories, their ages, the pointers and their ages, as the `propagate` graph takes them."""
        memories, pointers = len(self._memories), len(self._pointers)
        return [
            np.stack([self._first_memory, *self._memories]),
            np.array([0, *range(memories, 0, -1)], np.int64),
            np.stack([self._first_pointer, *self._pointers]),
            np.arange(pointers + 1, 0, -1, dtype=np.int64).clip(max=MAX_POINTER_AGE),
        ]
