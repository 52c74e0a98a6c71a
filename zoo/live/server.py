"""Serves one session over a WebSocket, and the page over HTTP."""

import asyncio
import json
import math
from collections import deque
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.server import ServerConnection

from zoo.errors import InputError
from zoo.live import protocol
from zoo.live.history import IncomingFrame
from zoo.live.previews import encode_crops, encode_preview
from zoo.live.protocol import EncodedFrame
from zoo.live.session import LiveSession, ProcessedFrame
from zoo.live.simulation import SOURCE, SimulatedDrone
from zoo.structures.boxes import Image
from zoo.validation import check_number
from zoo.video.stream import Timeline
from zoo.web.access import AccessPolicy
from zoo.web.server import serve_page

CLIENT, MAX_CLIENTS, HEARTBEAT = "client", 16, 0.1
SHOWN_FRAMES = 3
"""How many of the images that it was last sent a client can still hold."""
_STOPPED = "another client sent a stop"


@dataclass(eq=False)
class _Peer:
    socket: ServerConnection
    state_changed: asyncio.Event = field(default_factory=asyncio.Event)
    timeline: Timeline = field(default_factory=Timeline)
    latest: float = -math.inf
    wants_image: bool = False
    shown: deque[ProcessedFrame] = field(default_factory=lambda: deque(maxlen=SHOWN_FRAMES))
    decode_error: str | None = None
    """The error for a frame that failed only when it was decoded, yet to be sent."""


