"""The live loop itself: the newest frame in, a state and a command out. It knows no sockets."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import InputError
from zoo.live.control import Command, Controller
from zoo.live.idle_detector import IdleDetector
from zoo.live.latency import Latency
from zoo.structures.boxes import Array, Image
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.loop.base import checked_box
from zoo.tracking.single.base import Follower, Result
from zoo.validation import check_number
from zoo.video.newest import Newest

RECENT, RECENT_BYTES = 90, 2**27
"""The frames that are kept, since a box is drawn on one that has passed by the time it arrives."""


@dataclass(frozen=True)
class Incoming:
    """A frame that is yet to be decoded. `time` is its source's; `due` and `arrival` are the session's."""

    time: float
    due: float
    arrival: float
    size: tuple[int, int]
    held_bytes: int
    decode: Callable[[], Image]
    era: int = 0
    """How often the session had changed its source, which `offer` notes."""


@dataclass(frozen=True)
class View:
    """A frame, and what was found in it."""

    incoming: Incoming
    image: Image
    result: Result | None = None
    detections: Detections = field(default_factory=Detections)


@dataclass(eq=False)
class _Order:
    """Follow the subject at `box` in `frame`, or without those whoever gives the gesture."""

    box: Array | None = None
    frame: Incoming | None = None
    begun: bool = False


class Session:
    """One thread calls `step`, and any other the rest, none of which waits for a model.

    A command lasts until its frame is `stale` seconds overdue, so a stalled model or link ends in a hover.
    """

    def __init__(
        self,
        follower: Follower,
        controller: Controller,
        lookout: IdleDetector,
        stale: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        check_number("stale", stale, 0.05, 5)
        self.follower, self.controller, self.lookout = follower, controller, lookout
        self.stale, self.clock, self.latency = stale, clock, Latency()
        self.source, self.frames, self.has_started, self._era = "", 0, False, 0
        self.view: View | None = None
        self._lock = threading.RLock()
        self._order: _Order | None = None
        self._newest: Newest[Incoming] = Newest()
        self._recent: deque[Incoming] = deque()
        self._command, self._expiry, self._skipped = Command(), 0.0, 0

    def switch(self, source: str) -> None:
        """Take frames from `source` alone. Boxes in another's images mean nothing, so following stops."""
        with self._lock:
            self.stop()
            self.source, self.view, self._era = source, None, self._era + 1
            self._recent.clear()
            self._newest.take(0)

    def offer(self, source: str, incoming: Incoming, skipped: int = 0) -> None:
        """A new frame, before which its source has dropped `skipped`."""
        with self._lock:
            if source == self.source:
                self._skipped, incoming = self._skipped + skipped, replace(incoming, era=self._era)
                self._recent.append(incoming)
                while len(self._recent) > 1 and (
                    len(self._recent) > RECENT or sum(kept.held_bytes for kept in self._recent) > RECENT_BYTES
                ):
                    self._recent.popleft()
                self._newest.put(incoming)

    def start(self, box: ArrayLike, time: float | None = None) -> None:
        """Follow the subject at `box` in the frame of that `time`, or in the latest."""
        with self._lock:
            shown = [self.view.incoming] if self.view else []
            frames = [one for one in (*shown, *self._recent) if time in (None, one.time)]
            if not frames:
                raise InputError("there is no frame yet" if time is None else "that frame is no longer held")
            width, height = frames[-1].size
            self._take(_Order(checked_box(box, np.empty((height, width, 0), np.uint8)), frames[-1]))

    def await_gesture(self) -> None:
        """Follow the next person who holds a hand up."""
        if not self.lookout.sees_gestures:
            raise InputError("a start by gesture needs a pose model; serve with pose=ultralytics")
        self._take(_Order())

    def stop(self) -> None:
        """Hover at once, and forget the subject."""
        self._take(None)

    def command(self) -> Command:
        """What the drone should do now."""
        with self._lock:
            if self._command != Command() and self.clock() >= self._expiry:
                self._command = self.controller.hover(self._expiry)
            return self._command

    def state(self) -> tuple[dict[str, Any], View | None]:
        """The protocol's `state` message, and the view that it describes."""
        with self._lock:
            view, order, command = self.view, self._order, self.command()
            result = view.result if view and order and order.begun else None
            valid_for = view.incoming.due + self.stale - self.clock() if view else 0.0
            waiting = "idle" if order is None else "watching" if order.box is None else "starting"
            return {
                "state": result.state if result else waiting,
                "source": self.source,
                "time": view.incoming.time if view else None,
                "size": view.incoming.size if view else None,
                "stale": valid_for <= 0,
                "box": None if result is None or result.box is None else result.box.round(2).tolist(),
                "confidence": round(float(result.confidence), 4) if result else None,
                "detections": self.lookout.described(view.detections) if view and not result else [],
                "command": asdict(command) | {"valid_for": round(max(valid_for, 0), 3)},
                "frames": self.frames,
                "dropped": self._newest.dropped + self._skipped,
                "latency": self.latency.summary,
            }, view

    def step(self, timeout: float = 0.0) -> bool:
        """Work on the newest frame, or on a new order. False if there was neither within `timeout`."""
        incoming = self._newest.take(timeout)
        order = self._order
        starting = order.frame if order and not order.begun else None
        if starting:
            self._work(starting, order)
        if incoming and (starting is None or incoming.time > starting.time):
            self._work(incoming, order)
        return bool(starting or incoming)

    def _take(self, order: _Order | None) -> None:
        with self._lock:
            self.command()
            self._order, self._command = order, self.controller.hover(self.clock())
            self.controller.start()

    def _work(self, incoming: Incoming, order: _Order | None) -> None:
        taken = self.clock()
        try:
            image = incoming.decode()
        except InputError:  # its sender has been told
            with self._lock:
                if order and order is self._order and order.frame is incoming:
                    self.stop()
            return
        decoded, frame = self.clock(), Frame(self.frames, incoming.time, image)
        view = self._look(incoming, frame, order)
        with self._lock:
            if incoming.era != self._era:
                return
            now, self.frames = self.clock(), self.frames + 1
            self.view = view if order is self._order else View(incoming, image)
            if order and order is self._order and view.result:
                order.begun, order.frame, self.has_started = True, None, True
                self._steer(now, incoming, view.result)
            waited = {"late": incoming.arrival - incoming.due, "queue": taken - incoming.arrival}
            self.latency.add(
                **waited, decode=decoded - taken, model=now - decoded, server=now - incoming.arrival
            )

    def _look(self, incoming: Incoming, frame: Frame, order: _Order | None) -> View:
        if order and order.begun:
            return View(incoming, frame.image, self.follower.update(frame))
        if order is None:
            return View(incoming, frame.image, None, self.lookout.detections(frame))
        box = self.lookout.gesture(frame) if order.box is None else order.box
        return View(incoming, frame.image, None if box is None else self.follower.start(frame, box))

    def _steer(self, now: float, incoming: Incoming, result: Result) -> None:
        self.command()
        self._expiry = incoming.due + self.stale
        if result.state == "tracking" and result.box is not None and now < self._expiry:
            self._command = self.controller.steer(now, incoming.due, result.box, incoming.size)
        else:
            self._command = self.controller.hover(now)
