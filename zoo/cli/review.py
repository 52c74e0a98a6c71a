"""`aerozoo review`."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from zoo.cli import geo
from zoo.cli.options import Overrides


def review(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE_OR_RESULTS",
            help="A video, an image folder, or a result folder of track or follow.",
        ),
    ],
    overrides: Overrides = None,
    source: Annotated[
        Path | None, typer.Option(help="The footage, if it has moved or the result does not record it.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the edits. Default: RESULTS/review, or SOURCE.review.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a secret in AEROZOO_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port to listen on; 0 picks a free one.")] = 8766,
    telemetry: geo.Telemetry = None,
    telemetry_offset: geo.TelemetryOffset = None,
    heading: geo.Heading = None,
    pitch: geo.Pitch = None,
    height: geo.Height = None,
    focal_length: geo.FocalLength = None,
    lens: geo.Lens = None,
    terrain: geo.Terrain = None,
    ground_point: geo.GroundPoints = None,
) -> None:
    """Pick, check, correct and teach, in a web page. Overrides: those of follow and track."""
    from zoo.geo.options import GeoOptions, GroundPoint
    from zoo.review.run import reviewing

    points = tuple(map(GroundPoint.parse, ground_point or ()))
    mapping = GeoOptions(
        telemetry, telemetry_offset, heading, pitch, height, focal_length, lens, terrain, points
    )
    token = os.environ.get("AEROZOO_TOKEN")
    with reviewing(path, overrides or [], source, out, mapping, (host, port), token) as (url, session):
        print(f"Serving {url}; Ctrl-C ends it. Edits are saved in {session.project.folder}", flush=True)
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
