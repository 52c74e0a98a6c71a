"""`aerozoo locate`."""

from pathlib import Path
from typing import Annotated

import typer

from zoo.cli.options import Out, Overrides, Overwrite


def locate(
    cameras: Annotated[
        Path, typer.Argument(help="A JSON file of camera intrinsics, with fixed poses or pose logs.")
    ],
    observations: Annotated[
        Path,
        typer.Argument(help="A table time,camera,u,v, or a folder of `follow` results named as cameras."),
    ],
    out: Out,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Locate one subject from several cameras. Overrides: fusion=median, locator.ahead=1, ..."""
    from zoo.pipelines import locate as run

    track = run.locate(cameras, observations, out, *overrides or [], overwrite=overwrite)
    print(f"{out / 'positions.csv'}: {run.summary(track)}")
