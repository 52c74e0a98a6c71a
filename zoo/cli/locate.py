"""`aerozoo locate`."""

from pathlib import Path
from typing import Annotated

import typer

from zoo.cli.options import Out, Overrides, Overwrite
from zoo.errors import InputError


def locate(
    cameras: Annotated[
        Path,
        typer.Argument(
            help="A drone's `follow` result with telemetry, or a folder of several. "
            "Or a JSON file of camera intrinsics, with fixed poses or pose logs."
        ),
    ],
    out: Out,
    observations: Annotated[
        str | None,
        typer.Argument(
            help="More drones' results. After a JSON file: a table time,camera,u,v, "
            "or a folder of `follow` results named as cameras.",
            show_default=False,
        ),
    ] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Locate one subject from several drones or cameras. Overrides: refine.max_offset=60, fusion=median"""
    from zoo.pipelines import locate as run

    arguments = [*([] if observations is None else [observations]), *(overrides or [])]
    paths = [one for one in arguments if "=" not in one or Path(one).exists()]
    settings = [one for one in arguments if one not in paths]
    if len(paths) > 1 and cameras.is_file():
        raise InputError(f"{paths[1]}: expected an override, such as fusion=median")
    track = run.locate([cameras, *paths], None, out, *settings, overwrite=overwrite)
    print(f"{out / 'positions.csv'}: {run.summary(track)}")
