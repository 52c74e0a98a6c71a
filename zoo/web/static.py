"""A page's own files over HTTP, under a policy that lets the browser load nothing from elsewhere."""

from http import HTTPStatus
from importlib.resources.abc import Traversable

from websockets import Response
from websockets.asyncio.server import ServerConnection

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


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
