"""What a review starts from, and never writes to: the footage, and any result of `track` or `follow`."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.analytics.regions import Line, Region, Zone
from zoo.cache import sha256
from zoo.datasets.sot import frame_logs
from zoo.errors import InputError
from zoo.geo.speeds import by_track
from zoo.io.still_sheets import IMAGES
from zoo.io.tables import read_text
from zoo.pipelines.saved import SavedRun, is_result, read_run
from zoo.pipelines.track_video import VIDEO
from zoo.review import journal
from zoo.review.contents import Contents
from zoo.review.fields import MAX_TRACKS
from zoo.review.tracks import LOST, NO_BOX, OCCLUDED, TRACKING, Track, TrackInfo, TrackRows
from zoo.structures.track_table import TrackTable, class_name
from zoo.video.files import Source, existing, frames


@dataclass(frozen=True)
class Originals:
    """`folder` is where the edits go."""

    source: Source
    folder: Path
    run: SavedRun | None = None
    annotated: bool = False
    """Whether `source` is the result's own video, with the boxes drawn into it."""
    details: dict[str, Any] = field(default_factory=dict)

    def header(self) -> dict[str, Any]:
        """What the journal records of them."""
        size = len(self.source.images) or self.source.path.stat().st_size
        return {
            "source": None if self.annotated else str(self.source.path.absolute()),
            "source_size": None if self.annotated else size,
            "results": self.run and str(self.run.path.absolute()),
            "results_sha256": self.run and sha256(self.run.path),
        }

    def require_same(self, stored: dict[str, Any]) -> None:
        """Refuse edits that were made to other footage or tracks."""
        header, remedy = self.header(), "restore it, or start again in another folder with --out"
        if stored.get("results_sha256") != header["results_sha256"]:
            was = stored.get("results") or "the footage alone"
            raise InputError(f"{self.folder}: its edits belong to {was}, as that was then; {remedy}")
        if len({stored.get("source_size"), header["source_size"]} - {None}) > 1:
            raise InputError(
                f"{self.folder}: its edits belong to {stored['source']}, as that was then; {remedy}"
            )

    def contents(self) -> Contents:
        """Before any edit."""
        if self.run is None:
            return Contents()
        tracks = tracks_of(self.run.tracks)
        if len(tracks) > MAX_TRACKS:
            raise InputError(f"{self.run.path}: has {len(tracks):,} tracks, and the limit is {MAX_TRACKS:,}")
        log = self.run.path.with_name(frame_logs.NAME)
        is_follow = self.details.get("command") == "follow" or self.run.path.name == "boxes.txt"
        if is_follow and len(tracks) == 1 and log.is_file():
            ((identity, track),) = tracks.items()
            tracks = {
                identity: Track(TrackInfo(track.info.label, edited=True), _with_states(track.rows, log))
            }
        for track in tracks.values():
            track.rows.frames[:] += self.skipped
        return Contents(
            {one: track.rows for one, track in tracks.items()},
            {one: track.info for one, track in tracks.items()},
            counting={"regions": self._regions(), "fixed_camera": bool(self.details.get("fixed_camera"))},
        )

    @property
    def skipped(self) -> int:
        """The frames of the footage that come before the run's first."""
        return 0 if self.annotated else int(self.details.get("skipped_frames", 0))

    def _regions(self) -> tuple[Region, ...]:
        return tuple(
            kind(name, np.array(points, float))
            for key, kind in (("lines", Line), ("zones", Zone))
            for name, points in self.details.get(key, {}).items()
        )


def find_originals(path: Path, footage: Path | None = None, out: Path | None = None) -> Originals:
    """`path` is footage, a result folder, or the folder of an earlier review."""
    if (stored := journal.read_header(existing(path) / journal.NAME)) and out is None and not is_result(path):
        out, path = path, existing(stored.get("results") or footage or str(stored.get("source")))
        footage = footage if stored.get("results") else None
    if (path / IMAGES).is_file():
        raise InputError(f"{path}: is a result of detect, which has no tracks; name its folder of images")
    if not (is_result(path) or path.suffix.lower() in (".csv", ".txt")):
        if footage:
            raise InputError(f"--source has no effect, since {path} is not a result folder")
        source = frames(path)
        return Originals(source, out or Path(f"{source.path.resolve()}.review"))
    run = read_run(path)
    folder, video = out or run.path.parent / "review", run.path.with_name(VIDEO)
    stored = journal.read_header(folder / journal.NAME) or {}
    recorded = [Path(one["source"]) for one in (stored, run.details) if isinstance(one.get("source"), str)]
    if footage := footage or next((one for one in recorded if one.is_absolute() and one.exists()), None):
        return Originals(frames(footage), folder, run, details=run.details)
    cause = f"its footage {recorded[-1]} is gone" if recorded else "does not record its footage"
    if not video.is_file() or (run.details.get("start", 1), run.details.get("stride", 1)) != (1, 1):
        raise InputError(f"{path}: {cause}; name it with --source")
    notices.warn(
        f"{path}: {cause}, so its own {VIDEO} is shown, with the old boxes; --source names the footage"
    )
    return Originals(frames(video), folder, run, True, run.details)


def tracks_of(table: TrackTable) -> dict[int, Track]:
    """Each ID's rows, under its most frequent class."""
    tracks = {}
    for own in (table.rows[rows] for rows in by_track(table.rows.ids)):
        classes, counts = np.unique(own.classes, return_counts=True)
        info = TrackInfo(class_name(table.names, int(classes[counts.argmax()])))
        tracks[int(own.ids[0])] = Track(info, TrackRows.of(own.frames, own.boxes, own.scores, TRACKING))
    return tracks


def _with_states(rows: TrackRows, log: Path) -> TrackRows:
    frame_logs.read_frame_log(log)  # which names the line of a damaged file
    records = [json.loads(line) for line in read_text(log).splitlines() if line.strip()]
    occluded, lost = (
        [one.get("frame", 0) for one in records if one["state"] == s] for s in ("occluded", "lost")
    )
    rows.states[np.isin(rows.frames, occluded)] = OCCLUDED
    return TrackRows.of([frame for frame in lost if frame > 0], NO_BOX, 0, LOST).with_rows(rows)
