"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Hydra overrides.", show_default=False)
]
Out = Annotated[Path, typer.Option(help="The folder for the results.", show_default=False)]
PlotFolder = Annotated[Path | None, typer.Option("--out", help="A folder for plots and scores.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing result.")]
Video = Annotated[bool, typer.Option("--video/--no-video", help="Write an annotated video.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the table.")]
EpisodeProtocol = Annotated[
    str | None,
    typer.Option("--protocol", help="A harder way to run a data set: loose, late, click, painted or ids."),
]
