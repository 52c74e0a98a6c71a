"""A page's files and downloads over HTTP, under a policy that lets it load nothing from elsewhere."""

import asyncio
import os
from contextlib import suppress
from http import HTTPStatus
from importlib.resources.abc import Traversable
from pathlib import Path
from urllib.parse import quote

from websockets import Headers, Response
from websockets.asyncio.server import ServerConnection

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_CHUNK = 2**18


class StaticFiles:
    """Serves the HTML, CSS and JavaScript of `folders` by name. A later folder's files take priority."""

    def __init__(self, *folders: Traversable) -> None:
        self._files = {
            f"/{file.name}": (file, _TYPES[suffix])
            for folder in folders
            for file in folder.iterdir()
            if (suffix := file.name.rpartition(".")[2]) in _TYPES
        }
        self._files["/"] = self._files["/index.html"]

    def respond(self, socket: ServerConnection, path: str) -> Response:
        """The response to a GET of `path`."""
        if path not in self._files:
            return socket.respond(HTTPStatus.NOT_FOUND, "no such page")
        file, kind = self._files[path]
        response = socket.respond(HTTPStatus.OK, file.read_text("utf-8"))
        del response.headers["Content-Type"]
        response.headers.update({"Content-Type": f"{kind}; charset=utf-8"} | _HEADERS)
        return response


async def send_file(socket: ServerConnection, path: Path, name: str) -> Response:
    """Send a download in parts, and close: websockets would hold a response's whole body in memory."""
    with path.open("rb") as file, suppress(ConnectionError):
        headers = _HEADERS | {
            "Connection": "close",
            "Content-Type": "application/octet-stream",
            "Content-Length": str(os.fstat(file.fileno()).st_size),
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}",
        }
        socket.transport.write(Response(HTTPStatus.OK, "OK", Headers(headers)).serialize())
        while not socket.transport.is_closing() and (chunk := await asyncio.to_thread(file.read, _CHUNK)):
            socket.transport.write(chunk)
            await socket.drain()
    socket.transport.close()
    await socket.wait_closed()
    return socket.respond(HTTPStatus.OK, "")  # not sent, on a closed connection
