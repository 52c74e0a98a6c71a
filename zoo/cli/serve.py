"""`aerozoo serve`."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from zoo.cli.options import Overrides


def serve(
    source: Annotated[
        str | None,
        typer.Argument(
            help="A stream URL, a camera or a video. Default: a client's frames, or a simulation."
        ),
    ] = None,
    overrides: Overrides = None,
    host: Annotated[
        str,
        typer.Option(help="The address to listen on. A non-loopback one needs a secret in AEROZOO_TOKEN."),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on; 0 picks a free one.")] = 8765,
    mavlink: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Steer an autopilot: udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or DEVICE,BAUD.",
        ),
    ] = None,
    mavlink_system: Annotated[
        int | None,
        typer.Option(metavar="ID", min=1, max=255, help="The vehicle's system ID, if the link has several."),
    ] = None,
) -> None:
    """Follow live: a web page to select the subject, and commands over a WebSocket or MAVLink."""
    from zoo import notices
    from zoo.live.latency import latency_table
    from zoo.live.run import LiveService

    overrides = overrides or []
    if source and re.match(r"[+~]*[\w./@]+=", source) and not Path(source).exists():
        overrides, source = [source, *overrides], None
    token = os.environ.get("AEROZOO_TOKEN")
    with (
        notices.collect(),
        LiveService(source, overrides, host, port, token, mavlink, mavlink_system) as live,
    ):
        notices.print_devices()
        print(f"Serving {live.url}; Ctrl-C ends it.", flush=True)
        with suppress(KeyboardInterrupt):
            while True:
                live.wait(1)
    state = live.session.state()[0]
    print(f"{state['frames']} frames, {state['dropped']} dropped\n{latency_table(state['latency'])}".strip())
