"""The tables of `detect`: `images.csv` and `detections.csv`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.io.sheets import decimals, format_row, read_sheet, write_sheet
from zoo.io.track_sheets import class_index, scored_box
from zoo.structures.boxes import Array
from zoo.structures.detections import Detections
from zoo.structures.track_table import class_name

IMAGES, DETECTIONS = "images.csv", "detections.csv"
IMAGE_COLUMNS = ("image", "width", "height", "detections", "error")
DETECTION_COLUMNS = ("image", "id", "class", "score", "x", "y", "w", "h")


@dataclass(frozen=True)
class Still:
    """One image of a run, with its detections, or with the `error` that kept it from being read."""

    name: str
    path: Path
    size: tuple[int, int] = (0, 0)
    """Its width and height."""
    detections: Detections = field(default_factory=Detections)
    error: str = ""

    def row(self) -> tuple[Any, ...]:
        """Its row of `images.csv`."""
        return self.name, *(("", "", "") if self.error else (*self.size, len(self.detections))), self.error

    def detection_rows(self) -> list[tuple[Any, ...]]:
        """Its rows of `detections.csv`. IDs count from 1 in each image."""
        found = self.detections
        values = np.column_stack([found.scores, found.boxes]).astype(float).tolist()
        labels = [class_name(found.names, index) for index in found.classes.tolist()]
        return [(self.name, at + 1, labels[at], *row) for at, row in enumerate(values)]


def format_detections(still: Still) -> str:
    """One image's lines of `detections.csv`."""
    digits = [decimals(name) for name in DETECTION_COLUMNS]
    return "".join(format_row(row, digits) for row in still.detection_rows())


def write_detections(path: Path, stills: Sequence[Still], columns: Mapping[str, Array]) -> None:
    """A whole `detections.csv`, with further `columns`."""
    rows = (row for still in stills for row in still.detection_rows())
    further = (np.asarray(values).tolist() for values in columns.values())
    write_sheet(
        path,
        [*DETECTION_COLUMNS, *columns],
        ((*row, *more) for row, *more in zip(rows, *further, strict=True)),
    )


def read_stills(
    images: Path, detections: Path, names: Sequence[str] = (), finished: bool = False
) -> list[Still]:
    """The listed images, each with its name as its path. Other classes are numbered after `names`.

    In a `finished` run's files, every detection must be of a listed image.
    """
    known = list(names)
    found: dict[str, list[list[float]]] = defaultdict(list)
    for row in read_sheet(detections, ("image", *DETECTION_COLUMNS[2:])):
        found[row.text("image")].append([class_index(row, known), *scored_box(row)])
    stills = []
    for row in read_sheet(images, IMAGE_COLUMNS[:3]):
        name, error = row.text("image"), row.text("error").strip() if "error" in row.cells else ""
        values = np.reshape(found[name], (-1, 6))
        boxes = Detections(values[:, 2:], values[:, 1], values[:, 0].astype(np.int64), tuple(known))
        size = (0, 0) if error else (row.integer("width", 1), row.integer("height", 1))
        stills.append(Still(name, Path(name), size, boxes, error))
    if finished and (unlisted := found.keys() - {still.name for still in stills}):
        raise InputError(f"{detections}: the image {min(unlisted)!r} is not listed in {images.name}")
    return stills
