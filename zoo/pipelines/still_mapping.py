"""Map positions for `detect`: the geographic columns, `objects.csv` and the map files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from zoo import notices
from zoo.errors import InputError, first_line
from zoo.geo import still_logs
from zoo.geo.ground import GroundPositions
from zoo.geo.maps import files
from zoo.geo.maps.coverage import footprints
from zoo.geo.maps.features import Feature, path_geometry
from zoo.geo.merging import merge
from zoo.geo.options import GeoOptions, read_lens
from zoo.geo.placing import place_boxes
from zoo.geo.pose.features import Features
from zoo.geo.pose.overlaps import features_of
from zoo.geo.pose.stills import StillPoses, still_poses
from zoo.geo.speeds import by_track
from zoo.geo.telemetry import Still as Metadata
from zoo.geo.telemetry import Telemetry, read_still, read_telemetry
from zoo.geo.telemetry.stills import capture_time
from zoo.geo.terrain import check_terrain
from zoo.io.result_folder import ResultFiles
from zoo.io.sheets import write_sheet
from zoo.io.still_sheets import Still
from zoo.pipelines.detect import StillsRecorder
from zoo.structures.boxes import Array, Image
from zoo.video.images import read_image

OBJECTS = "objects.csv"
OBJECT_COLUMNS = (
    "id",
    "class",
    "score",
    "latitude",
    "longitude",
    "error",
    "detections",
    "image",
    "detection",
)
_KEPT_FEATURES = 1000  # stills whose features stay in memory, at 0.2 MB each; later ones are read again


class StillsMapRecorder(StillsRecorder):
    """Puts the detections of geotagged stills on the map, with one point for each object."""

    files = (OBJECTS, *files.FILES)
    mapped = ""
    """What the finished run has on its map, in words."""

    def __init__(self, title: str, images: Mapping[str, Path], options: GeoOptions) -> None:
        self.details = {"geo_options": options.record()}
        self._title, self._options = title, options
        self._metadata = {name: _metadata(path) for name, path in images.items()}
        self._records: dict[str, Telemetry] = {}
        self._features: dict[str, Features] = {}
        logs = [still.telemetry for still in self._metadata.values() if still]
        if options.telemetry:
            log = read_telemetry(options.telemetry)
            if not log.has_position:
                raise InputError(f"{log.source}: has no position")
            captured = np.array([capture_time(path) for path in images.values()])
            times = still_logs.log_times(log, captured, options.telemetry_offset)
            self._records = {
                name: log.at(time) for name, time in zip(images, times, strict=True) if np.isfinite(time)
            }
            logs += self._records.values()
        elif options.telemetry_offset is not None:
            raise InputError("--telemetry-offset has no effect without --telemetry")
        self.has_positions = any(log.has_position for log in logs)
        if options.given() and not self.has_positions:
            raise InputError(f"{options.given()[0]} has no effect, since no still has a GPS position")
        if options.lens:
            read_lens(options.lens, next((still.size for still in self._metadata.values() if still), None))
        if options.terrain:
            check_terrain(options.terrain, *np.array([[log.latitude[0], log.longitude[0]] for log in logs]).T)

    def observe(self, still: Still, image: Image) -> None:
        if still.name in self._records:
            record = self._records[still.name]
            self._metadata[still.name] = still_logs.with_log(self._metadata[still.name], record, still.size)
        if self._metadata[still.name] and len(self._features) < _KEPT_FEATURES:
            self._features[still.name] = features_of(image)

    def finish(self, stills: Sequence[Still], paths: ResultFiles) -> Mapping[str, Array]:
        tagged = [
            (still, known) for still in stills if not still.error and (known := self._metadata[still.name])
        ]
        if others := [still.name for still in stills if not (still.error or self._metadata[still.name])]:
            notices.warn(
                f"no map positions for {len(others)} stills without a GPS position, such as {others[0]}"
            )
        if not tagged:
            return {}
        located, metadata = zip(*tagged, strict=True)

        def features(index: int) -> Features:
            return self._features.get(located[index].name) or features_of(read_image(located[index].path))

        try:
            poses = still_poses(metadata, [still.name for still in located], features, self._options)
        except (ValueError, RuntimeError, cv2.error) as error:  # the detections in pixels are worth keeping
            cause = error if isinstance(error, InputError) else f"no camera poses fit ({first_line(error)})"
            notices.warn(f"no map positions: {cause}")
            return {}
        paths.details["geo"] = {"corrected_headings": [located[index].name for index in poses.corrected]}
        values = self._write(located, poses, paths)
        has_tag = np.repeat(
            [bool(self._metadata[one.name]) for one in stills], [len(one.detections) for one in stills]
        )
        columns = np.full((len(has_tag), 4), np.nan, object)
        columns[has_tag] = values
        return dict(zip(("latitude", "longitude", "error", "object"), columns.T, strict=True))

    def _write(self, stills: Sequence[Still], poses: StillPoses, paths: ResultFiles) -> np.ndarray:
        """Write the files. Returns each detection's latitude, longitude, error and object."""
        views, surface, frame = poses.views, poses.surface, poses.views.frame
        parts, outlines = [], []
        for index, (still, lens) in enumerate(zip(stills, poses.lenses, strict=True)):
            boxes = still.detections.boxes
            parts.append(place_boxes(views, lens, surface, np.full(len(boxes), index), boxes))
            outlines += footprints(views[index : index + 1], lens, surface)
        found = GroundPositions(
            np.concatenate([p.points for p in parts]), np.concatenate([p.errors for p in parts])
        )
        images = np.repeat(np.arange(len(stills)), [len(still.detections) for still in stills])
        objects, merged = merge(found, images, np.concatenate([still.detections.classes for still in stills]))
        detections = [row for still in stills for row in still.detection_rows()]
        rows, features, known = [], [], np.flatnonzero(objects >= 0)
        for index, own in enumerate(by_track(objects[known])):
            image, identity, name, score, *_ = max(
                (detections[row] for row in known[own]), key=lambda row: row[3]
            )
            position = *frame.to_degrees(merged.points[index]).tolist(), float(merged.errors[index])
            rows.append((index + 1, name, score, *position, len(own), image, identity))
            geometry = path_geometry(frame, merged.points[index : index + 1])
            features.append(
                Feature(f"{name} {index + 1}", geometry, dict(zip(OBJECT_COLUMNS, rows[-1], strict=True)))
            )
        write_sheet(paths[OBJECTS], OBJECT_COLUMNS, rows)
        if files.write_maps(paths, self._title, features, views, outlines):
            self.mapped = f"{len(rows)} objects from {len(known)} of {len(objects)} detections"
        numbers = np.array([number + 1 if number >= 0 else np.nan for number in objects.tolist()], object)
        return np.column_stack([frame.to_degrees(found.points), found.errors, numbers])


def _metadata(path: Path) -> Metadata | None:
    try:
        return read_still(path)
    except InputError:  # `detect` itself reports a file that is no image
        return None