class Server:
    """One client at a time has control, and one sends frames if `accepts_frames`. Any client may stop."""

    def __init__(
        self, session: LiveSession, access: AccessPolicy, accepts_frames: bool, silence: float
    ) -> None:
        check_number("silence", silence, 0.2, 60)
        self.session = session
        self.access = access
        self.accepts_frames = accepts_frames
        self.silence = silence
        self.simulation: SimulatedDrone | None = None
        self._peers: set[_Peer] = set()
        self._stopping_peer: _Peer | None = None
        self._controlling_peer: _Peer | None = None
        self._frame_sender: _Peer | None = None

    def listening(self, host: str, port: int) -> AbstractAsyncContextManager[int]:
        """Serve while the block runs. Yields the bound port."""
        return serve_page(
            files("zoo.live") / "page",
            self._handle_client,
            self.access,
            (host, port),
            max_size=protocol.MAX_BYTES,
            max_queue=2,
            ping_interval=None,
        )

    def broadcast(self) -> None:
        """Send every client the state. Call it on the event loop."""
        for peer in self._peers:
            peer.state_changed.set()

    async def _handle_client(self, socket: ServerConnection) -> None:
        if len(self._peers) >= MAX_CLIENTS:
            return await socket.close(CloseCode.TRY_AGAIN_LATER, f"there are {MAX_CLIENTS} clients already")
        self._peers.add(peer := _Peer(socket))
        tasks = [asyncio.create_task(work(peer)) for work in (self._send_states, self._keepalive)]
        try:
            with suppress(ConnectionClosed):
                await self._receive(peer)
        finally:
            self._peers.remove(peer)
            self._release(peer)
            for task in tasks:
                task.cancel()

    def _release(self, peer: _Peer) -> None:
        self.session.hold(peer, None)
        if peer in (self._controlling_peer, self._frame_sender):
            role = "had control" if peer is self._controlling_peer else "sent the video"
            self.session.stop(f"the client that {role} lost its connection")
            self._controlling_peer = None
            self._frame_sender = None if peer is self._frame_sender else self._frame_sender
        self.broadcast()

    async def _keepalive(self, peer: _Peer) -> None:
        """Drop a silent peer. websockets' keepalive times only written pings, and a dead link blocks them."""
        with suppress(ConnectionClosed, TimeoutError):
            while True:
                await asyncio.sleep(self.silence / 4)
                async with asyncio.timeout(3 * self.silence / 4):
                    await (await peer.socket.ping())
        self._release(peer)
        peer.socket.transport.abort()

    async def _receive(self, peer: _Peer) -> None:
        second, count = 0, 0
        async for message in peer.socket:
            now = self.session.clock()
            second, count = int(now), count + 1 if int(now) == second else 1
            if count > protocol.MAX_RATE:
                self._release(peer)
                reason = f"more than {protocol.MAX_RATE} messages in a second"
                return await peer.socket.close(CloseCode.POLICY_VIOLATION, reason)
            about = "frame" if isinstance(message, bytes) else "message"
            try:
                if isinstance(message, bytes):
                    self._handle_frame(peer, EncodedFrame.unpack(message), now)
                    continue
                request = protocol.parse_request(message)
                if (about := request["type"]) == "picture":
                    peer.wants_image = True
                    peer.state_changed.set()
                    continue
                reply = {"type": "done", "about": about} | self._handle_request(peer, request)
            except InputError as error:
                reply = {"type": "error", "about": about, "message": str(error)}
            await peer.socket.send(json.dumps(reply))

    def _handle_frame(self, peer: _Peer, frame: EncodedFrame, now: float) -> None:
        if not self.accepts_frames or self._frame_sender not in (None, peer):
            raise InputError("another source is sending the frames")
        if frame.time <= peer.latest:
            raise InputError("each frame's time must be later than the one before")
        if self._frame_sender is None:
            frame.decode()  # a corrupt frame must not displace the current source
            self._frame_sender, self._controlling_peer = peer, None
            self.session.switch(CLIENT)

        def decode() -> Image:
            try:
                return frame.decode()
            except InputError as error:
                peer.decode_error = str(error)
                raise

        peer.latest, due = frame.time, peer.timeline.due(frame.time, now)
        self.session.submit(CLIENT, IncomingFrame(frame.time, due, now, frame.size, len(frame.data), decode))

    def _handle_request(self, peer: _Peer, request: dict[str, Any]) -> dict[str, Any]:
        """Carry out a request, and return the further fields of its reply."""
        match request["type"]:
            case "hold":
                self.session.hold(peer, request["time"], *peer.shown)
            case "crops":
                if (candidate := self.session.candidate()) is None:
                    raise InputError("there is no candidate")
                return encode_crops(candidate)
            case "stop":
                self._stopping_peer = self._stopping_peer if self.session.is_idle else peer
                self.session.stop(_STOPPED)
                self._controlling_peer = None if peer is self._controlling_peer else self._controlling_peer
            case _:
                self._handle_command(peer, request)
        self.broadcast()
        return {}

    def _handle_command(self, peer: _Peer, request: dict[str, Any]) -> None:
        """Carry out a request that needs control."""
        if self._controlling_peer not in (None, peer):
            raise InputError("another client has control, until it stops or leaves")
        match request["type"]:
            case "start":
                self.session.start(request["box"], request["time"])
            case "gesture":
                self.session.await_gesture()
            case "confirm":
                self.session.confirm(request["id"])
            case "reset":
                if not (self.simulation and self.session.source == SOURCE):
                    raise InputError("only the simulated scene can be reset")
                self.simulation.reset()
        self._controlling_peer = None if request["type"] == "reset" else peer

    def _state_for(self, peer: _Peer) -> tuple[dict[str, Any], ProcessedFrame | None]:
        state, view = self.session.state()
        stopped_it = peer is self._stopping_peer and state["reason"] == _STOPPED
        return state | {
            "type": "state",
            "reason": None if stopped_it else state["reason"],
            "clock": self.session.clock(),
            "control": {None: "free", peer: "yours"}.get(self._controlling_peer, "taken"),
            "gestures": self.session.idle_detector.detects_gestures,
            "simulated": self.simulation is not None and state["source"] == SOURCE,
            "silence": self.silence,
        }, view

    async def _send_states(self, peer: _Peer) -> None:
        """Send only the latest state, so a slow client builds no queue and blocks no other."""
        with suppress(ConnectionClosed):
            while True:
                if decode_error := peer.decode_error:
                    peer.decode_error = None
                    await peer.socket.send(
                        json.dumps({"type": "error", "about": "frame", "message": decode_error})
                    )
                state, view = self._state_for(peer)
                await peer.socket.send(json.dumps(state))
                if peer.wants_image and view and not (peer.shown and view is peer.shown[-1]):
                    peer.wants_image = False
                    peer.shown.append(view)
                    await peer.socket.send(await asyncio.to_thread(encode_preview, view))
                with suppress(TimeoutError):
                    await asyncio.wait_for(peer.state_changed.wait(), HEARTBEAT)
                peer.state_changed.clear()
