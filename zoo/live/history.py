"""Past frames, from which a subject that was picked on one of them is tracked up to the present."""

import math
import threading
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from zoo.errors import InputError
from zoo.live.protocol import EncodedFrame
from zoo.structures.boxes import Image

MAX_RECENT_FRAMES, MAX_RECENT_BYTES = 90, 2**27
"""Limits on the latest frames, which are all kept."""
MAX_HOLD, SPACING, MAX_OLDER_BYTES = 30.0, 0.09, 2**28
"""Seconds that a hold lasts, seconds between the older frames that it keeps, and their limit in bytes."""


@dataclass(frozen=True, eq=False)
class IncomingFrame:
    """An undecoded frame. `time` is on the source's clock; `due` and `arrival` are on the session's."""

    time: float
    due: float
    arrival: float
    size: tuple[int, int]
    nbytes: int
    decode: Callable[[], Image]
    source_epoch: int = 0
    """How many times the session had switched source when the frame came. `submit` sets it."""


class FrameHistory:
    """The latest frames and, from each held frame on, a thinned series of older ones. It is thread-safe."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._recent: deque[IncomingFrame] = deque()
        self._older: list[IncomingFrame] = []
        self._holds: dict[Hashable, tuple[tuple[IncomingFrame, ...], float]] = {}

    def add(self, frame: IncomingFrame) -> None:
        """Store the newest frame, and drop those that nobody needs."""
        with self._lock:
            now, recent = self._clock(), self._recent
            self._holds = {owner: hold for owner, hold in self._holds.items() if now < hold[1]}
            since = min((held.time for held in self._held()), default=math.inf)
            older = self._older = [kept for kept in self._older if kept.time > since]
            recent.append(frame)
            while len(recent) > 1 and (
                len(recent) > MAX_RECENT_FRAMES or sum(kept.nbytes for kept in recent) > MAX_RECENT_BYTES
            ):
                if (evicted := recent.popleft()).time >= (older[-1].time if older else since) + SPACING:
                    older.append(evicted)
            if sum(kept.nbytes for kept in older) > MAX_OLDER_BYTES:
                self._holds, self._older = {}, []

    def hold(self, owner: Hashable, *frames: IncomingFrame) -> None:
        """Keep `frames` and their successors for `MAX_HOLD` seconds, in place of the owner's last hold."""
        with self._lock:
            self._holds[owner] = frames, self._clock() + MAX_HOLD

    def find(self, time: float | None, *others: IncomingFrame) -> IncomingFrame:
        """The frame of that `time`, or the latest, here or among `others`."""
        with self._lock:
            kept = (*others, *self._held(), *self._recent)
        if not (frames := [frame for frame in kept if time in (None, frame.time)]):
            raise InputError("there is no frame yet" if time is None else "that frame is no longer held")
        return frames[-1]

    def after(self, time: float, step: float) -> tuple[IncomingFrame | None, bool]:
        """The first frame `step` seconds or more after `time`, or else the newest; and `is_newest`."""
        with self._lock:
            later = [frame for frame in (*self._older, *self._recent) if frame.time > time]
        frame = next((frame for frame in later if frame.time >= time + step), later[-1] if later else None)
        return frame, not later or frame is later[-1]

    def compress(self) -> None:
        """Turn the older frames that are raw pixels into JPEG. No other method waits for this."""
        for raw in [frame for frame in self._older if frame.nbytes > math.prod(frame.size)]:
            try:
                encoded = EncodedFrame.jpeg(raw.decode(), raw.time)
                size = min(len(encoded.data), math.prod(raw.size))
                kept = [replace(raw, nbytes=size, decode=encoded.decode)]
            except InputError:  # a damaged frame is dropped
                kept = []
            with self._lock:
                self._older = [new for old in self._older for new in (kept if old is raw else [old])]

    def _held(self) -> list[IncomingFrame]:
        return [frame for frames, _ in self._holds.values() for frame in frames]
