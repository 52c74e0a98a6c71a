"""Opens a review, and serves it until the process is interrupted."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path

from zoo import notices
from zoo.geo.options import GeoOptions
from zoo.review.models import Models
from zoo.review.project import Project
from zoo.review.server import SUBPROTOCOL, Server
from zoo.review.session import Session
from zoo.validation import check_integer
from zoo.web.access import AccessPolicy


@contextmanager
def reviewing(
    path: Path,
    overrides: Sequence[str] = (),
    source: Path | None = None,
    out: Path | None = None,
    geo: GeoOptions | None = None,
    address: tuple[str, int] = ("127.0.0.1", 0),
    token: str | None = None,
) -> Iterator[tuple[str, Session]]:
    """Serve on a thread while the block runs. Yields the page's URL and the session. Its jobs end with it."""
    host, port = address[0], check_integer("--port", address[1], 0, 65535)
    access = AccessPolicy(host, token, SUBPROTOCOL, "see the footage and change its tracks")
    models = Models(overrides)
    with (
        notices.collect() as reported,
        Project.open(path, source, out) as project,
        closing(Session(project, models, geo or GeoOptions(), reported)) as session,
        _listening(Server(session, access), host, port) as bound,
    ):
        yield f"http://{f'[{host}]' if ':' in host else host}:{bound}/", session


@contextmanager
def _listening(server: Server, host: str, port: int) -> Iterator[int]:
    started: Future[int] = Future()
    stopped: Future[None] = Future()

    async def serve() -> None:
        try:
            async with server.listening(host, port) as bound:
                started.set_result(bound)
                await asyncio.wrap_future(stopped)
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="review server")
    thread.start()
    try:
        yield started.result()
    finally:
        stopped.set_result(None)
        thread.join()
