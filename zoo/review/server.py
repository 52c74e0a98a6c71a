"""Serves a review: the page and downloads over HTTP, and requests over a WebSocket."""

import asyncio
import json
import logging
import struct
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from websockets import CloseCode, ConnectionClosed, Response
from websockets.asyncio.server import ServerConnection

from zoo.errors import InputError, file_errors, first_line
from zoo.review.fields import Fields
from zoo.review.queries import Queries
from zoo.review.session import Reply, Session
from zoo.web.access import AccessPolicy
from zoo.web.server import serve_page
from zoo.web.static import send_file

SUBPROTOCOL = "aerozoo.review.v1"
MAX_TABS, MAX_REQUEST_BYTES, MAX_PENDING = 16, 2**18, 16
HEARTBEAT = 0.3
_QUERIES = ("footage", "tracks", "frame", "overlay", "crop", "pick", "timeline", "doubt", "counts", "map")
_FOR_ANY_TAB = ("download", "weights", "measure", "cancel")
_FOR_THE_EDITOR = ("edit", "follow", "track", "teach")


@dataclass(eq=False)
class _Tab:
    socket: ServerConnection
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Server:
    """The first tab that edits is the editor, until it closes or another takes over. The others watch."""

    def __init__(self, session: Session, access: AccessPolicy) -> None:
        self._session, self._access, queries = session, access, Queries(session)
        self._handlers: dict[str, Callable[[Fields], Reply]] = {
            **{name: getattr(queries, name) for name in _QUERIES},
            **{name: getattr(session, name) for name in (*_FOR_ANY_TAB, *_FOR_THE_EDITOR)},
            "take_over": lambda request: {},
        }
        self._tabs: set[_Tab] = set()
        self._editor: _Tab | None = None

    @asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[int]:
        """Serve while the block runs. Yields the bound port."""
        loop, page = asyncio.get_running_loop(), files("zoo.review") / "page"

        def on_change() -> None:
            with suppress(RuntimeError):  # a job may end after the loop
                loop.call_soon_threadsafe(self._broadcast)

        self._session.on_change = on_change
        # A download is sent in the place of a handshake, so that has no time limit.
        settings = {"max_size": MAX_REQUEST_BYTES, "open_timeout": None, "ping_timeout": 60}
        async with serve_page(
            page, self._handle_tab, self._access, (host, port), self._download, **settings
        ) as bound:
            yield bound

    async def _download(self, socket: ServerConnection, path: str) -> Response | None:
        found = self._session.downloads.find(path)
        return found and await send_file(socket, *found)

    def _broadcast(self) -> None:
        for tab in self._tabs:
            tab.changed.set()

    async def _handle_tab(self, socket: ServerConnection) -> None:
        if len(self._tabs) >= MAX_TABS:
            return await socket.close(CloseCode.TRY_AGAIN_LATER, f"there are {MAX_TABS} tabs already")
        self._tabs.add(tab := _Tab(socket))
        states = asyncio.create_task(self._send_states(tab))
        pending: set[asyncio.Task[None]] = set()
        try:
            with suppress(ConnectionClosed):
                async for message in socket:
                    pending = {task for task in pending if not task.done()}
                    pending.add(asyncio.create_task(self._answer(tab, message)))
                    if len(pending) >= MAX_PENDING:
                        await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._tabs.remove(tab)
            self._editor = None if self._editor is tab else self._editor
            for task in (states, *pending):
                task.cancel()
            self._broadcast()

    async def _answer(self, tab: _Tab, message: str | bytes) -> None:
        identity = None
        try:
            request = self._session.project.fields(_parsed(message))
            identity, kind = request.integer("id", 0, 2**53), request.choice("type", self._handlers)
            if kind in _FOR_THE_EDITOR and self._editor not in (None, tab):
                raise InputError("another tab is editing; choose Edit here to take over")
            if kind in (*_FOR_THE_EDITOR, "take_over") and self._editor is not tab:
                self._editor = tab
                self._broadcast()
            reply = await asyncio.to_thread(self._reply, identity, kind, request)
        except Exception as error:  # the page waits for an answer to every request
            if not isinstance(error, InputError):
                logging.getLogger("zoo").exception("a request failed")
            reply = json.dumps({"type": "reply", "id": identity, "error": first_line(error)})
        with suppress(ConnectionClosed):
            await tab.socket.send(reply)

    def _reply(self, identity: int, kind: str, request: Fields) -> str | bytes:
        """Text; or with an image, the text's length in four bytes, the text and the JPEG."""
        with file_errors():
            result = self._handlers[kind](request)
        image = result.pop("image", None)
        text = json.dumps({"type": "reply", "id": identity, "result": result}, allow_nan=False)
        return text if image is None else struct.pack("<I", len(text)) + text.encode() + image

    async def _send_states(self, tab: _Tab) -> None:
        with suppress(ConnectionClosed):
            while True:
                tab.changed.clear()
                editor = {None: "nobody", tab: "this"}.get(self._editor, "other")
                await tab.socket.send(json.dumps({"type": "state", "editor": editor} | self._session.state()))
                with suppress(TimeoutError):
                    await asyncio.wait_for(tab.changed.wait(), HEARTBEAT)


def _parsed(message: str | bytes) -> Any:
    try:
        return json.loads(message)
    except (ValueError, RecursionError):
        raise InputError("a request is a JSON object") from None
