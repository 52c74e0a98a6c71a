"""Reading a result folder of `track` or `follow`, of any format version."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.mot.motchallenge import read_tracks, text_classes
from zoo.datasets.sot.box_files import read_boxes
from zoo.errors import InputError, file_errors
from zoo.io.run_record import RECORD, class_names, read_records, recorded_class_names
from zoo.io.still_sheets import IMAGES
from zoo.io.tables import read_table
from zoo.io.track_sheets import TRACKS, read_track_table
from zoo.structures.boxes import Array, has_area, to_corners
from zoo.structures.rows import UNKNOWN, Rows
from zoo.structures.track_table import TrackTable
from zoo.video.files import Source, existing, natural_key
from zoo.video.selection import Selection

_TABLES = (TRACKS, "tracks.txt", "boxes.txt")


@dataclass(frozen=True)
class SavedRun:
    """A run's tracks, and what `run.json` says of it. Without `tracks.csv`, their times are `NaN`."""

    path: Path
    tracks: TrackTable
    details: dict[str, Any]


def run_details(folder: Path, *commands: str) -> dict[str, Any]:
    """What `run.json` says of the latest finished run of one of `commands`, or else of an unfinished one."""
    runs = [run for run in read_records(folder) or [] if run.command in commands]
    runs.sort(key=lambda run: run.status != "finished")
    return {"command": runs[0].command, **runs[0].details} if runs else {}


def replayed_names(detections: Path) -> tuple[str, ...]:
    """The class names of a file of rows: those of the run that wrote it, and any others that it holds."""
    is_sheet = detections.suffix.lower() == ".csv"
    return text_classes(read_table(detections)) if is_sheet else recorded_class_names(detections)


def find_results(path: Path) -> list[Path]:
    """`path` if it is a file or a result folder, and otherwise the result folders at any depth in it."""
    if not existing(path).is_dir() or is_result(path):
        return [path]
    with file_errors(path):
        found = sorted((one for one in path.rglob("*/") if is_result(one)), key=natural_key)
    if not found:
        raise InputError(f"{path}: holds no finished result of track, follow or detect")
    return found


def is_result(folder: Path) -> bool:
    """Whether `folder` holds a result of `track`, `follow` or `detect`."""
    return any((folder / name).is_file() for name in (*_TABLES, IMAGES))


def read_run(path: Path) -> SavedRun:
    """A result folder, or a `tracks.csv`, `tracks.txt` or `boxes.txt` in one."""
    if existing(path).is_dir():
        found = [path / name for name in _TABLES if (path / name).is_file()]
        if not found:
            raise InputError(f"{path}: holds no {TRACKS}; name a result folder of track or follow")
        path = found[0]
    details = run_details(path.parent, "track", "follow", "review") if (path.parent / RECORD).exists() else {}
    names = class_names(details)
    if path.suffix.lower() == ".csv":
        return SavedRun(path, read_track_table(path, names), details)
    rows = _box_rows(read_boxes(path)) if path.name.startswith("boxes") else read_tracks(path)
    return SavedRun(path, TrackTable(rows, np.full(len(rows), np.nan), names), details)


def _box_rows(boxes: Array) -> Rows:
    frames = np.flatnonzero(has_area(boxes))
    ones = np.ones(len(frames), np.int64)
    return Rows(frames + 1, ones, boxes[frames], ones.astype(float), ones * UNKNOWN)


def track_start(reference: str, footage: Source, start: int | None) -> TrackTable:
    """The row of `RUN:ID` to follow from: its first that is clear of the image's edge, or its first from
    the frame at index `start`."""
    folder, _, identity = reference.rpartition(":")
    if not folder or not (identity.isascii() and identity.isdecimal() and len(identity) < 16):
        raise InputError(f"--from-track needs RUN:ID, a result folder and a track's ID, not {reference!r}")
    run = read_run(Path(folder))
    source = str(run.details.get("source", ""))
    if source and not {Path(source).name} & {footage.path.name, footage.path.absolute().parent.name}:
        notices.warn(f"{run.path} was made from {source}, and not from {footage.path}")
    track = run.tracks[run.tracks.rows.ids == int(identity)]
    if not len(track):
        raise InputError(f"{run.path}: has no track with ID {identity}")
    if start is not None:
        if not len(later := track[track.rows.frames > start]):
            raise InputError(
                f"{run.path}: track {identity} ends at frame {track.rows.last_frame}, before --start"
            )
        return later[:1]
    size = next(iter(footage.selected(Selection(end=1)))).image.shape[1::-1]
    corners = to_corners(track.rows.boxes)
    first = int(((corners[:, :2] >= 1) & (corners[:, 2:] <= np.subtract(size, 1))).all(axis=1).argmax())
    return track[first : first + 1]
