"""Several drones' `follow` results with telemetry, as views of one subject in one local frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.spatial.transform import Rotation

from zoo import notices
from zoo.errors import InputError
from zoo.flight.cameras import CameraPoses, Intrinsics
from zoo.flight.locating.observations import FRAMES, read_follow_results
from zoo.flight.locating.rig import MAX_CAMERAS, read_intrinsics
from zoo.flight.locating.views import PoseErrors, View
from zoo.geo import camera_file
from zoo.geo.camera_file import CameraTable, read_camera
from zoo.geo.geodesy import LocalFrame
from zoo.geo.telemetry import Telemetry
from zoo.io.run_record import RECORD, read_records
from zoo.structures.boxes import Array
from zoo.video.files import natural_key

MAX_DISTANCE = 20_000.0
"""Metres from the first drone to any other."""
_BAROMETER_ERROR, _TAKE_OFF_ERROR, _FOCAL_ERROR = 1.0, 3.0, 0.04
_ZONE_STEP = 900  # seconds; every time zone is a multiple


@dataclass(frozen=True)
class Drones:
    """Views in metres east and north of `frame`'s origin and above the first drone's take-off point.

    Their times are those of the first drone's video, as far as the drones' own clocks tell.
    """

    views: dict[str, View]
    frame: LocalFrame
    take_off: float
    """The absolute altitude of z = 0 by the first drone's log, or `NaN` if that is not plausible."""


def find_results(folders: Sequence[Path]) -> list[Path]:
    """`follow`'s result folders: each of `folders`, or those directly inside it."""
    found = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: not a folder of results from `aerozoo follow`")
        inside = sorted((path.parent for path in folder.glob(f"*/{FRAMES}")), key=natural_key)
        found += [folder] if (folder / FRAMES).exists() or not inside else inside
    if not 2 <= (count := len({folder.resolve() for folder in found})) <= MAX_CAMERAS or count < len(found):
        raise InputError(
            f"{', '.join(map(str, folders))}: needs 2 to {MAX_CAMERAS} results of `follow`, each once"
        )
    return found


def read_drones(folders: Sequence[Path]) -> Drones:
    """Read the result folders. Each drone is named as its folder."""
    results = [_Result.read(folder) for folder in folders]
    first = results[0]
    frame = LocalFrame.around(first.table.latitude, first.table.longitude)
    names = [folder.absolute().name for folder in folders]
    if len(set(names)) < len(names):
        names = list(map(str, folders))
    views = {name: result.view(first, frame) for name, result in zip(names, results, strict=True)}
    return Drones(views, frame, first.take_off)


@dataclass(frozen=True)
class _Result:
    folder: Path
    table: CameraTable
    lens: Intrinsics
    heights: Array
    posed: np.ndarray

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / camera_file.NAME
        runs = [run for run in read_records(folder) or () if FRAMES in run.files]
        if not (folder / FRAMES).exists():
            raise InputError(f"{folder}: has no {FRAMES}; it is not a finished result of `aerozoo follow`")
        if not runs or not path.exists() or "geo" not in runs[0].details:
            raise InputError(
                f"{folder}: has no telemetry; run `aerozoo follow` with --telemetry, "
                "or describe the cameras in a JSON file"
            )
        try:
            lens: dict[str, Any] = runs[0].details["geo"]["lens"]
            intrinsics = read_intrinsics(lens | {"camera_matrix": lens["matrix"]})
        except (KeyError, TypeError, InputError):
            raise InputError(f"{folder / RECORD}: does not describe the lens") from None
        table = read_camera(path)
        heights = table.height if np.isfinite(table.height).any() else table.ground_distance
        posed = np.isfinite(table.time + heights + table.heading + table.pitch + table.roll + table.longitude)
        posed &= (np.abs(table.latitude) <= 90) & (table.focal > 0)
        if posed.sum() < 2:
            raise InputError(
                f"{path}: has no frames with a position, a height, a heading and a pitch; "
                "run `aerozoo follow` again with --heading, --pitch or --height"
            )
        for row in np.flatnonzero(posed)[1:][np.diff(table.time[posed]) <= 0][:1]:
            raise InputError(f"{path}, line {row + 2}: its time does not come after the one before")
        return cls(folder, table, intrinsics, heights, posed)

    @property
    def start(self) -> float:
        """The drone's clock at its video's first frame."""
        return _median(self.table.timestamp - self.table.time)

    @property
    def take_off(self) -> float:
        telemetry = Telemetry.of(self.table.time, altitude=self.table.altitude, height=self.heights)
        return _median(self.table.altitude - self.heights) if telemetry.altitude_plausible else np.nan

    def view(self, first: "_Result", frame: LocalFrame) -> View:
        table, posed = self.table, self.posed
        places = frame.to_local(table.latitude[posed], table.longitude[posed])
        if not (distance := np.linalg.norm(places, axis=1).min()) <= MAX_DISTANCE:
            raise InputError(f"{self.folder}: was filmed {distance / 1000:,.0f} km from {first.folder}")
        observations = read_follow_results(self.folder / FRAMES, self.lens)
        # Here the principal point counts from a pixel's corner, as the boxes do.
        centre = self.lens.matrix[:2, 2]
        zoom = np.interp(observations[:, 0], table.time[posed], table.focal[posed]) / self.lens.focal
        directions = self.lens.directions(centre + (observations[:, 1:] + 0.5 - centre) / zoom[:, None])
        usable = np.isfinite(directions[:, 0])
        offset = self._clock_offset(first)
        poses = CameraPoses(
            table.time[posed] + (offset or 0),
            np.column_stack([places, self.heights[posed]]),
            Rotation.from_matrix(table.rotations()[posed]),
        )
        return View(
            observations[usable, 0] + (offset or 0),
            directions[usable],
            poses,
            _median(table.focal[posed]),
            self._errors(first),
            shared_clock=True,
            clock_known=offset is not None,
            dropped=int((~usable).sum()),
        )

    def _errors(self, first: "_Result") -> PoseErrors:
        # Logged altitudes are too unreliable to apply, but where they differ, the take-off points may.
        rise = np.nan_to_num(abs(self.take_off - first.take_off))
        stated = (self.table.heading_error, self.table.pitch_error, self.table.position_error)
        heading, tilt, horizontal = np.fmax(
            [_median(errors[self.posed]) for errors in stated], [1, 0.5, 0.05]
        )
        vertical = _BAROMETER_ERROR if self is first else np.clip(rise, _TAKE_OFF_ERROR, 100)
        return PoseErrors(np.radians(heading), np.radians(tilt), horizontal, vertical, _FOCAL_ERROR)

    def _clock_offset(self, first: "_Result") -> float | None:
        """Seconds from the first drone's first frame to this one's, if by their clocks the videos overlap."""
        if self is first:
            return 0.0
        offset = self.start - first.start
        # One clock may be in UTC and the other in local time.
        for candidate in (offset, offset - _ZONE_STEP * np.round(offset / _ZONE_STEP)):
            if -np.nanmax(self.table.time) < candidate < np.nanmax(first.table.time):
                return float(candidate)
        if np.isfinite(offset):
            notices.warn(
                f"by their clocks, {self.folder} was filmed {offset:,.0f} s after {first.folder}; "
                "they are aligned by the subject's track alone"
            )
        return None


def _median(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
