"""`aerozoo track`."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zoo import notices
from zoo.cli import geo
from zoo.cli.options import Crops, End, Out, Overwrite, Stride, Video, split_arguments
from zoo.cli.streams import until_interrupted
from zoo.errors import InputError
from zoo.validation import check_number

if TYPE_CHECKING:
    from zoo.analytics.regions import Region
    from zoo.datasets.mot.sequences import MotSequence
    from zoo.geo.options import GeoOptions
    from zoo.pipelines.recording import Recorder
    from zoo.tracking.multi.tracker import Tracker
    from zoo.video.selection import Selection


def track(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE... [KEY=VALUE]...",
            help="Videos, image or sequence folders, or folders of those; or one stream URL or camera. "
            "Then Hydra overrides.",
        ),
    ],
    out: Out,
    detections: Annotated[
        Path | None, typer.Option(help="MOTChallenge rows to use instead of a detector.")
    ] = None,
    fill_gaps: Annotated[
        float, typer.Option(metavar="SECONDS", help="Offline: interpolate track gaps of up to this length.")
    ] = 0.0,
    line: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]X1,Y1,X2,Y2", help="Count crossings, in the first frame's pixels. Repeatable."
        ),
    ] = None,
    zone: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]X1,Y1,...", help="Count entries to a polygon, and exits. Repeatable."),
    ] = None,
    fixed_camera: Annotated[
        bool, typer.Option("--fixed-camera", help="Keep lines and zones in the image, not on the ground.")
    ] = False,
    start: Annotated[
        str | None,
        typer.Option(metavar="FRAME|TIME", help="The first frame, from 1, or its time: 300, 10s, 1:30."),
    ] = None,
    end: End = None,
    stride: Stride = None,
    video: Video = True,
    crops: Crops = True,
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
    """Detect, track and count many objects. Overrides: classes=drone, association=bytetrack, ..."""
    from zoo.analytics.regions import parse_regions
    from zoo.api.tracker import build_tracker, track_config
    from zoo.config import resolved
    from zoo.geo.options import GeoOptions, GroundPoint
    from zoo.pipelines.batch import find_sources
    from zoo.pipelines.saved import replayed_names
    from zoo.video.selection import Selection

    sources, overrides = split_arguments(arguments)
    check_number("--fill-gaps", fill_gaps, 0)
    regions = parse_regions(line or [], zone or [])
    if fixed_camera and not regions:
        raise InputError("--fixed-camera has no effect without --line or --zone")
    points = tuple(map(GroundPoint.parse, ground_point or ()))
    mapping = GeoOptions(
        telemetry, telemetry_offset, heading, pitch, height, focal_length, lens, terrain, points
    )
    names = () if detections is None else replayed_names(detections)
    if detections is not None:
        if len(sources) > 1:
            raise InputError(f"--detections belongs to one source, and {len(sources)} are given")
        if unused := [
            one for one in overrides if one.lstrip("+").startswith("detector") and one != "detector=none"
        ]:
            raise InputError(f"{unused[0]} has no effect with --detections; leave one of them out")
        overrides = ["detector=none", *overrides]
    config = track_config(overrides)
    settings = resolved(config)
    if names and config.classes is not None:
        config.classes = _class_numbers(settings["classes"], names)
    job = _Job(
        tracker=cache(lambda: build_tracker(config)),
        settings=settings,
        selection=Selection.parse(start, end, stride),
        detections=detections,
        names=names,
        fill_gaps=fill_gaps,
        regions=regions,
        fixed_camera=fixed_camera,
        video=video,
        crops=crops,
        mapping=mapping,
        overwrite=overwrite,
    )
    if batch := None if detections else find_sources(sources, out):
        mapping.require_one_source(len(batch))
        _run_batch(job, batch, out)
    else:
        job.run(sources[0], out)


@dataclass(frozen=True)
class _Job:
    """What the command does with each source."""

    tracker: "Callable[[], Tracker]"
    settings: Any
    selection: "Selection"
    detections: Path | None
    names: tuple[str, ...]
    fill_gaps: float
    regions: "Sequence[Region]"
    fixed_camera: bool
    video: bool
    crops: bool
    mapping: "GeoOptions"
    overwrite: bool

    def recorders(self, source: Path | None, sequence: "MotSequence") -> "list[Recorder]":
        """New ones for one source, which is None if it is live."""
        from zoo.pipelines import counts, crops

        recorders: list[Recorder] = []
        if self.regions:
            recorders.append(counts.Counts(self.regions, self.fixed_camera))
        if self.crops and (source is None or sequence.footage is not None):
            recorders.append(crops.Crops())
        return recorders + geo.map_recorders(source, self.mapping, sequence)

    def checked_tracker(self) -> "Tracker":
        from zoo.detection.base import NoDetector

        tracker = self.tracker()
        if self.detections is None and isinstance(tracker.detector, NoDetector):
            raise InputError("detector=none finds nothing; pass --detections FILE")
        return tracker

    def run(self, source: str | Path, out: Path, in_batch: bool = False) -> None:
        """Track one source. In a batch, this job's finished result is kept, and its unfinished one redone."""
        from zoo.datasets.mot.motchallenge import read_detections
        from zoo.datasets.mot.sequences import MotSequence, open_sequence
        from zoo.pipelines.counts import Counts
        from zoo.pipelines.track import output, run_details, write_results
        from zoo.structures.track_table import class_name
        from zoo.video.addresses import live_address
        from zoo.video.files import Source
        from zoo.video.stream import Stream

        address, detections, overwrite = live_address(source), self.detections, self.overwrite
        if address and (self.fill_gaps or detections):
            raise InputError(f"{address.name} is live, and --fill-gaps and --detections need a recording")
        sequence = MotSequence() if address else open_sequence(source)
        if sequence.footage is None and not (address or detections):
            raise InputError(
                f"{source}: holds no images and no video; to track without them, pass --detections"
            )
        given = None if detections is None else read_detections(detections, sequence.length)
        inputs = [] if address else [Path(source), *([] if detections is None else [detections])]
        details = {
            "source": address.name if address else str(Path(source).absolute()),
            "settings": self.settings,
        }
        if isinstance(sequence.footage, Source):
            inputs.append(sequence.footage.path)
            details["source_size"] = len(sequence.footage.images) or sequence.footage.path.stat().st_size
        recorders = self.recorders(None if address else Path(source), sequence)
        if in_batch and not overwrite:
            folder = output(out, self.video, False, inputs, recorders)
            status = folder.status(details | run_details(self.fill_gaps, self.selection, recorders))
            if status == "finished":
                print(f"{out}: already finished")
                return
            overwrite = status == "interrupted"
        tracker = self.checked_tracker()
        with ExitStack() as live:
            if address:
                output(out, self.video, overwrite, recorders=recorders).check()
                stream = live.enter_context(Stream(address))
                live.enter_context(until_interrupted(stream))
                sequence = MotSequence(stream, stream.rate)
            details |= {"selection": self.selection, "names": self.names, "recorders": recorders}
            summary = write_results(
                tracker, sequence, given, out, self.video, self.fill_gaps, overwrite, inputs, **details
            )
        if not (address or in_batch):
            notices.print_devices()
        counts = Counter(summary.classes.values()).most_common() if summary.names else []
        per_class = "".join(
            f"; {class_name(summary.names, label)} (class {label}): {n}" for label, n in counts
        )
        print(f"{out / 'tracks.txt'}: {summary.frames} frames, {len(summary.classes)} IDs{per_class}")
        for recorder in recorders:
            if isinstance(recorder, Counts):
                print(recorder.report())
        geo.print_report(out, recorders)


def _run_batch(job: _Job, sources: dict[Path, Path], out: Path) -> None:
    from zoo.pipelines.batch import SOURCES, run_batch

    job.checked_tracker()  # a bad setting is one error, and not one for each source
    failed = 0
    for error in run_batch("track", sources, out, lambda source, folder: job.run(source, folder, True)):
        failed += 1
        print(f"error: {error}", file=sys.stderr, flush=True)
    notices.print_devices()
    if failed:
        raise InputError(f"{failed} of {len(sources)} sources failed; {out / SOURCES} lists them")


def _class_numbers(classes: Any, names: tuple[str, ...]) -> list[int]:
    """`classes=` as numbers, since no detector is loaded to know the `names` of given detections."""
    wanted = classes if isinstance(classes, list) else [classes]
    for one in wanted:
        if one not in names and not (isinstance(one, int) and 0 <= one < len(names)):
            raise InputError(f"classes: unknown class {one!r}; choose from {', '.join(names)}")
    return [names.index(one) if one in names else one for one in wanted]
