"""The WebSocket and the page, around one session."""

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
from zoo.live.access import QUIET, Access
from zoo.live.protocol import EncodedFrame
from zoo.live.session import Incoming, Session, View
from zoo.structures.boxes import Image
from zoo.validation import check_number
from zoo.video.stream import Timeline

CLIENT, MAX_CLIENTS, SHOWN_SIDE, HEARTBEAT = "client", 16, 1280, 0.1
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_POLICY = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"


@dataclass(eq=False)
class _Peer:
    socket: ServerConnection
    news: asyncio.Event = field(default_factory=asyncio.Event)
    timeline: Timeline = field(default_factory=Timeline)
    latest: float = -math.inf
    wants_picture: bool = False
    complaint: str | None = None
    """About a frame that failed only once it was decoded."""


class Server:
    """One client at a time has control, and one sends frames if `takes_frames`. Anybody may stop."""

    def __init__(self, session: Session, access: Access, takes_frames: bool, silence: float) -> None:
        check_number("silence", silence, 0.2, 60)
        self.session, self.access, self.takes_frames, self.silence = session, access, takes_frames, silence
        self._peers: set[_Peer] = set()
        self._pilot: _Peer | None = None
        self._camera: _Peer | None = None

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Serve for as long as the block runs. Gives the port."""
        try:
            server = await serve(
                self._talk,
                host,
                port,
                process_request=self._request,
                select_subprotocol=lambda *_: Subprotocol(protocol.VERSION),
                compression=None,
                max_size=protocol.MAX_BYTES,
                max_queue=2,
                ping_interval=None,
                close_timeout=1,
                server_header=None,
                logger=QUIET,
            )
        except OSError as error:
            raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        async with server:
            yield next(iter(server.sockets)).getsockname()[1]

    def announce(self) -> None:
        """Send every client the state. Call it on the event loop."""
        for peer in self._peers:
            peer.news.set()

    def _request(self, socket: ServerConnection, request: Request) -> Response | None:
        path, upgrading = request.path.partition("?")[0], "Upgrade" in request.headers
        if refusal := (self.access.to_socket if upgrading else self.access.to_page)(request.headers):
            return socket.respond(*refusal)
        if upgrading:
            return None
        if path not in _FILES:
            return socket.respond(HTTPStatus.NOT_FOUND, "no such page")
        name, kind = _FILES[path]
        response = socket.respond(HTTPStatus.OK, (files("zoo.live") / "page" / name).read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers.update(
            {"Content-Type": f"{kind}; charset=utf-8", "Content-Security-Policy": _POLICY}
        )
        return response

    async def _talk(self, socket: ServerConnection) -> None:
        if len(self._peers) >= MAX_CLIENTS:
            return await socket.close(CloseCode.TRY_AGAIN_LATER, f"there are {MAX_CLIENTS} clients already")
        self._peers.add(peer := _Peer(socket))
        tasks = [asyncio.create_task(work(peer)) for work in (self._tell, self._watch)]
        try:
            with suppress(ConnectionClosed):
                await self._listen(peer)
        finally:
            self._peers.remove(peer)
            self._forget(peer)
            for task in tasks:
                task.cancel()

    def _forget(self, peer: _Peer) -> None:
        if peer in (self._pilot, self._camera):
            self.session.stop()
            self._pilot, self._camera = None, None if peer is self._camera else self._camera
        self.announce()

    async def _watch(self, peer: _Peer) -> None:
        """websockets' keepalive starts its clock only once a ping is written, which a dead link blocks."""
        with suppress(ConnectionClosed, TimeoutError):
            while True:
                await asyncio.sleep(self.silence / 4)
                async with asyncio.timeout(3 * self.silence / 4):
                    await (await peer.socket.ping())
        self._forget(peer)
        peer.socket.transport.abort()

    async def _listen(self, peer: _Peer) -> None:
        second, count = 0, 0
        async for message in peer.socket:
            now = self.session.clock()
            second, count = int(now), count + 1 if int(now) == second else 1
            if count > protocol.MAX_RATE:
                self._forget(peer)
                reason = f"more than {protocol.MAX_RATE} messages in a second"
                return await peer.socket.close(CloseCode.POLICY_VIOLATION, reason)
            about = "frame" if isinstance(message, bytes) else "message"
            try:
                if isinstance(message, bytes):
                    self._frame(peer, EncodedFrame.unpack(message), now)
                    continue
                request = protocol.request(message)
                if (about := request["type"]) == "picture":
                    peer.wants_picture = True
                    peer.news.set()
                    continue
                self._obey(peer, request)
                reply = {"type": "done", "about": about}
            except InputError as error:
                reply = {"type": "error", "about": about, "message": str(error)}
            await peer.socket.send(json.dumps(reply))

    def _frame(self, peer: _Peer, picture: EncodedFrame, now: float) -> None:
        if not self.takes_frames or self._camera not in (None, peer):
            raise InputError("another source is sending the frames")
        if picture.time <= peer.latest:
            raise InputError("each frame's time must be later than the one before")
        if self._camera is None:
            picture.decode()  # a broken frame must not end what another source shows
            self._camera, self._pilot = peer, None
            self.session.switch(CLIENT)

        def decode() -> Image:
            try:
                return picture.decode()
            except InputError as error:
                peer.complaint = str(error)
                raise

        peer.latest, due = picture.time, peer.timeline.due(picture.time, now)
        self.session.offer(CLIENT, Incoming(picture.time, due, now, picture.size, len(picture.data), decode))

    def _obey(self, peer: _Peer, request: dict[str, Any]) -> None:
        if request["type"] == "stop":
            self.session.stop()
            self._pilot = None if peer is self._pilot else self._pilot
        elif self._pilot not in (None, peer):
            raise InputError("another client has control, until it stops or leaves")
        else:
            if request["type"] == "start":
                self.session.start(request["box"], request["time"])
            else:
                self.session.await_gesture()
            self._pilot = peer
        self.announce()

    async def _tell(self, peer: _Peer) -> None:
        """Only the latest state is ever sent, so a slow client queues nothing and holds nobody up."""
        shown = None
        with suppress(ConnectionClosed):
            while True:
                if complaint := peer.complaint:
                    peer.complaint = None
                    await peer.socket.send(
                        json.dumps({"type": "error", "about": "frame", "message": complaint})
                    )
                state, view = self.session.state()
                control = "free" if self._pilot is None else "yours" if self._pilot is peer else "taken"
                more = {
                    "clock": self.session.clock(),
                    "control": control,
                    "gestures": self.session.lookout.sees_gestures,
                }
                await peer.socket.send(json.dumps({"type": "state"} | state | more))
                if peer.wants_picture and view and view is not shown:
                    peer.wants_picture, shown = False, view
                    await peer.socket.send(await asyncio.to_thread(_shown, view))
                with suppress(TimeoutError):
                    await asyncio.wait_for(peer.news.wait(), HEARTBEAT)
                peer.news.clear()


def _shown(view: View) -> bytes:
    image, scale = view.image, SHOWN_SIDE / max(view.incoming.size)
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
    return EncodedFrame.jpeg(image, view.incoming.time, 75).pack()
