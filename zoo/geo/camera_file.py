"""`camera.csv`: the camera's pose and focal length in each frame of a result."""

import csv
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from zoo.errors import InputError, file_errors
from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import rotations
from zoo.structures.boxes import Array

NAME = "camera.csv"
_DECIMALS = {"frame": 0, "time": 6, "latitude": 8, "longitude": 8}


@dataclass(frozen=True)
class CameraTable:
    """One row for each frame, in degrees, metres, seconds and pixels. What is unknown is NaN."""

    frame: Array
    time: Array
    timestamp: Array
    """POSIX seconds, by the telemetry's clock."""
    latitude: Array
    longitude: Array
    height: Array
    """Above take-off."""
    altitude: Array
    """As logged."""
    ground_distance: Array
    """The height above the ground."""
    heading: Array
    pitch: Array
    roll: Array
    """In a gimbal's order: see `zoo.geo.camera`."""
    focal: Array
    """The geometric mean of fx and fy, with zoom."""
    position_error: Array
    heading_error: Array
    pitch_error: Array
    """Standard deviations."""

    def rotations(self) -> Array:
        """`(n, 3, 3)` rotations from OpenCV's camera frame to east, north and up."""
        return rotations(np.radians(np.column_stack([self.heading, self.pitch, self.roll])))


def write_camera(path: Path, table: CameraTable) -> None:
    """Write the table under a header. Unknown values are empty."""
    names = [field.name for field in fields(table)]
    layout = ",".join(f"%.{_DECIMALS.get(name, 3)}f" for name in names) + "\n"
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(names) + "\n")
        rows = np.column_stack([getattr(table, name) for name in names]).tolist()
        file.writelines((layout % tuple(row)).replace("nan", "") for row in rows)


def read_camera(path: Path) -> CameraTable:
    """Read what `write_camera` wrote."""
    names, rows = [field.name for field in fields(CameraTable)], []
    with file_errors(path), path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file)
        if missing := [name for name in names if name not in (reader.fieldnames or ())]:
            raise InputError(f"{path}: has no column {missing[0]}")
        try:
            rows = [[float(row[name] or "nan") for name in names] for row in reader]
        except (ValueError, csv.Error):
            raise InputError(f"{path}, line {reader.line_num}: expected numbers") from None
    return CameraTable(*np.array(rows).reshape(-1, len(names)).T)


def describe_lens(intrinsics: Intrinsics) -> dict[str, list]:
    """The intrinsics as `run.json` holds them."""
    return {
        "resolution": list(intrinsics.resolution),
        "matrix": intrinsics.matrix.tolist(),
        "distortion": intrinsics.distortion.tolist(),
    }
