"""Map positions for `track` and `follow`: the geographic columns, `camera.csv` and the map files."""

from pathlib import Path

import cv2
import numpy as np

from zoo import notices
from zoo.analytics.summary import summarise
from zoo.errors import InputError, first_line
from zoo.geo import camera_file
from zoo.geo.camera import ANGLES, FOCAL, HEADING, LEVEL, PITCH, Z
from zoo.geo.maps import files
from zoo.geo.maps.coverage import footprints
from zoo.geo.maps.features import Feature, path_geometry
from zoo.geo.options import GeoOptions, read_lens
from zoo.geo.placing import PlacedTracks, place_tracks
from zoo.geo.pose.registration import ImageMotion, Registration
from zoo.geo.pose.video import VideoPoses, video_poses
from zoo.geo.speeds import by_track
from zoo.geo.telemetry import Telemetry
from zoo.geo.terrain import check_terrain
from zoo.io.result_folder import ResultFiles
from zoo.pipelines.recording import Recorder, Run, Step
from zoo.structures.frame import Frame
from zoo.structures.track_table import TrackTable

_FOOTPRINT_INTERVALS = (0.1, 0.5)  # seconds, for a short video and a long one
_PROPERTIES = ("id", "class", "score", "first_time", "last_time", "distance", "mean_speed", "max_speed")


class MapRecorder(Recorder):
    """Measures the image's motion during a run, and puts its tracks on the map at the end.

    `size` is the images' width and height, for a sequence without any.
    """

    files = (camera_file.NAME, *files.FILES)
    needs_table = True
    mapped = ""
    """What the finished run has on its map, in words."""

    def __init__(
        self, source: Path, telemetry: Telemetry, options: GeoOptions, size: tuple[int, int] | None = None
    ) -> None:
        self.details = {"geo_options": options.record()}
        self._source, self._telemetry, self._options = source, telemetry, options
        self._size, self._pixel_aspect = size or (0, 0), 1.0
        self._registration: Registration | None = None
        self._numbers: list[int] = []
        self._times: list[float] = []
        if options.terrain:
            check_terrain(options.terrain, telemetry.latitude, telemetry.longitude)
        if size:
            self._check_options(0.0)

    def check(self, first: Frame) -> None:
        self._size, self._pixel_aspect = (
            (first.image.shape[1], first.image.shape[0]),
            float(first.pixel_aspect),
        )
        self._check_options(first.time)

    def _check_options(self, time: float) -> None:
        if self._options.lens:
            read_lens(self._options.lens, self._size)
        if self._options.ground_point:
            times = np.array([time])
            video_poses(
                times,
                ImageMotion.unknown(times),
                self._telemetry,
                self._size,
                self._options,
                self._pixel_aspect,
            )

    def observe(self, step: Step) -> None:
        self._numbers.append(step.number)
        self._times.append(step.time)
        if step.frame is not None:
            self._registration = self._registration or Registration()
            self._registration.update(step.time, step.frame.image, step.tracks.boxes)

    def finish(self, tracks: TrackTable, run: Run) -> TrackTable:
        times, rows, telemetry = np.array(self._times), tracks.rows, self._telemetry
        if not len(times):
            return tracks
        try:
            motion = self._registration.finish() if self._registration else ImageMotion.unknown(times)
            poses = video_poses(times, motion, telemetry, self._size, self._options, self._pixel_aspect)
            indices = np.searchsorted(self._numbers, rows.frames)
            placed = place_tracks(poses.views, poses.lens, poses.surface, indices, rows.ids, rows.boxes)
        except (ValueError, RuntimeError, cv2.error) as error:  # the tracks in pixels are worth keeping
            cause = error if isinstance(error, InputError) else f"no camera poses fit ({first_line(error)})"
            notices.warn(f"no map positions: {cause}")
            return tracks
        tracks = with_positions(tracks, placed, poses)
        posed = np.isfinite(poses.views.states[indices, : PITCH + 1]).all(axis=1)
        posed &= np.isfinite(poses.views.states[indices, LEVEL])
        if missed := np.count_nonzero(posed & np.isnan(placed.errors)):
            notices.warn(
                f"{missed} of {len(rows)} boxes have no map position: they are near or above the horizon, "
                "or the drone is not above the ground"
            )
        run.paths.details["geo"] = {
            "telemetry": telemetry.source,
            "alignment": telemetry.alignment,
            "utc": telemetry.utc,
            "lens": camera_file.describe_lens(poses.lens),
        }
        camera_file.write_camera(run.paths[camera_file.NAME], self._camera_table(poses))
        mapped = write_track_maps(run.paths, self._source.absolute().name, tracks, placed, poses)
        if mapped is not None:
            self.mapped = f"{mapped} of {len(np.unique(rows.ids))} tracks"
        return tracks

    def _camera_table(self, poses: VideoPoses) -> camera_file.CameraTable:
        views, telemetry, surface = poses.views, self._telemetry, poses.surface
        states, errors = views.states, views.errors()
        ground = (
            surface.terrain.elevation(np.nan_to_num(states[:, :2])) - surface.datum
            if surface
            else states[:, LEVEL]
        )
        (latitude, longitude), (heading, pitch, roll) = (
            views.frame.to_degrees(states).T,
            np.degrees(states[:, ANGLES]).T,
        )
        return camera_file.CameraTable(
            frame=np.array(self._numbers, float),
            time=views.times,
            timestamp=telemetry.sample("timestamp", views.times),
            latitude=latitude,
            longitude=longitude,
            height=states[:, Z] if telemetry.has("height") else np.full(len(views), np.nan),
            altitude=telemetry.sample("altitude", views.times),
            ground_distance=np.where(np.isnan(latitude), np.nan, states[:, Z] - ground),
            heading=heading,
            pitch=pitch,
            roll=roll,
            focal=poses.lens.focal * np.exp(states[:, FOCAL]),
            position_error=errors[:, :2].max(axis=1),
            heading_error=np.degrees(errors[:, HEADING]),
            pitch_error=np.degrees(errors[:, PITCH]),
        )


