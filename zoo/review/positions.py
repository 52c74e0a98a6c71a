"""Where the tracks are on the ground, for footage with telemetry."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from zoo import notices
from zoo.cache import staged
from zoo.errors import InputError, first_line
from zoo.geo.options import GeoOptions, GroundPoint
from zoo.geo.placing import PlacedTracks, place_tracks
from zoo.geo.pose.registration import ImageMotion, Registration
from zoo.geo.pose.video import VideoPoses, video_poses
from zoo.geo.telemetry import Telemetry, find_telemetry
from zoo.review.jobs import Progress
from zoo.review.project import Project
from zoo.review.tracks import TrackRows
from zoo.structures.rows import Rows

MOTION = "ground_motion.npz"
_PATH_OPTIONS = ("telemetry", "lens", "terrain")


class Positions:
    """`options` replace those that the result was made with. There are no `poses` until it is measured."""

    def __init__(self, project: Project, options: GeoOptions) -> None:
        self._project, details = project, project.originals.details
        self.options = options if options.given() else _recorded_options(details.get("geo_options", {}))
        self.telemetry = self._find_telemetry(required=bool(options.given()))
        self.poses: VideoPoses | None = None
        self._placed: WeakKeyDictionary[TrackRows, PlacedTracks] = WeakKeyDictionary()

    def measure(self, progress: Progress) -> None:
        """Fit the camera's poses, as `track` does. The image's motion is measured once, and kept."""
        assert self.telemetry is not None
        clip, path = self._project.clip, self._project.folder / MOTION
        if not path.is_file():
            registration, boxes = Registration(), self._project.table().rows
            for frame in clip.frames(1, clip.count):
                progress(frame.index, clip.count)
                registration.update(frame.time, frame.image, boxes.at(frame.index + 1).boxes)
            with staged(path) as scratch:
                np.savez(scratch, **asdict(registration.finish()))
        with np.load(path) as stored:
            motion = ImageMotion(*(stored[field.name] for field in fields(ImageMotion)))
        try:
            # At the few measured times: a pose for every frame would take 1 kB each.
            self.poses = video_poses(
                motion.times, motion, self.telemetry, clip.size, self.options, float(clip.pixel_aspect)
            )
        except InputError:
            raise
        except (ValueError, RuntimeError, cv2.error) as error:
            raise InputError(f"no camera poses fit ({first_line(error)})") from None

    def place(self, rows: Rows) -> PlacedTracks:
        """The positions of boxes in the order of their frames."""
        assert self.poses is not None
        frames, indices = np.unique(rows.frames, return_inverse=True)
        views = self.poses.views.at(self._project.clip.times[frames - 1])
        return place_tracks(views, self.poses.lens, self.poses.surface, indices, rows.ids, rows.boxes)

    def of(self, track: TrackRows) -> PlacedTracks:
        """The positions of a track's rows that have a box."""
        if track not in self._placed:
            own = track[track.has_box]
            zeros = np.zeros(len(own), np.int64)
            self._placed[track] = self.place(Rows(own.frames, zeros, own.boxes, own.scores, zeros))
        return self._placed[track]

    def _find_telemetry(self, required: bool) -> Telemetry | None:
        source, options = self._project.clip.source, self.options
        duration = self._project.clip.count / source.rate
        try:
            found = find_telemetry(
                source.path,
                options.telemetry,
                offset=options.telemetry_offset,
                rate=source.rate,
                duration=duration,
            )
        except InputError as error:
            if required:
                raise
            notices.warn(f"no map positions: {error}")
            return None
        if found is None and required:
            raise InputError(
                f"{options.given()[0]} has no effect, since {source.path} has no telemetry; "
                "pass --telemetry FILE"
            )
        return found


def _recorded_options(record: dict[str, Any]) -> GeoOptions:
    paths: dict[str, Any] = {key: Path(record[key]) for key in _PATH_OPTIONS if key in record}
    points = tuple(GroundPoint(**point) for point in record.get("ground_point", ()))
    values: dict[str, Any] = {**record, **paths, "ground_point": points}
    return GeoOptions(**values)
