"""Arguments that several commands share."""

import os
import re
from collections.abc import Sequence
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
Crops = Annotated[bool, typer.Option("--crops/--no-crops", help="Write an image of each object.")]
End = Annotated[
    str | None,
    typer.Option(metavar="FRAME|TIME", help="The last frame, or the time to stop at: 900, 30s, 1:30."),
]
Stride = Annotated[
    str | None, typer.Option(metavar="FRAMES|TIME", help="Use one frame in so many, or so often: 3, 0.5s.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the table.")]
Names = Annotated[
    list[str] | None,
    typer.Option("--name", help="A row's name in the table. Repeat it for each result, then for each run."),
]
SotTruth = Annotated[Path, typer.Argument(help="A label file, a sequence folder or a data set.")]
MotTruth = Annotated[Path, typer.Argument(help="A label file, a sequence folder, or a folder of either.")]
VisibleOnly = Annotated[
    bool, typer.Option("--visible-only", help="Score only the frames that show the subject.")
]
MotProtocol = Annotated[str, typer.Option(help="auto, plain, mot17, mot20, mdmt, uavdt or visdrone.")]
GivenDetections = Annotated[
    Path | None,
    typer.Option(
        help="Detections to track: a path inside each sequence folder, or a file or a folder of NAME.txt. "
        "Default: det/det.txt, unless a detector is named."
    ),
]
EpisodeProtocol = Annotated[
    str | None,
    typer.Option("--protocol", help="A harder way to run a data set: loose, late, click, painted or ids."),
]


def is_override(argument: str) -> bool:
    """Whether an argument is a Hydra override and no path. A sweep's run folders have "=" in their names."""
    return bool(re.match(r"[+~]*\w[\w./@]*=|~\w[\w./@]*$", argument)) and not os.path.lexists(argument)


def split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The sources and the overrides of `SOURCE... [KEY=VALUE]...`. The first argument is a source."""
    overrides = [one for one in arguments[1:] if is_override(one)]
    return [arguments[0], *(one for one in arguments[1:] if one not in overrides)], overrides
