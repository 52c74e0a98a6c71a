"""The live loop, apart from networking: the newest frame in, a state and a velocity command out."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import InputError
from zoo.live.continuity import Continuity
from zoo.live.control import FollowController, VelocityCommand
from zoo.live.history import SPACING, FrameHistory, IncomingFrame
from zoo.live.idle_detector import IdleDetector
from zoo.live.latency import LatencyStats
from zoo.live.mavlink import AutopilotStatus
from zoo.live.mavlink.vehicle import SLOW_TIMEOUT
from zoo.structures.boxes import Array, Image
from zoo.structures.checks import check_box
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.tracking.single.base import Follower, Result
from zoo.validation import check_number
from zoo.video.newest import Newest

CATCH_UP_SPEED = 2.0
"""A slow model skips past frames, to get through them this many times faster than they came."""


@dataclass(eq=False)
class _Pick:
    """A request to follow the subject at `box` in `frame` or, without those, whoever gestures."""

    box: Array | None = None
    frame: IncomingFrame | None = None
    original: tuple[Image, Array] | None = None
    """The image and the box on which the follower has started."""
    continuity: Continuity | None = None
    lost: Continuity | None = None
    """That of a lost subject, whose distance is kept if this looks like the same one."""
    catching_up: bool = False
    tracked_until: float = -math.inf


@dataclass(frozen=True)
class ProcessedFrame:
    """A decoded frame with its detections, or the follower's result and the number of that track."""

    incoming: IncomingFrame
    image: Image
    result: Result | None = None
    track: int = 0
    detections: Detections = field(default_factory=Detections)
    detected_in: IncomingFrame | None = None
    """The frame, this one or one just before, to which the detections belong."""

    @property
    def frames(self) -> tuple[IncomingFrame, ...]:
        """The frames to which a box that is picked on this one can refer."""
        return (self.detected_in, self.incoming) if self.detected_in else (self.incoming,)


@dataclass(frozen=True)
class Candidate:
    """What the follower takes for the subject after a loss. `id` changes whenever its track breaks."""

    id: int
    image: Image
    box: Array
    original: tuple[Image, Array]


