"""What `aerozoo serve` does: build a session, and run the server and its threads around it."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from omegaconf import DictConfig

from zoo.api.follower import PATH_KEYS, build_follower, build_helper
from zoo.api.names import detector_overrides
from zoo.config import build, compose, quoted
from zoo.errors import InputError
from zoo.live import feeds
from zoo.live.idle_detector import IdleDetector
from zoo.live.mavlink import Autopilot
from zoo.live.protocol import VERSION
from zoo.live.server import Server
from zoo.live.session import LiveSession
from zoo.live.simulation import SimulatedDrone
from zoo.validation import check_integer
from zoo.video.sources import frames
from zoo.video.stream import Stream
from zoo.web.access import AccessPolicy

_POLL = 0.05
Worker = Callable[[threading.Event], None]


def settings(overrides: Sequence[str]) -> DictConfig:
    """Compose `conf/serve.yaml` with Hydra overrides."""
    keys = (*PATH_KEYS, "pose.model.weights")
    return compose("serve", [quoted(override, *keys) for override in detector_overrides(overrides)])


def build_session(config: DictConfig, clock: Callable[[], float] = time.monotonic) -> LiveSession:
    """A session with no source yet."""
    controller, detector = build(config.controller), build_helper(config, "detector")
    idle_detector = IdleDetector(detector, build(config.pose.model))
    follower = build_follower(config, detector=detector)
    return LiveSession(follower, controller, idle_detector, config.stale, clock, config.resume_within)


class LiveService:
    """A context manager that runs the server, at `url` once entered. On exit the drone is told to hover.

    With no `source`, a client sends the frames; until one does, and unless `mavlink` is given, a simulated
    drone does.
    """

    def __init__(
        self,
        source: str | None = None,
        overrides: Sequence[str] = (),
        host: str = "127.0.0.1",
        port: int = 8765,
        token: str | None = None,
        mavlink: str | None = None,
        mavlink_system: int | None = None,
    ) -> None:
        if mavlink_system is not None and not mavlink:
            raise InputError("--mavlink-system needs --mavlink")
        self._mavlink_system = mavlink_system
        port = check_integer("--port", port, 0, 65535)
        self._source, self._host, self._port, self._mavlink = source, host, port, mavlink
        self._access = AccessPolicy(host, token, VERSION, "steer the drone")
        self._config = settings(overrides)
        self._seed = check_integer("seed", self._config.seed, 0, 2**32)
        self._ended, self._listening = threading.Event(), threading.Event()
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            footage = None if self._source is None else frames(self._source)
            if isinstance(footage, Stream):
                stack.enter_context(footage)
            elif footage and self._mavlink:
                raise InputError(f"{footage.path}: is a recording, which must not steer a real drone")
            autopilot = Autopilot(self._mavlink, self._mavlink_system) if self._mavlink else None
            self.session = session = build_session(self._config)
            if autopilot:
                session.autopilot_status = autopilot.status
            self._server = Server(session, self._access, footage is None, self._config.silence)
            self._start_thread(stack, lambda _: asyncio.run(self._serve()))
            self._listening.wait()
            self.wait(0)
            self._start_thread(stack, self._process_frames)
            if isinstance(footage, Stream):
                self._start_thread(stack, partial(feeds.from_stream, session, footage))
                stack.callback(footage.stop)
            elif footage:
                self._start_thread(stack, partial(feeds.from_footage, session, footage))
            elif not autopilot:
                self._server.simulation = drone = SimulatedDrone(session, self._seed)
                self._start_thread(stack, partial(feeds.from_simulation, drone))
            if autopilot:
                self._start_thread(stack, partial(autopilot.run, session))
            stack.callback(session.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def wait(self, seconds: float) -> None:
        """Block for up to `seconds`, and re-raise the exception of any worker thread that has failed."""
        self._ended.wait(seconds)
        if self._failure:
            raise self._failure

    def _start_thread(self, stack: ExitStack, work: Worker) -> None:
        def guarded() -> None:
            try:
                work(self._ended)
            except BaseException as error:  # `wait` raises it; one failed thread stops all the others
                self._failure = self._failure or error
                self.session.stop()
                self._ended.set()
                self._listening.set()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        stack.callback(thread.join, 10)
        stack.callback(self._ended.set)

    async def _serve(self) -> None:
        async with self._server.listening(self._host, self._port) as port:
            self._loop = asyncio.get_running_loop()
            self.url = f"http://{f'[{self._host}]' if ':' in self._host else self._host}:{port}"
            self._listening.set()
            while not self._ended.is_set():
                await asyncio.sleep(_POLL)

    def _process_frames(self, ended: threading.Event) -> None:
        while not ended.is_set():
            if self.session.step(_POLL) and not ended.is_set():
                self._loop.call_soon_threadsafe(self._server.broadcast)
