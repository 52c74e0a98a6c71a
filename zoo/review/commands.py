"""The commands that do what the page does, quoted for a POSIX shell."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from zoo.geo.options import GeoOptions
from zoo.review.camera import Camera
from zoo.review.contents import Contents
from zoo.review.edits import region_option
from zoo.structures.boxes import Array


def follow_command(source: Path, frame: int, box: Array, overrides: Sequence[str], geo: GeoOptions) -> str:
    """The command follows forward only."""
    subject = [f"--box={','.join(f'{value:g}' for value in box.tolist())}", f"--start={frame}"]
    return _command("follow", source, [*subject, *_geo_options(geo)], overrides)


def track_command(
    source: Path, contents: Contents, camera: Camera, overrides: Sequence[str], geo: GeoOptions
) -> str:
    """With the lines and zones."""
    options = [region_option(region) for region in camera.regions(contents)]
    if options and not camera.moves(contents):
        options.append("--fixed-camera")
    elif options and camera.first_frame > 1:
        options.append(f"--start={camera.first_frame}")
    return _command("track", source, [*options, *_geo_options(geo)], overrides)


def _command(name: str, source: Path, options: Sequence[str], overrides: Sequence[str]) -> str:
    return shlex.join(
        ["aerozoo", name, str(source.absolute()), *options, f"--out=results/{name}", *overrides]
    )


def _geo_options(geo: GeoOptions) -> list[str]:
    record = geo.record()
    points = [",".join(map(str, point.values())) for point in record.pop("ground_point", ())]
    pairs = [*record.items(), *(("ground_point", point) for point in points)]
    return [f"--{key.replace('_', '-')}={value}" for key, value in pairs]
