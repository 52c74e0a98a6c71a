"""Video plus CSV, as in the Halmstad drone set: rows `frame,class,x,y,w,h`, frames and pixels from 1."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zoo.datasets.box_columns import ROTATION, require_pixels, require_top_left, require_unused
from zoo.datasets.mot.motchallenge import MAX_FRAMES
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


def refuse_grouped_digits(table: Table, columns: Iterable[int]) -> None:
    """Refuse `1.210` where all other pixels are whole numbers: it is a thousand there, not a decimal."""
    dotted = [
        (row, cell) for column in columns for row, cell in enumerate(table.texts(column)) if "." in cell
    ]
    if dotted and all(re.fullmatch(r"[1-9]\.\d{3}", cell) for _, cell in dotted):
        row, cell = dotted[0]
        raise table.error(row, f"{cell} may be a decimal or a thousand; save it without digit grouping")
