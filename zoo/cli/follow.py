"""`aerozoo follow`."""

import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zoo import notices
from zoo.cli.options import EpisodeProtocol, Out, Overrides, Overwrite, Video
from zoo.cli.streams import until_interrupted
from zoo.errors import InputError
from zoo.validation import check_integer

if TYPE_CHECKING:
    from zoo.pipelines.follow import FollowJob
    from zoo.structures.boxes import Array
    from zoo.tracking.single.base import Follower

_BOX_FORM = "--box needs four numbers, X,Y,W,H"


def follow(
    source: Annotated[
        str,
        typer.Argument(help="A video, an image or sequence folder, a data set, a stream URL or a camera."),
    ],
    out: Out,
    overrides: Overrides = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="The subject, in pixels. Default: the first label.")
    ] = None,
    point: Annotated[
        str | None, typer.Option(metavar="X,Y", help="A pixel on the subject, in the place of --box.")
    ] = None,
    start: Annotated[
        int | None, typer.Option(help="The frame that --box or --point is in, counted from 1.")
    ] = None,
    protocol: EpisodeProtocol = None,
    video: Video = True,
    overwrite: Overwrite = False,
) -> None:
    """Follow one subject. Overrides: tracker=csrdcf, loop=paper, detector.weights=FILE, ..."""
    from zoo.api.follower import build_follower, follow_config
    from zoo.config import resolved
    from zoo.io.ownership import locked
    from zoo.pipelines.follow import FollowJob, output
    from zoo.video.addresses import live_address
    from zoo.video.files import existing
    from zoo.video.stream import Stream

    config = follow_config(overrides or [])
    if protocol and (box or point or start or live_address(source)):
        raise InputError(
            "--protocol starts from a data set's labels, so it takes no --box, --point or --start"
        )
    if address := live_address(source):
        subject = _subject(address.name, box, point, start)
        output(out, video, overwrite).check()
        with Stream(address) as stream:
            follower = build_follower(config)
            with until_interrupted(stream):
                _run(follower, FollowJob(stream, *subject), out, video, overwrite, resolved(config))
        return
    jobs = (
        _episodes(existing(source), protocol, out)
        if protocol
        else _jobs(existing(source), box, point, start, out)
    )
    # A data set's folder stays locked throughout, or two runs could interleave their sequences.
    with nullcontext() if out in jobs else locked(out):
        for folder, job in jobs.items():
            output(folder, video, overwrite, job).check()
        follower = build_follower(config)
        for folder, job in jobs.items():
            _run(follower, job, folder, video, overwrite, resolved(config))
    notices.print_devices()


def _run(
    follower: "Follower", job: "FollowJob", folder: Path, video: bool, overwrite: bool, settings: Any
) -> None:
    from zoo.pipelines.follow import BOXES, write_results

    started = time.perf_counter()
    states = write_results(follower, job, folder, video, overwrite, settings=settings)
    speed = states.total() / (time.perf_counter() - started)
    print(f"{folder / BOXES}: {states.total()} frames, {states['lost']} lost, {speed:.0f} FPS")


def _episodes(source: Path, protocol: str, out: Path) -> "dict[Path, FollowJob]":
    from zoo.evaluation.sot_protocols import episodes
    from zoo.pipelines.follow import FollowJob

    return {out / one.sequence.name: FollowJob.of_episode(one) for one in episodes(source, protocol)}


def _jobs(
    source: Path, box: str | None, point: str | None, start: int | None, out: Path
) -> "dict[Path, FollowJob]":
    from zoo.datasets.sot.layouts import find_sequences, own_sequences
    from zoo.pipelines.follow import FollowJob
    from zoo.video.files import frames

    own = own_sequences(source) if source.is_dir() else []
    if box is None and point is None and start is None and not source.is_file():
        if len(own) == 1:
            return {out: FollowJob.of(own[0])}
        return {out / sequence.name: FollowJob.of(sequence) for sequence in find_sequences(source)}
    subject = _subject(source, box, point, start)
    return {out: FollowJob(FollowJob.of(own[0]).footage if own else frames(source), *subject)}


def _subject(
    source: str | Path, box: str | None, point: str | None, start: int | None
) -> "tuple[Array, int]":
    """The box or the point, and the index of its frame."""
    import numpy as np

    if box is not None and point is not None:
        raise InputError("--box and --point both name the subject; give one")
    text, count, form = (point, 2, "--point needs two numbers, X,Y") if box is None else (box, 4, _BOX_FORM)
    if text is None:
        raise InputError(f"{source}: name the subject with --box X,Y,W,H or --point X,Y")
    try:
        values = np.array(text.strip("()[] ").replace(",", " ").split(), dtype=float).reshape(count)
    except ValueError:
        raise InputError(f"{form}, not {text!r}") from None
    return values, 0 if start is None else check_integer("--start", start, 1) - 1
