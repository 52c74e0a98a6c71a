"""Video plus CSV, as in the Halmstad drone set: rows `frame,class,x,y,w,h`, frames and pixels from 1."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zoo.datasets.box_columns import (
    ROTATION,
    refuse_grouped_digits,
    require_pixels,
    require_top_left,
    require_unused,
)
from zoo.datasets.detection.clip import Clip, box_rows
from zoo.datasets.detection.images import warn_of
from zoo.datasets.mot.motchallenge import MAX_FRAMES, names_ids
from zoo.errors import InputError
from zoo.io.tables import Table, read_table
from zoo.structures.boxes import Array
from zoo.video.files import VIDEO_SUFFIXES, list_files

_COLUMNS = (("frame",), ("class", "label"), ("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))


@dataclass(frozen=True)
class LabelledBoxes:
    """A clip's boxes, with frames and pixels counted from 0 and class names in lower case."""

    frames: NDArray[np.int64]
    names: tuple[str, ...]
    boxes: Array


def matches(path: Path) -> bool:
    """Whether `path` is a table with these columns, or a folder of videos with such tables."""
    if path.is_file():
        return _is_video_csv(read_table(path))
    return path.is_dir() and bool(find_clips(path)) and resembles(path)


def resembles(path: Path) -> bool:
    """Whether a folder's first CSV file with rows has these columns, with or without its video."""
    tables = list_files(path, {".csv"}) if path.is_dir() else []
    first = next((table for table in map(read_table, tables) if table.rows), None)
    return _is_video_csv(first) if first else bool(tables)


def read(path: Path) -> list[Clip]:
    """A folder of videos that each have a CSV file of the same name, or one such CSV file."""
    if path.is_dir():
        videos = {labels: video for video, labels in find_clips(path)}
        others = sorted({*list_files(path, VIDEO_SUFFIXES)} - {*videos.values()})
        warn_of(path, "videos without a CSV file are left out", [video.name for video in others])
        return [_csv_clip(labels, videos.get(labels)) for labels in list_files(path, {".csv"})]
    beside = [video for video in list_files(path.parent, VIDEO_SUFFIXES) if video.stem == path.stem]
    return [_csv_clip(path, beside[0] if beside else None)]


def _csv_clip(path: Path, video: Path | None) -> Clip:
    labels = read_labelled_boxes(path)
    names, classes = np.unique(np.array(labels.names, str), return_inverse=True)
    rows = box_rows(labels.frames + 1, labels.boxes, classes)
    return Clip(path.stem, tuple(names.tolist()), rows, footage=video)


def find_clips(folder: Path) -> list[tuple[Path, Path]]:
    """The videos of a folder that have a CSV file of the same name, each with that file."""
    labels = {path.stem: path for path in list_files(folder, {".csv"})}
    return [
        (video, labels[video.stem]) for video in list_files(folder, VIDEO_SUFFIXES) if video.stem in labels
    ]


def read_labelled_boxes(path: Path) -> LabelledBoxes:
    """Read one CSV file. A header may put the columns in any order."""
    table = read_table(path)
    require_unused(table, (*ROTATION, "ignore", "ignored", "iscrowd", "outside"))
    named = [table.find(*names) for names in _COLUMNS]
    columns = [column for column in named if column is not None] or list(range(len(_COLUMNS)))
    if not any(column is not None for column in named):
        for name in table.header[2:6]:
            require_top_left(table, name)
    if len(columns) < len(_COLUMNS):
        raise InputError(f"{path}: its header has no column {_COLUMNS[named.index(None)][0]!r}")
    values = table.numbers([columns[0], *columns[2:]])
    frames = values[:, 0]
    for row in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        raise table.error(row, "a value is not finite")
    for row in np.flatnonzero((frames < 1) | (frames > MAX_FRAMES) | (frames % 1 != 0)).tolist():
        raise table.error(row, f"frames are whole numbers from 1 to {MAX_FRAMES:,}, not {frames[row]:g}")
    require_pixels(table, values[:, 1:])
    refuse_grouped_digits(table, columns[2:])
    names = tuple(" ".join(unicodedata.normalize("NFKC", n).lower().split()) for n in table.texts(columns[1]))
    if "" in names:
        raise table.error(names.index(""), "the class is empty")
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if (other := spellings.setdefault(name.strip(".,;:!'\"*"), name)) != name:
            raise table.error(names.index(name), f"{name!r} and {other!r} may be one class; spell them alike")
    return LabelledBoxes(frames.astype(np.int64) - 1, names, values[:, 1:] - [1, 1, 0, 0])


def _is_video_csv(table: Table) -> bool:
    """Whether a table is `frame,class,x,y,w,h`, and not MOTChallenge's, whose second value is an ID."""
    named, row = table.find("class", "label"), table.rows[0] if table.rows else []
    place = 1 if named is None else named
    if any(cell[:1].isalpha() for cell in row[place : place + 1]):
        return True
    if names_ids(table):
        return False
    videos = list_files(table.path.parent, VIDEO_SUFFIXES)
    return named is not None or (len(row) <= 6 and any(video.stem == table.path.stem for video in videos))
