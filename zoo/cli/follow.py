"""`aerozoo follow`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zoo.cli.options import Out, Overrides, Overwrite, Video
from zoo.errors import InputError

if TYPE_CHECKING:
    from zoo.tracking.single.run import Job


def follow(
    source: Annotated[str, typer.Argument(help="A video, an image folder, a sequence folder or a data set.")],
    out: Out,
    overrides: Overrides = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="The subject, in pixels. Default: the first label.")
    ] = None,
    start: Annotated[int | None, typer.Option(help="The frame that --box is in, counted from 1.")] = None,
    video: Video = True,
    overwrite: Overwrite = False,
) -> None:
    """Follow one subject. Overrides: tracker=csrdcf, loop=paper, detector.weights=FILE, ..."""
    from zoo.io.output import require_free
    from zoo.io.video import existing
    from zoo.tracking.follower import follower
    from zoo.tracking.single.run import FILES, write_results

    jobs = _jobs(existing(source), box, start, out)
    for folder in jobs:
        require_free(folder, FILES, overwrite)
    chosen = follower(*overrides or [])
    for folder, job in jobs.items():
        began = time.perf_counter()
        states = write_results(chosen, job, folder, video, overwrite)
        speed = states.total() / (time.perf_counter() - began)
        print(f"{folder / FILES[0]}: {states.total()} frames, {states['lost']} lost, {speed:.0f} a second")


def _jobs(source: Path, box: str | None, start: int | None, out: Path) -> "dict[Path, Job]":
    import numpy as np

    from zoo.io.sot_layouts import find_sequences, own_sequences
    from zoo.io.video import frames
    from zoo.tracking.single.run import Job

    own = own_sequences(source) if source.is_dir() else []
    if box is None:
        if start is not None or source.is_file():
            raise InputError(f"{source}: name the subject with --box X,Y,W,H")
        if len(own) == 1:
            return {out: Job.of(own[0])}
        return {out / sequence.name: Job.of(sequence) for sequence in find_sequences(source)}
    try:
        values = np.array(box.strip("()[] ").replace(",", " ").split(), dtype=float).reshape(4)
    except ValueError:
        raise InputError(f"--box needs four numbers, X,Y,W,H, not {box!r}") from None
    if start is not None and start < 1:
        raise InputError(f"--start counts frames from 1, not from {start}")
    return {out: Job(Job.of(own[0]).footage if own else frames(source), values, (start or 1) - 1)}