class LiveSession:
    """Runs the follower and the controller. One thread calls `step`; no other method waits for a model.

    A command lasts until its frame is `stale` seconds overdue, so a stalled model or link ends in a hover.
    A subject that is unseen for over `resume_within` seconds is followed again only once it is confirmed.
    """

    def __init__(
        self,
        follower: Follower,
        controller: FollowController,
        idle_detector: IdleDetector,
        stale: float,
        clock: Callable[[], float] = time.monotonic,
        resume_within: float = 1.0,
    ) -> None:
        self.follower, self.controller, self.idle_detector = follower, controller, idle_detector
        self.stale, self.clock, self.latency = check_number("stale", stale, 0.05, 5), clock, LatencyStats()
        self.resume_within = check_number("resume_within", resume_within, 0, 5)
        self.source, self.frames, self.has_started, self._source_epoch = "", 0, False, 0
        self.autopilot_status: Callable[[], AutopilotStatus | None] = lambda: None
        self.view: ProcessedFrame | None = None
        self.reason: str | None = None
        """Why following last ended, until the next start."""
        self._lock = threading.RLock()
        self._pick: _Pick | None = None
        self._newest: Newest[IncomingFrame] = Newest()
        self._history = FrameHistory(clock)
        self._detected_in: IncomingFrame | None = None
        self._command, self._expiry, self._skipped, self._model_time = VelocityCommand(), 0.0, 0, 0.0

    @property
    def is_idle(self) -> bool:
        """Whether it has no subject, and waits for none."""
        return self._pick is None

    def switch(self, source: str) -> None:
        """Accept frames only from `source`. Following stops, since the box belongs to the old source."""
        with self._lock:
            self.stop("the video source changed")
            self.source, self.view, self._source_epoch = source, None, self._source_epoch + 1
            self._history = FrameHistory(self.clock)
            self._newest.take(0)

    def submit(self, source: str, incoming: IncomingFrame, skipped: int = 0) -> None:
        """Queue a new frame, before which its source dropped `skipped` frames."""
        with self._lock:
            if source == self.source:
                self._skipped = self._skipped + skipped
                incoming = replace(incoming, source_epoch=self._source_epoch)
                self._history.add(incoming)
                self._newest.put(incoming)

    def hold(self, owner: Hashable, time: float | None, *shown: ProcessedFrame) -> None:
        """Keep the frame of that `time`, perhaps one of those `shown`, for a start. None releases it."""
        with self._lock:
            views = [
                view
                for view in (*shown, self.view)
                if view and (view.incoming.time, view.incoming.source_epoch) == (time, self._source_epoch)
            ]
            frames = () if time is None else views[0].frames if views else (self._history.find(time),)
            self._history.hold(owner, *frames)

    def start(self, box: ArrayLike, time: float | None = None) -> None:
        """Follow the subject at `box` in the frame of that `time`, or in the latest.

        A lost subject that is picked again is followed at the distance of the original start.
        """
        with self._lock:
            self._check_autopilot()
            frame = self._history.find(time, *(self.view.frames if self.view else ()))
            checked = check_box(box, np.empty((*frame.size[::-1], 0), np.uint8))
            self.controller.check_start(checked, frame.size)
            lost = self._pick.continuity if self._pick and self._state_name() == "lost" else None
            self._set_pick(_Pick(checked, frame, lost=lost, catching_up=True))

    def await_gesture(self) -> None:
        """Follow the next person who holds a hand up."""
        if not self.idle_detector.detects_gestures:
            raise InputError("a start by gesture needs a pose model; serve with pose=blazepose")
        self._check_autopilot()
        self._set_pick(_Pick())

    def candidate(self) -> Candidate | None:
        """What waits to be confirmed, if it is in the latest frame."""
        with self._lock:
            view, pick = self.view, self._pick
            box = _tracked_box(view.result) if view else None
            if view and pick and pick.original and box is not None and not self._is_confirmed(view):
                return None if pick.catching_up else Candidate(view.track, view.image, box, pick.original)
            return None

    def confirm(self, id: int) -> None:
        """Follow the candidate with this `id`, at the distance of the original start."""
        with self._lock:
            continuity = self._pick.continuity if self._pick else None
            if continuity is None or continuity.track != id:
                raise InputError("that candidate is no longer tracked")
            continuity.confirmed = id
            self.controller.resume()

    def stop(self, reason: str | None = None) -> None:
        """Hover at once, and forget the subject. A `reason` is kept only if there was one to forget."""
        with self._lock:
            self._set_pick(None, self.reason if self.is_idle and reason else reason)

    def command(self) -> VelocityCommand:
        """What the drone should do now."""
        with self._lock:
            if self._command != VelocityCommand() and self.clock() >= self._expiry:
                self._command = self.controller.hover(self._expiry)
            return self._command

    def state(self) -> tuple[dict[str, Any], ProcessedFrame | None]:
        """The protocol's `state` message, and the view that it describes."""
        with self._lock:
            view, command, candidate = self.view, self.command(), self.candidate()
            result = view.result if view and self._is_confirmed(view) else None
            valid_for = view.incoming.due + self.stale - self.clock() if view else 0.0
            autopilot, state = self.autopilot_status(), self._state_name()
            distance = self.controller.ranging.distance if state == "tracking" else None
            return {
                "state": state,
                "reason": self.reason,
                "source": self.source,
                "time": view.incoming.time if view else None,
                "size": view.incoming.size if view else None,
                "stale": valid_for <= 0,
                "box": None if result is None or result.box is None else result.box.round(2).tolist(),
                "confidence": round(float(view.result.confidence), 4) if view and view.result else None,
                "candidate": candidate and {"id": candidate.id, "box": candidate.box.round(2).tolist()},
                "detections": self.idle_detector.to_json(view.detections) if view else [],
                "detected_at": view.detected_in.time if view and view.detected_in else None,
                "command": asdict(command) | {"valid_for": round(max(valid_for, 0), 3)},
                "distance": distance and round(distance, 1),
                "range": None if self.is_idle else round(self.controller.geofence.range, 1),
                "limit": self.controller.limit,
                "autopilot": autopilot and asdict(autopilot),
                "frames": self.frames,
                "dropped": self._newest.dropped + self._skipped,
                "latency": self.latency.summary,
            }, view

    def step(self, timeout: float = 0.0) -> bool:
        """Process a new subject's next past frame, or the newest. False if none came within `timeout`."""
        if (status := self.autopilot_status()) and (status.link_age or 0) > SLOW_TIMEOUT:
            self.stop("the link to the autopilot was lost")
        self._history.compress()
        newest = self._newest.take(0 if self._pick and self._pick.catching_up else timeout)
        if (pick := self._pick) and pick.catching_up:
            self._catch_up(pick)
        elif newest and (pick is None or newest.time > pick.tracked_until):
            self._process(newest, pick)
        else:
            return False
        return True

    def _check_autopilot(self) -> None:
        if (status := self.autopilot_status()) and status.problems:
            raise InputError(" ".join(status.problems))

    def _set_pick(self, pick: _Pick | None, reason: str | None = None) -> None:
        with self._lock:
            self.command()
            self._pick, self.reason, self._command = pick, reason, self.controller.hover(self.clock())
            if pick and pick.lost:
                self.controller.resume()
            else:
                self.controller.start()
            self._history.hold(self, *([pick.frame] if pick and pick.frame else []))
            if self.view and self.view.result:
                self.view = ProcessedFrame(self.view.incoming, self.view.image)

    def _is_confirmed(self, view: ProcessedFrame) -> bool:
        return bool(self._pick and self._pick.continuity and self._pick.continuity.confirmed == view.track)

    def _state_name(self) -> str:
        pick = self._pick
        if pick is None or pick.catching_up:
            return "starting" if pick else "idle"
        if not (self.view and self.view.result):
            return "watching"
        return self.view.result.state if self._is_confirmed(self.view) else "lost"

    def _catch_up(self, pick: _Pick) -> None:
        """Process the frame of the pick, or the next one after it. The newest ends the catching up."""
        history, frame, is_newest, pick.frame = self._history, pick.frame, False, None
        if frame is None:
            step = max(SPACING, CATCH_UP_SPEED * self._model_time)
            frame, is_newest = history.after(pick.tracked_until, step)
        if frame:
            self._process(frame, pick, is_newest)
        with self._lock:
            if pick is self._pick:
                pick.catching_up = not is_newest
                history.hold(self, *([frame] if frame and not is_newest else []))

    def _process(self, incoming: IncomingFrame, pick: _Pick | None, is_newest: bool = True) -> None:
        taken = self.clock()
        if pick:
            pick.tracked_until = incoming.time
        try:
            image = incoming.decode()
        except InputError as error:  # the sender is notified by `decode`
            with self._lock:
                if pick and pick is self._pick and pick.box is not None and pick.continuity is None:
                    self.stop(str(error))
            return
        decoded, is_update = self.clock(), bool(pick and pick.continuity)
        view = self._infer(incoming, Frame(self.frames, incoming.time, image), pick)
        with self._lock:
            if incoming.source_epoch != self._source_epoch:
                return
            now, self.frames = self.clock(), self.frames + 1
            self._model_time = now - taken if is_update else 0.0
            self.view = view if pick is self._pick else ProcessedFrame(incoming, image)
            if not is_newest:
                return
            if pick and self.view.result:
                pick.catching_up, self.has_started = False, True
                self._steer(now, view)
            waited = {"late": incoming.arrival - incoming.due, "queue": taken - incoming.arrival}
            self.latency.add(
                **waited, decode=decoded - taken, model=now - decoded, server=now - incoming.arrival
            )

    def _infer(self, incoming: IncomingFrame, frame: Frame, pick: _Pick | None) -> ProcessedFrame:
        if pick is None:
            return self._with_detections(ProcessedFrame(incoming, frame.image), frame)
        if pick.continuity:
            result = self._follow(frame, pick.continuity)
            view = ProcessedFrame(incoming, frame.image, result, pick.continuity.track)
            is_lost = result.state == "lost" or view.track != pick.continuity.confirmed
            return self._with_detections(view, frame) if is_lost and not pick.catching_up else view
        box = self.idle_detector.gesture(frame) if pick.box is None else pick.box
        if box is None:
            return ProcessedFrame(incoming, frame.image)
        result = self.follower.start(frame, box)
        pick.original = frame.image, box if result.box is None else result.box
        if pick.lost and not pick.lost.look_alikes.resembles(frame.image, pick.original[1][None])[0]:
            with self._lock:
                self.controller.start()
        gaps = self.resume_within, self.resume_within + self.stale
        pick.continuity = Continuity(frame, pick.original[1], self.idle_detector.detect_now, *gaps)
        return ProcessedFrame(incoming, frame.image, result, pick.continuity.track)

    def _follow(self, frame: Frame, continuity: Continuity) -> Result:
        result = self.follower.update(frame)
        box = continuity.update(frame, _tracked_box(result))
        if box is None:
            return Result("occluded", None, 0.0) if result.state == "tracking" else result
        if not continuity.is_detection:
            return result
        if continuity.track != continuity.confirmed:
            return Result("tracking", box, 0.0)
        continuity.hand_over()
        return self.follower.start(frame, box)

    def _with_detections(self, view: ProcessedFrame, frame: Frame) -> ProcessedFrame:
        if self._detected_in and self._detected_in.source_epoch != view.incoming.source_epoch:
            self.idle_detector.forget()
        found = self.idle_detector.detections(frame)
        if self.idle_detector.time == frame.time:
            self._detected_in = view.incoming
        return replace(view, detections=found, detected_in=self._detected_in)

    def _steer(self, now: float, view: ProcessedFrame) -> None:
        self.command()
        self._expiry, box = view.incoming.due + self.stale, _tracked_box(view.result)
        if status := self.autopilot_status():
            if not status.obeys:  # the pilot is flying, so the distance and the range count from the handover
                self.controller.start()
                box = None
            self.controller.geofence.measure(status.position)
        if box is None or not self._is_confirmed(view) or now >= self._expiry:
            self._command = self.controller.hover(now)
            return
        try:
            self._command = self.controller.steer(now, view.incoming.due, box, view.incoming.size)
        except InputError as too_near:
            self.stop(str(too_near))


def _tracked_box(result: Result | None) -> Array | None:
    return result.box if result and result.state == "tracking" else None
