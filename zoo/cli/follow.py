"""`aerozoo follow`."""

import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from zoo import notices
from zoo.cli import geo
from zoo.cli.options import Crops, End, EpisodeProtocol, Out, Overrides, Overwrite, Stride, Video
from zoo.cli.streams import until_interrupted
from zoo.errors import InputError

if TYPE_CHECKING:
    from zoo.pipelines.follow import FollowJob
    from zoo.pipelines.recording import Recorder
    from zoo.structures.boxes import Array
    from zoo.tracking.single.base import Follower
    from zoo.video.files import Source
    from zoo.video.selection import Seconds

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
    from_track: Annotated[
        str | None, typer.Option(metavar="RUN:ID", help="A track of a result folder, in the place of --box.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="FRAME|TIME", help="The frame that --box or --point is in, from 1, or its time: 10s."
        ),
    ] = None,
    end: End = None,
    stride: Stride = None,
    protocol: EpisodeProtocol = None,
    video: Video = True,
    crops: Crops = True,
    steady: Annotated[
        bool, typer.Option("--steady", help="Also write a clip centred on the subject.")
    ] = False,
    overwrite: Overwrite = False,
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
    """Follow one subject. Overrides: tracker=csrdcf, loop=paper, detector.weights=FILE, ..."""
    from zoo.api.follower import build_follower, follow_config
    from zoo.config import resolved
    from zoo.datasets.mot.sequences import MotSequence
    from zoo.geo.options import GeoOptions, GroundPoint
    from zoo.io.ownership import locked
    from zoo.pipelines.follow import FollowJob, output
    from zoo.video.addresses import live_address
    from zoo.video.files import existing
    from zoo.video.selection import Selection
    from zoo.video.stream import Stream

    def recorders(job: FollowJob) -> "list[Recorder]":
        from zoo.pipelines.crops import Crops
        from zoo.pipelines.steady import SteadyClip

        made: list[Recorder] = [Crops()] if crops else []
        if steady:
            made.append(SteadyClip(job.selection.rate(job.footage.rate)))
        path = None if isinstance(job.footage, Stream) else job.footage.path
        return made + geo.map_recorders(path, mapping, MotSequence(job.footage, job.footage.rate))

    points = tuple(map(GroundPoint.parse, ground_point or ()))
    mapping = GeoOptions(
        telemetry, telemetry_offset, heading, pitch, height, focal_length, lens, terrain, points
    )
    config, span = follow_config(overrides or []), Selection.parse(start, end, stride)
    if protocol and (box or point or from_track or start or end or stride or live_address(source)):
        raise InputError(
            "--protocol starts from a data set's labels, so it takes no --box, --point, --from-track, "
            "--start, --end or --stride"
        )
    if from_track is not None and (box is not None or point is not None):
        raise InputError("--from-track names the subject, so it takes no --box or --point")
    if address := live_address(source):
        if from_track or not isinstance(span.start, int):
            raise InputError(f"{address.name} is live, and --from-track and a --start time need a recording")
        mapping.require_recording()
        subject = _subject(address.name, box, point)
        output(out, video, overwrite).check()
        with Stream(address) as stream:
            follower = build_follower(config)
            job = FollowJob(stream, subject, span.start - 1, end=span.end, stride=span.stride)
            with until_interrupted(stream):
                _run(follower, job, out, video, overwrite, resolved(config), recorders(job))
        return
    first = None if start is None else span.start
    if from_track is not None:
        jobs = {out: _track_job(existing(source), from_track, first)}
    elif protocol:
        jobs = _episodes(existing(source), protocol, out)
    else:
        jobs = _jobs(existing(source), box, point, first, out)
    jobs = {folder: replace(job, end=span.end, stride=span.stride) for folder, job in jobs.items()}
    mapping.require_one_source(len(jobs))
    # A data set's folder stays locked throughout, or two runs could interleave their sequences.
    with nullcontext() if out in jobs else locked(out):
        recorded = {folder: recorders(job) for folder, job in jobs.items()}
        for folder, job in jobs.items():
            output(folder, video, overwrite, job, recorded[folder]).check()
        follower = build_follower(config)
        for folder, job in jobs.items():
            _run(follower, job, folder, video, overwrite, resolved(config), recorded.pop(folder))
    notices.print_devices()


def _run(
    follower: "Follower",
    job: "FollowJob",
    folder: Path,
    video: bool,
    overwrite: bool,
    settings: Any,
    recorders: "list[Recorder]",
) -> None:
    from zoo.pipelines.follow import BOXES, write_results

    started = time.perf_counter()
    states = write_results(follower, job, folder, video, overwrite, recorders=recorders, settings=settings)
    speed = states.total() / (time.perf_counter() - started)
    print(f"{folder / BOXES}: {states.total()} frames, {states['lost']} lost, {speed:.0f} FPS")
    geo.print_report(folder, recorders)


def _track_job(source: Path, reference: str, start: "int | Seconds | None") -> "FollowJob":
    from zoo.pipelines.follow import FollowJob, start_frame
    from zoo.pipelines.saved import track_start
    from zoo.video.files import frames

    footage = frames(source)
    row = track_start(reference, footage, None if start is None else start_frame(footage, start).index)
    return FollowJob(footage, row.rows.boxes[0], int(row.rows.frames[0]) - 1, name=row.class_names()[0])


def _episodes(source: Path, protocol: str, out: Path) -> "dict[Path, FollowJob]":
    from zoo.evaluation.sot_protocols import episodes
    from zoo.pipelines.follow import FollowJob

    return {out / one.sequence.name: FollowJob.of_episode(one) for one in episodes(source, protocol)}


def _jobs(
    source: Path, box: str | None, point: str | None, start: "int | Seconds | None", out: Path
) -> "dict[Path, FollowJob]":
    from zoo.datasets.sot.layouts import find_sequences, own_sequences
    from zoo.pipelines.follow import FollowJob, start_frame
    from zoo.video.files import frames
    from zoo.video.selection import Seconds

    own = own_sequences(source) if source.is_dir() else []
    if box is None and point is None and start is None and not source.is_file():
        if len(own) == 1:
            return {out: FollowJob.of(own[0])}
        return {out / sequence.name: FollowJob.of(sequence) for sequence in find_sequences(source)}
    subject = _subject(source, box, point)
    footage = cast("Source", FollowJob.of(own[0]).footage) if own else frames(source)
    index = start_frame(footage, start).index if isinstance(start, Seconds) else (start or 1) - 1
    return {out: FollowJob(footage, subject, index)}


def _subject(source: str | Path, box: str | None, point: str | None) -> "Array":
    """The box or the point."""
    import numpy as np

    if box is not None and point is not None:
        raise InputError("--box and --point both name the subject; give one")
    text, count, form = (point, 2, "--point needs two numbers, X,Y") if box is None else (box, 4, _BOX_FORM)
    if text is None:
        raise InputError(f"{source}: name the subject with --box X,Y,W,H, --point X,Y or --from-track RUN:ID")
    try:
        return np.array(text.strip("()[] ").replace(",", " ").split(), dtype=float).reshape(count)
    except ValueError:
        raise InputError(f"{form}, not {text!r}") from None