def with_positions(tracks: TrackTable, placed: PlacedTracks, poses: VideoPoses) -> TrackTable:
    """With the geographic columns."""
    latitudes, longitudes = poses.views.frame.to_degrees(placed.points).T
    return tracks.with_columns(
        latitude=latitudes, longitude=longitudes, error=placed.errors, speed=placed.speeds
    )


def write_track_maps(
    paths: ResultFiles, title: str, tracks: TrackTable, placed: PlacedTracks, poses: VideoPoses
) -> int | None:
    """The map files of tracks `with_positions`. Returns how many they show; None if no view shows ground."""
    times = poses.views.times
    interval = np.clip(np.ptp(times) / 300, *_FOOTPRINT_INTERVALS)
    views = poses.views[np.union1d(np.unique(times // interval, return_index=True)[1], [len(times) - 1])]
    features, outlines = _features(tracks, placed, poses), footprints(views, poses.lens, poses.surface)
    return len(features) if files.write_maps(paths, title, features, poses.views, outlines) else None


def _features(tracks: TrackTable, placed: PlacedTracks, poses: VideoPoses) -> list[Feature]:
    """A line for each track that has a position, with its last position and that one's error."""
    summaries = {row["id"]: row for row in summarise(tracks).rows()}
    known, features = np.flatnonzero(np.isfinite(placed.errors)), []
    for rows in (known[own] for own in by_track(tracks.rows.ids[known])):
        summary = summaries[int(tracks.rows.ids[rows[0]])]
        properties = {key: summary[key] for key in _PROPERTIES}
        properties |= {
            key: float(tracks.columns[key][rows[-1]]) for key in ("latitude", "longitude", "error")
        }
        geometry = path_geometry(poses.views.frame, placed.smoothed[rows])
        features.append(Feature(f"{summary['class']} {summary['id']}", geometry, properties))
    return features
