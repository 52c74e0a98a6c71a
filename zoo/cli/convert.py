"""`aerozoo convert`."""

from pathlib import Path
from typing import Annotated

import typer

from zoo.cli.options import End, Out, Overwrite, Stride


def convert(
    results: Annotated[
        list[Path], typer.Argument(help="Result folders of track, follow or detect, or folders of those.")
    ],
    to: Annotated[str, typer.Option(metavar="yolo|coco|cvat", help="The label format.", show_default=False)],
    out: Out,
    source: Annotated[
        Path | None, typer.Option(help="The footage, if it has moved or the result does not record it.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="FRAME|TIME", help="The first frame, or its time.")
    ] = None,
    end: End = None,
    stride: Stride = None,
    val: Annotated[
        float | None,
        typer.Option(help="The fraction at each result's end that is for validation. Default: 0.2."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn results into labelled images, to correct or to train on."""
    from zoo.pipelines.convert import convert
    from zoo.video.selection import Selection

    done = convert(results, to, out, source, Selection.parse(start, end, stride), val, overwrite)
    held_out = f", {done.held_out} of them for validation" if done.held_out else ""
    print(f"{out}: {done.boxes} boxes in {done.images} images{held_out}")
