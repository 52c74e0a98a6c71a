"""One port for a page's files over HTTP, and for its WebSocket."""

from asyncio import BaseTransport
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any
from weakref import WeakSet

from websockets import Request, Response, State, Subprotocol
from websockets.asyncio.server import ServerConnection, serve

from zoo.errors import InputError
from zoo.web.access import SILENT_LOGGER, AccessPolicy
from zoo.web.static import StaticFiles

Route = Callable[[ServerConnection, str], Awaitable[Response | None]]
"""Answers a GET of a path that is none of the page's files, or returns None."""


@asynccontextmanager
async def serve_page(
    page: Traversable,
    handle_client: Callable[[ServerConnection], Awaitable[None]],
    access: AccessPolicy,
    address: tuple[str, int],
    route: Route | None = None,
    **settings: Any,
) -> AsyncIterator[int]:
    """Serve the folder `page` while the block runs. Yields the bound port. `settings` are websockets'."""
    static = StaticFiles(files("zoo.web") / "page", page)

    async def process_request(socket: ServerConnection, request: Request) -> Response | None:
        path, headers = request.path.partition("?")[0], request.headers
        if "Upgrade" in headers:
            refusal = access.check_handshake(headers)
            return refusal and socket.respond(*refusal)
        if path == "/login":
            return socket.respond(*(access.check_login(headers) or (HTTPStatus.OK, "accepted")))
        if refusal := access.check_request(headers):
            return socket.respond(*refusal)
        return (route and await route(socket, path)) or static.respond(socket, path)

    connections: WeakSet[ServerConnection] = WeakSet()

    class Connection(ServerConnection):
        def connection_made(self, transport: BaseTransport) -> None:
            super().connection_made(transport)
            connections.add(self)

    try:
        server = await serve(
            handle_client,
            *address,
            process_request=process_request,
            select_subprotocol=lambda *_: Subprotocol(access.subprotocol),
            create_connection=Connection,
            compression=None,
            close_timeout=1,
            server_header=None,
            logger=SILENT_LOGGER,
            **settings,
        )
    except OSError as error:
        raise InputError(f"cannot listen on {address[0]}, port {address[1]}: {error.strerror}") from None
    async with server:
        try:
            yield next(iter(server.sockets)).getsockname()[1]
        finally:
            # Closing would wait for a download, and for a connection that a browser opened in advance.
            server.server.close()
            for connection in [one for one in connections if one.state is State.CONNECTING]:
                connection.transport.abort()
