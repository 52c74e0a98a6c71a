"""The page's requests that change nothing. A reply's `image` is a JPEG."""

import math
import threading
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from zoo.analytics.regions import Region
from zoo.geo.geodesy import LocalFrame
from zoo.ops.crops import crop
from zoo.review.counting import count
from zoo.review.edits import region_kind
from zoo.review.fields import MAX_NAME, Fields
from zoo.review.models import DEFAULT
from zoo.review.session import Reply, Session
from zoo.review.timeline import MAX_COLUMNS, lane
from zoo.review.tracks import STATES, TRACKING, TrackRows
from zoo.structures.boxes import Array, centres, mean_sides
from zoo.video.images import encode_jpeg
from zoo.viz.labels import PALETTE

MAX_WIDTH, MAX_LANES, MAX_CROSSINGS, MAX_PATH = 8192, 100, 500, 200
CROP_SIDE, QUALITY = 96, 90
_SEEK_FRAMES = 60  # so far after its key frame, a view must be twice as good


class Queries:
    """Each method answers the request of its name, from any thread."""

    def __init__(self, session: Session) -> None:
        self._session, self._project, self._clip = session, session.project, session.project.clip
        # A decoder of their own, so that crops do not interrupt playback.
        self._cropping, self._crop_reader = threading.Lock(), self._clip.reader()
        self._summaries: WeakKeyDictionary[TrackRows, Reply] = WeakKeyDictionary()

    def footage(self, request: Fields) -> Reply:
        """What stays the same while the server runs."""
        clip = self._clip
        return {
            "name": clip.source.path.absolute().name,
            "count": clip.count,
            "duration": float(clip.times[-1]),
            "size": clip.size,
            "pixel_aspect": float(clip.pixel_aspect),
            "has_telemetry": self._session.positions.telemetry is not None,
            "colours": [f"#{bytes(colour).hex()}" for colour in PALETTE],
            "max_name": MAX_NAME,
        }

    def tracks(self, request: Fields) -> Reply:
        """A summary of every track, and the regions as they were drawn."""
        with self._project.lock:
            contents, revision = self._project.contents, self._project.revision
        tracks = [
            {"id": one, "label": info.label, "name": info.name, "checked": info.checked}
            | self._summary(contents.rows[one])
            | {"doubts": len(self._session.doubts.of(contents, one))}
            for one, info in sorted(contents.info.items())
        ]
        regions = [_region(one) | {"frame": contents.drawn_in.get(one.name)} for one in contents.regions]
        counting = {"regions": regions, "fixed_camera": contents.fixed_camera}
        return {"revision": revision, "tracks": tracks, "complete_frames": len(contents.complete), **counting}

    def frame(self, request: Fields) -> Reply:
        """An image of at most `width` with its `overlay`: the `frame`, or the first that is `not_before`."""
        clip, number = self._clip, request.frame()
        if "not_before" in request.values:
            due = int(clip.times.searchsorted(request.number("not_before", 0, 1e9))) + 1
            number = self._next_tracked(min(max(number, due), clip.count))
        image, width = clip.frame(number).image, request.integer("width", 16, MAX_WIDTH, MAX_WIDTH)
        while image.shape[1] >= 2 * width and len(image) > 1:
            half = image.shape[1] // 2, len(image) // 2
            image = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_AREA), np.uint8)
        return self._overlay(number) | {"image": encode_jpeg(image, QUALITY, clip.source.path)}

    def overlay(self, request: Fields) -> Reply:
        """A frame's boxes, regions and map positions."""
        return self._overlay(request.frame())

    def crop(self, request: Fields) -> Reply:
        """A small square around a box."""
        box = request.box()
        with self._cropping:
            image = self._crop_reader.read(request.frame()).image
        view = crop(image, centres(box), max(1.3 * box[2:].max(), 24), CROP_SIDE)
        return {"image": encode_jpeg(view, QUALITY, "a crop")}

    def pick(self, request: Fields) -> Reply:
        """The box of the object under a point."""
        models = self._session.models
        detector = request.choice("detector", models.detectors, DEFAULT)
        box = models.box_at(
            self._clip.frame(request.frame()).image, request.values.get("point", ()), detector
        )
        return {"box": box.round(2).tolist()}

    def timeline(self, request: Fields) -> Reply:
        """The lanes of some tracks, with their doubtful frames. A track that is gone is left out."""
        contents, first = self._project.contents, request.frame("first")
        last = request.integer("last", first, self._clip.count)
        columns = min(request.integer("columns", 1, MAX_COLUMNS), last - first + 1)
        wanted = request.items("tracks", MAX_LANES)
        lanes = {
            one: lane(rows, first, last, columns)
            | {"doubts": [doubt.frame for doubt in self._session.doubts.of(contents, one)]}
            for one, rows in contents.rows.items()
            if one in wanted
        }
        return {"first": first, "last": last, "lanes": lanes}

    def doubt(self, request: Fields) -> Reply:
        """The next doubtful place after a frame and a track."""
        here = request.frame(), request.integer("track", -1, 2**53, -1), request.flag("backward", False)
        found = self._session.doubts.following(self._project.contents, *here)
        return {"doubt": found and vars(found)}

    def counts(self, request: Fields) -> Reply:
        """The rows of `counts.csv`, the first crossings, and the command that counts likewise."""
        session = self._session
        detector = request.choice("detector", session.models.detectors, DEFAULT)
        crossings, rows = count(self._project.contents, session.camera, self._clip.times)
        listed = [vars(one) for one in crossings[:MAX_CROSSINGS]]
        return {"counts": rows, "crossings": listed, "command": session.track_command(detector)}

    def map(self, request: Fields) -> Reply:
        """The flight's and the tracks' paths, in metres east and north."""
        positions = self._session.positions
        if positions.poses is None:
            return {"flight": [], "paths": {}}
        tracks = self._project.contents.rows
        paths = {
            one: _path(positions.of(rows).smoothed) for one, rows in tracks.items() if rows.has_box.any()
        }
        return {"flight": _path(positions.poses.views.states[:, :2]), "paths": paths}

    def _summary(self, rows: TrackRows) -> Reply:
        """Its span, and the `view` for its crop: a person's first box, or a good one quick to seek."""
        if rows not in self._summaries:
            quality = np.nan_to_num(mean_sides(rows.boxes)) * (rows.scores + 0.01) * (rows.states == TRACKING)
            quality /= _SEEK_FRAMES + self._clip.since_key_frame(rows.frames)
            best = int(np.lexsort((-quality * ~rows.by_person, ~rows.by_person, ~rows.has_box))[0])
            view = {"frame": int(rows.frames[best]), "box": rows.boxes[best].round(1).tolist()}
            first, last = rows.span
            self._summaries[rows] = {
                "first": first,
                "last": last,
                "view": view if rows.has_box[best] else None,
            }
        return self._summaries[rows]

    def _overlay(self, number: int) -> Reply:
        contents, time = self._project.contents, float(self._clip.times[number - 1])
        poses = self._session.positions.poses
        boxes = [
            {
                "id": one,
                "box": rows.boxes[row].round(2).tolist() if rows.has_box[row] else None,
                "state": STATES[rows.states[row]],
                "score": round(float(rows.scores[row]), 2),
                "by_person": bool(rows.by_person[row]),
                "position": poses and self._position(rows, row, poses.views.frame),
            }
            for one, rows, row in contents.at(number)
        ]
        return {
            "frame": number,
            "time": time,
            "boxes": boxes,
            "regions": [_region(one) for one in self._session.camera.regions(contents, number)],
            "complete": number in contents.complete,
            "drone": poses and _path(poses.views.at(np.array([time])).states[:, :2]),
        }

    def _position(self, rows: TrackRows, row: int, local: LocalFrame) -> dict[str, Any] | None:
        if not rows.has_box[row]:
            return None
        placed, at = self._session.positions.of(rows), np.count_nonzero(rows.has_box[:row])
        if math.isnan(placed.errors[at]):
            return None
        speed = float(placed.speeds[at])
        return {
            "point": placed.smoothed[at].round(2).tolist(),
            "degrees": local.to_degrees(placed.points[at]).round(7).tolist(),
            "error": float(placed.errors[at]),
            "speed": None if math.isnan(speed) else speed,
        }

    def _next_tracked(self, number: int) -> int:
        """Playback skips the frames that a run's stride skipped, or its boxes would flicker."""
        contents = self._project.contents
        if self._project.originals.details.get("stride", 1) == 1:
            return number
        within_a_second = range(number, min(number + math.ceil(self._clip.source.rate), self._clip.count) + 1)
        return next((one for one in within_a_second if contents.at(one)), number)


def _region(region: Region) -> Reply:
    return {"kind": region_kind(region), "name": region.name, "points": region.points.tolist()}


def _path(points: Array) -> list[list[float]]:
    points = points[np.isfinite(points).all(axis=1)]
    return points[np.linspace(0, len(points) - 1, min(len(points), MAX_PATH)).astype(int)].round(2).tolist()
