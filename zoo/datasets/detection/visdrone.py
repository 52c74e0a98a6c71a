"""VisDrone: a text file of `x,y,w,h,score,class,...` for each image, or MOT rows for each sequence."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from zoo.datasets.box_columns import refuse_grouped_digits
from zoo.datasets.detection.clip import Clip, box_rows
from zoo.datasets.detection.images import SET_SUFFIXES, warn_of
from zoo.datasets.detection.motchallenge import sequence_clip
from zoo.datasets.mot.labels import VISDRONE_NAMES
from zoo.errors import InputError
from zoo.io.tables import read_table
from zoo.structures.rows import Rows, join
from zoo.video.files import list_files

_HEADER = (("x", "left"), ("y", "top"), ("w",), ("h",), ("score", "conf"), ("cl", "cat", "label"))


def matches(path: Path) -> bool:
    """Whether `path` has text files in `annotations/`."""
    return (path / "annotations").is_dir() and bool(list_files(path / "annotations", {".txt"}))


def read(path: Path) -> list[Clip]:
    """One split of VisDrone-DET, -MOT or -VID."""
    if not (path / "annotations").is_dir():
        return []
    return _read_images(path) if (path / "images").is_dir() else _read_sequences(path)


def _read_sequences(path: Path) -> list[Clip]:
    """VisDrone-MOT and -VID: `sequences/NAME/` with `annotations/NAME.txt`."""
    files = list_files(path / "annotations", {".txt"})
    return [sequence_clip(file.stem, file, path / "sequences" / file.stem, "visdrone") for file in files]


def _read_images(path: Path) -> list[Clip]:
    """`images/NAME.jpg` with `annotations/NAME.txt`. Classes 0 and 11 and rows that score 0 are ignored."""
    images, folder = tuple(list_files(path / "images", SET_SUFFIXES)), path / "annotations"
    if not images:
        return []
    keys, numbers = tuple(image.stem for image in images), tuple(range(1, len(VISDRONE_NAMES) + 1))
    rows = read_visdrone_rows(enumerate((folder / f"{key}.txt" for key in keys), start=1), len(numbers) + 1)
    others = sorted({file.stem for file in list_files(folder, {".txt"})} - set(keys))
    warn_of(folder, "label files without an image are left out", others)
    counted = (rows.scores != 0) & np.isin(rows.classes, numbers)
    objects = box_rows(rows.frames[counted], rows.boxes[counted], rows.classes[counted] - 1)
    ignored = box_rows(rows.frames[~counted], rows.boxes[~counted])
    return [Clip(path.resolve().name, VISDRONE_NAMES, objects, ignored, images, keys, numbers)]


def read_visdrone_rows(files: Iterable[tuple[int, Path]], last_class: int = 2**31) -> Rows:
    """The rows of labels or of results, from each frame's file."""
    parts = []
    for frame, file in files:
        table = read_table(file)
        for name, marks in zip(table.header, _HEADER, strict=False):
            if not any(mark in name.replace("box", "") for mark in marks):
                raise InputError(
                    f"{file}: has a column {name[:40]!r} where x,y,w,h,score,class has {marks[0]}"
                )
        values = table.numbers(range(6))
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
            raise table.error(row, "a value is not finite")
        refuse_grouped_digits(table, range(4))
        classes = values[:, 5]
        for row in np.flatnonzero((classes % 1 != 0) | (classes < -1) | (classes > last_class)).tolist():
            raise table.error(row, f"{classes[row]:g} is not one of VisDrone's classes")
        parts.append(box_rows(frame, values[:, :4], classes, values[:, 4]))
    return join(parts)
