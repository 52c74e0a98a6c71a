"""`aerozoo detect`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from zoo import notices
from zoo.cli import geo
from zoo.cli.options import Crops, Out, Overwrite, split_arguments
from zoo.errors import InputError

DEFAULT_THRESHOLD = 0.3
"""The detectors' own thresholds are low, for AP, and would fill the tables and the map with false boxes."""


def detect(
    arguments: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE... [KEY=VALUE]...", help="Images or folders, then Hydra overrides."),
    ],
    out: Out,
    annotate: Annotated[
        bool, typer.Option("--annotate/--no-annotate", help="Write a copy of each image that has detections.")
    ] = True,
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
) -> None:
    """Find objects in unrelated stills. Overrides: detector.threshold=0.5, detector=detr, ..."""
    from zoo.api.detector import detect_config
    from zoo.api.names import detector_overrides
    from zoo.config import build, override_key, resolved
    from zoo.detection.base import NoDetector
    from zoo.geo.options import GeoOptions
    from zoo.io.still_sheets import DETECTIONS, IMAGES
    from zoo.pipelines.detect import DetectJob, write_results
    from zoo.pipelines.still_mapping import StillsMapRecorder
    from zoo.video.stills import find_stills

    sources, overrides = split_arguments(arguments)
    keys = set(map(override_key, overrides := detector_overrides(overrides)))
    config = detect_config(overrides if "detector" in keys else ["detector=auto", *overrides])
    if "threshold" in config.detector and "detector.threshold" not in keys:
        config.detector.threshold = DEFAULT_THRESHOLD
    images = find_stills(sources)
    mapping = GeoOptions(telemetry, telemetry_offset, heading, pitch, height, focal_length, lens, terrain)
    mapper = StillsMapRecorder(Path(sources[0]).absolute().name, images, mapping)
    recorders = [mapper] if mapper.has_positions else []
    job = DetectJob([Path(source) for source in sources], images, annotate, crops, recorders)
    if config.detector._target_.endswith(NoDetector.__name__):
        raise InputError("detector=none finds nothing; choose another detector")
    stills = write_results(build(config.detector), job, out, overwrite, settings=resolved(config))
    notices.print_devices()
    counts = Counter(row[2] for still in stills for row in still.detection_rows())
    failed, found = sum(bool(one.error) for one in stills), sum(bool(len(one.detections)) for one in stills)
    per_class = "".join(f"; {name}: {count}" for name, count in counts.most_common())
    print(
        f"{out / DETECTIONS}: {counts.total()} objects in {found} of {len(stills) - failed} images{per_class}"
    )
    geo.print_report(out, recorders)
    if failed:
        raise InputError(f"{failed} of {len(stills)} images could not be read; {out / IMAGES} lists them")
