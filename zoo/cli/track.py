"""`aerozoo track`."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from zoo import notices
from zoo.cli.options import Out, Overrides, Overwrite, Video
from zoo.cli.streams import until_interrupted
from zoo.errors import InputError
from zoo.validation import check_number


def track(
    source: Annotated[
        str, typer.Argument(help="A video, an image or sequence folder, a stream URL or a camera.")
    ],
    out: Out,
    overrides: Overrides = None,
    detections: Annotated[
        Path | None, typer.Option(help="MOTChallenge rows to use instead of a detector.")
    ] = None,
    fill_gaps: Annotated[
        float, typer.Option(metavar="SECONDS", help="Offline: interpolate track gaps of up to this length.")
    ] = 0.0,
    video: Video = True,
    overwrite: Overwrite = False,
) -> None:
    """Detect and track many objects. Overrides: classes=drone, association=bytetrack, detector=detr, ..."""
    from zoo.api.tracker import build_tracker, track_config
    from zoo.config import resolved
    from zoo.datasets.mot.motchallenge import read_detections
    from zoo.datasets.mot.sequences import MotSequence, open_sequence
    from zoo.detection.base import NoDetector
    from zoo.pipelines.track import output, write_results
    from zoo.video.addresses import live_address
    from zoo.video.files import Source
    from zoo.video.stream import Stream

    overrides = overrides or []
    check_number("--fill-gaps", fill_gaps, 0)
    address = live_address(source)
    if address and (fill_gaps or detections):
        raise InputError(f"{address.name} is live, and --fill-gaps and --detections need a recording")
    sequence = MotSequence() if address else open_sequence(source)
    if detections is not None:
        if unused := [
            override
            for override in overrides
            if override.lstrip("+").startswith("detector") and override != "detector=none"
        ]:
            raise InputError(f"{unused[0]} has no effect with --detections; leave one of them out")
        overrides = ["detector=none", *overrides]
    elif sequence.footage is None and not address:
        raise InputError(f"{source}: holds no images and no video; to track without them, pass --detections")
    loaded = None if detections is None else read_detections(detections, sequence.length)
    inputs = [] if address else [Path(source), *([] if detections is None else [detections])]
    inputs += [sequence.footage.path] if isinstance(sequence.footage, Source) else []

    config = track_config(overrides)
    tracker = build_tracker(config)
    if detections is None and isinstance(tracker.detector, NoDetector):
        raise InputError("detector=none finds nothing; pass --detections FILE")
    details = {
        "source": address.name if address else str(Path(source).absolute()),
        "settings": resolved(config),
    }
    with ExitStack() as live:
        if address:
            output(out, video, overwrite).check()
            stream = live.enter_context(Stream(address))
            live.enter_context(until_interrupted(stream))
            sequence = MotSequence(stream, stream.rate)
        summary = write_results(
            tracker, sequence, loaded, out, video, fill_gaps, overwrite, inputs, **details
        )
    if not address:
        notices.print_devices()
    names, counts = tracker.detector.names, Counter(summary.classes.values())
    per_class = "".join(
        f"; {names[label]} (class {label}): {n}" for label, n in counts.most_common() if names
    )
    print(f"{out / 'tracks.txt'}: {summary.frames} frames, {len(summary.classes)} IDs{per_class}")
