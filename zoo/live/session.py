"""The live loop, apart from networking: the newest frame in, a state and a velocity command out."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import InputError
from zoo.live.control import FollowController, VelocityCommand
from zoo.live.idle_detector import IdleDetector
from zoo.live.latency import LatencyStats
from zoo.structures.boxes import Array, Image
from zoo.structures.checks import check_box
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.single.base import Follower, Result
from zoo.validation import check_number
from zoo.video.newest import Newest

MAX_RECENT_FRAMES, MAX_RECENT_BYTES = 90, 2**27
"""Limits on the recent frames kept, since a user's box refers to a frame from some time ago."""


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class ProcessedFrame:
    """A decoded frame with its tracking result or detections."""

    incoming: IncomingFrame
    image: Image
    result: Result | None = None
    detections: Detections = field(default_factory=Detections)


@dataclass(eq=False)
class _FollowRequest:
    """A request to follow the subject at `box` in `frame` or, without those, whoever gestures."""

    box: Array | None = None
    frame: IncomingFrame | None = None
    started: bool = False


class LiveSession:
    """Runs the follower and the controller. One thread calls `step`; no other method waits for a model.

    A command lasts until its frame is `stale` seconds overdue, so a stalled model or link ends in a hover.
    """

    def __init__(
        self,
        follower: Follower,
        controller: FollowController,
        idle_detector: IdleDetector,
        stale: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        check_number("stale", stale, 0.05, 5)
        self.follower, self.controller, self.idle_detector = follower, controller, idle_detector
        self.stale, self.clock, self.latency = stale, clock, LatencyStats()
        self.source, self.frames, self.has_started, self._source_epoch = "", 0, False, 0
        self.view: ProcessedFrame | None = None
        self._lock = threading.RLock()
        self._request: _FollowRequest | None = None
        self._newest: Newest[IncomingFrame] = Newest()
        self._recent: deque[IncomingFrame] = deque()
        self._command, self._expiry, self._skipped = VelocityCommand(), 0.0, 0

    def switch(self, source: str) -> None:
        """Accept frames only from `source`. Following stops, since the box belongs to the old source."""
        with self._lock:
            self.stop()
            self.source, self.view, self._source_epoch = source, None, self._source_epoch + 1
            self._recent.clear()
            self._newest.take(0)

    def submit(self, source: str, incoming: IncomingFrame, skipped: int = 0) -> None:
        """Queue a new frame, before which its source dropped `skipped` frames."""
        with self._lock:
            if source == self.source:
                self._skipped = self._skipped + skipped
                incoming = replace(incoming, source_epoch=self._source_epoch)
                self._recent.append(incoming)
                while len(self._recent) > 1 and (
                    len(self._recent) > MAX_RECENT_FRAMES
                    or sum(kept.nbytes for kept in self._recent) > MAX_RECENT_BYTES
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
            self._set_request(
                _FollowRequest(check_box(box, np.empty((height, width, 0), np.uint8)), frames[-1])
            )

    def await_gesture(self) -> None:
        """Follow the next person who holds a hand up."""
        if not self.idle_detector.detects_gestures:
            raise InputError("a start by gesture needs a pose model; serve with pose=ultralytics")
        self._set_request(_FollowRequest())

    def stop(self) -> None:
        """Hover at once, and forget the subject."""
        self._set_request(None)

    def command(self) -> VelocityCommand:
        """What the drone should do now."""
        with self._lock:
            if self._command != VelocityCommand() and self.clock() >= self._expiry:
                self._command = self.controller.hover(self._expiry)
            return self._command

    def state(self) -> tuple[dict[str, Any], ProcessedFrame | None]:
        """The protocol's `state` message, and the view that it describes."""
        with self._lock:
            view, request, command = self.view, self._request, self.command()
            result = view.result if view and request and request.started else None
            valid_for = view.incoming.due + self.stale - self.clock() if view else 0.0
            waiting = "idle" if request is None else "watching" if request.box is None else "starting"
            return {
                "state": result.state if result else waiting,
                "source": self.source,
                "time": view.incoming.time if view else None,
                "size": view.incoming.size if view else None,
                "stale": valid_for <= 0,
                "box": None if result is None or result.box is None else result.box.round(2).tolist(),
                "confidence": round(float(result.confidence), 4) if result else None,
                "detections": self.idle_detector.to_json(view.detections) if view and not result else [],
                "command": asdict(command) | {"valid_for": round(max(valid_for, 0), 3)},
                "frames": self.frames,
                "dropped": self._newest.dropped + self._skipped,
                "latency": self.latency.summary,
            }, view

    def step(self, timeout: float = 0.0) -> bool:
        """Process the newest frame or a new request. False if there was neither within `timeout`."""
        incoming = self._newest.take(timeout)
        request = self._request
        starting = request.frame if request and not request.started else None
        if starting:
            self._process(starting, request)
        if incoming and (starting is None or incoming.time > starting.time):
            self._process(incoming, request)
        return bool(starting or incoming)

    def _set_request(self, request: _FollowRequest | None) -> None:
        with self._lock:
            self.command()
            self._request, self._command = request, self.controller.hover(self.clock())
            self.controller.start()

    def _process(self, incoming: IncomingFrame, request: _FollowRequest | None) -> None:
        taken = self.clock()
        try:
            image = incoming.decode()
        except InputError:  # the sender is notified by `decode`
            with self._lock:
                if request and request is self._request and request.frame is incoming:
                    self.stop()
            return
        decoded, frame = self.clock(), Frame(self.frames, incoming.time, image)
        view = self._infer(incoming, frame, request)
        with self._lock:
            if incoming.source_epoch != self._source_epoch:
                return
            now, self.frames = self.clock(), self.frames + 1
            self.view = view if request is self._request else ProcessedFrame(incoming, image)
            if request and request is self._request and view.result:
                request.started, request.frame, self.has_started = True, None, True
                self._steer(now, incoming, view.result)
            waited = {"late": incoming.arrival - incoming.due, "queue": taken - incoming.arrival}
            self.latency.add(
                **waited, decode=decoded - taken, model=now - decoded, server=now - incoming.arrival
            )

    def _infer(self, incoming: IncomingFrame, frame: Frame, request: _FollowRequest | None) -> ProcessedFrame:
        if request and request.started:
            return ProcessedFrame(incoming, frame.image, self.follower.update(frame))
        if request is None:
            return ProcessedFrame(incoming, frame.image, None, self.idle_detector.detections(frame))
        box = self.idle_detector.gesture(frame) if request.box is None else request.box
        return ProcessedFrame(incoming, frame.image, None if box is None else self.follower.start(frame, box))

    def _steer(self, now: float, incoming: IncomingFrame, result: Result) -> None:
        self.command()
        self._expiry = incoming.due + self.stale
        if result.state == "tracking" and result.box is not None and now < self._expiry:
            self._command = self.controller.steer(now, incoming.due, result.box, incoming.size)
        else:
            self._command = self.controller.hover(now)
