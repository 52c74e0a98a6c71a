"""Serves one session over a WebSocket, and the page over HTTP."""

import asyncio
import json
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from importlib.resources import files
from typing import Any

import cv2
from websockets import CloseCode, ConnectionClosed, Request, Response, Subprotocol
from websockets.asyncio.server import ServerConnection, serve

from zoo.errors import InputError
from zoo.live import protocol
from zoo.live.access import SILENT_LOGGER, AccessPolicy
from zoo.live.protocol import EncodedFrame
from zoo.live.session import IncomingFrame, LiveSession, ProcessedFrame
from zoo.structures.boxes import Image
from zoo.validation import check_number
from zoo.video.stream import Timeline

CLIENT, MAX_CLIENTS, PREVIEW_SIDE, HEARTBEAT = "client", 16, 1280, 0.1
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_CONTENT_SECURITY_POLICY = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"


@dataclass(eq=False)
class _Peer:
    socket: ServerConnection
    state_changed: asyncio.Event = field(default_factory=asyncio.Event)
    timeline: Timeline = field(default_factory=Timeline)
    latest: float = -math.inf
    wants_image: bool = False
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
        self._peers: set[_Peer] = set()
        self._controlling_peer: _Peer | None = None
        self._frame_sender: _Peer | None = None

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Serve while the block runs. Yields the bound port."""
        try:
            server = await serve(
                self._handle_client,
                host,
                port,
                process_request=self._process_request,
                select_subprotocol=lambda *_: Subprotocol(protocol.VERSION),
                compression=None,
                max_size=protocol.MAX_BYTES,
                max_queue=2,
                ping_interval=None,
                close_timeout=1,
                server_header=None,
                logger=SILENT_LOGGER,
            )
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        async with server:
            yield next(iter(server.sockets)).getsockname()[1]

    def broadcast(self) -> None:
        """Send every client the state. Call it on the event loop."""
        for peer in self._peers:
            peer.state_changed.set()

    def _process_request(self, socket: ServerConnection, request: Request) -> Response | None:
        path, upgrading = request.path.partition("?")[0], "Upgrade" in request.headers
        if refusal := (self.access.check_handshake if upgrading else self.access.check_request)(
            request.headers
        ):
            return socket.respond(*refusal)
        if upgrading:
            return None
        if path not in _FILES:
            return socket.respond(HTTPStatus.NOT_FOUND, "no such page")
        name, kind = _FILES[path]
        response = socket.respond(HTTPStatus.OK, (files("zoo.live") / "page" / name).read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers.update(
            {"Content-Type": f"{kind}; charset=utf-8", "Content-Security-Policy": _CONTENT_SECURITY_POLICY}
        )
        return response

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
        if peer in (self._controlling_peer, self._frame_sender):
            self.session.stop()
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
                self._handle_request(peer, request)
                reply = {"type": "done", "about": about}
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

    def _handle_request(self, peer: _Peer, request: dict[str, Any]) -> None:
        if request["type"] == "stop":
            self.session.stop()
            self._controlling_peer = None if peer is self._controlling_peer else self._controlling_peer
        elif self._controlling_peer not in (None, peer):
            raise InputError("another client has control, until it stops or leaves")
        else:
            if request["type"] == "start":
                self.session.start(request["box"], request["time"])
            else:
                self.session.await_gesture()
            self._controlling_peer = peer
        self.broadcast()

    async def _send_states(self, peer: _Peer) -> None:
        """Send only the latest state, so a slow client builds no queue and blocks no other."""
        shown = None
        with suppress(ConnectionClosed):
            while True:
                if decode_error := peer.decode_error:
                    peer.decode_error = None
                    await peer.socket.send(
                        json.dumps({"type": "error", "about": "frame", "message": decode_error})
                    )
                state, view = self.session.state()
                control = (
                    "free"
                    if self._controlling_peer is None
                    else "yours"
                    if self._controlling_peer is peer
                    else "taken"
                )
                more = {
                    "clock": self.session.clock(),
                    "control": control,
                    "gestures": self.session.idle_detector.detects_gestures,
                }
                await peer.socket.send(json.dumps({"type": "state"} | state | more))
                if peer.wants_image and view and view is not shown:
                    peer.wants_image, shown = False, view
                    await peer.socket.send(await asyncio.to_thread(_encode_preview, view))
                with suppress(TimeoutError):
                    await asyncio.wait_for(peer.state_changed.wait(), HEARTBEAT)
                peer.state_changed.clear()


def _encode_preview(view: ProcessedFrame) -> bytes:
    image, scale = view.image, PREVIEW_SIDE / max(view.incoming.size)
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    return EncodedFrame.jpeg(image, view.incoming.time, 75).pack()
