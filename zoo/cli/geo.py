"""The options for map positions, which `follow`, `track` and `detect` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zoo import notices
from zoo.errors import InputError

if TYPE_CHECKING:
    from zoo.datasets.mot.sequences import MotSequence
    from zoo.geo.options import GeoOptions
    from zoo.pipelines.recording import Recorder


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Map positions")


Telemetry = Annotated[Path | None, _option("FILE", "Subtitles or a flight log. Default: the footage's own.")]
TelemetryOffset = Annotated[
    float | None, _option("SECONDS", "The log's time at the first frame. Default: it is aligned by itself.")
]
Heading = Annotated[float | None, _option("DEG", "The camera's, clockwise from north, in the first frame.")]
Pitch = Annotated[float | None, _option("DEG", "The camera's, in the first frame: -90 is straight down.")]
Height = Annotated[float | None, _option("METRES", "The drone's above the ground, in the first frame.")]
FocalLength = Annotated[float | None, _option("MM", "The 35 mm equivalent. Default: the telemetry's.")]
Lens = Annotated[Path | None, _option("FILE", "An OpenCV calibration as JSON, for a lens that distorts.")]
Terrain = Annotated[Path | None, _option("DEM", "A terrain or surface model. Default: flat ground.")]
GroundPoints = Annotated[
    list[str] | None,
    _option("X,Y,LAT,LON", "A pixel of the first frame, and its position. Give two or more."),
]


def map_recorders(source: Path | None, options: "GeoOptions", sequence: "MotSequence") -> "list[Recorder]":
    """The recorder of map positions, if `source` has telemetry. A live source is None."""
    from zoo.geo.telemetry import find_telemetry
    from zoo.video.files import Source

    if source is None:
        options.require_recording()
        return []
    footage, rate, given = sequence.footage, sequence.rate, options.given()
    count, skipped = (footage.count, footage.skipped) if isinstance(footage, Source) else (sequence.length, 0)
    duration = (count + skipped) / rate if count else None
    try:
        telemetry = find_telemetry(
            source, options.telemetry, offset=options.telemetry_offset, rate=rate, duration=duration
        )
    except InputError as error:
        if given:
            raise
        notices.warn(f"no map positions: {error}")
        return []
    if telemetry is None:
        if given:
            raise InputError(
                f"{given[0]} has no effect, since {source} has no telemetry; pass --telemetry FILE"
            )
        return []
    if footage is None and sequence.size is None:
        raise InputError(
            f"{source}: map positions need the images' size, as imWidth and imHeight in seqinfo.ini"
        )
    from zoo.pipelines.mapping import MapRecorder

    return [MapRecorder(source, telemetry.shifted(-skipped / rate), options, sequence.size)]


def print_report(out: Path, recorders: Sequence[object]) -> None:
    """Say what a finished run put on its map, if it wrote one."""
    for recorder in recorders:
        if mapped := getattr(recorder, "mapped", ""):
            print(f"{out / 'map.html'}: {mapped} on the map")
