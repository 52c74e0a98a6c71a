"""`tracks.csv`, and `registration.csv`, which says where each frame lies on the first."""

from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.io.sheets import SheetRow, decimals, number_cell, open_sheet, read_sheet, text_cell
from zoo.structures.boxes import Array
from zoo.structures.rows import Rows
from zoo.structures.track_table import GEO_COLUMNS, TrackTable, class_name

TRACKS, REGISTRATION = "tracks.csv", "registration.csv"
TRACK_COLUMNS = ("frame", "time", "id", "class", "score", "x", "y", "w", "h")
REGISTRATION_COLUMNS = ("frame", *(f"h{row}{column}" for row in "123" for column in "123"))
_CHUNK = 10_000  # rows that are formatted at once


def format_tracks(tracks: TrackTable) -> str:
    """The lines of `tracks.csv` for these rows."""
    rows = tracks.rows
    classes = rows.classes.tolist()
    cells = {index: text_cell(class_name(tracks.names, index)) for index in set(classes)}
    columns = [
        *(values.tolist() for values in (rows.frames, tracks.times, rows.ids)),
        [cells[index] for index in classes],
        *(values.tolist() for values in (rows.scores, *rows.boxes.T)),
        *(
            [number_cell(v, decimals(name)) for v in values.tolist()]
            for name, values in tracks.columns.items()
        ),
    ]
    form = "{},{:.4f},{},{},{:.4f},{:.2f},{:.2f},{:.2f},{:.2f}" + ",{}" * len(tracks.columns) + "\n"
    return "".join(form.format(*line) for line in zip(*columns, strict=True))


def write_track_table(path: Path, tracks: TrackTable) -> None:
    """Write a whole `tracks.csv`."""
    with open_sheet(path, [*TRACK_COLUMNS, *tracks.columns]) as file:
        file.writelines(format_tracks(tracks[at : at + _CHUNK]) for at in range(0, len(tracks), _CHUNK))


def read_track_table(path: Path, names: Sequence[str] = ()) -> TrackTable:
    """A `tracks.csv`, in any order of rows. Classes that are not among `names` are numbered after them."""
    known, values, lines = list(names), array("d"), array("q")
    extra: list[str] = []
    for row in read_sheet(path, TRACK_COLUMNS):
        extra = [name for name in GEO_COLUMNS if name in row.cells]
        values.extend((row.integer("frame", 1), row.number("time"), row.integer("id", 0)))
        values.extend((class_index(row, known), *scored_box(row)))
        values.extend(row.number(name, optional=True) for name in extra)
        lines.append(row.line)
    table = np.frombuffer(values).reshape(-1, len(TRACK_COLUMNS) + len(extra))
    order = np.lexsort((table[:, 2], table[:, 0]))
    table = table[order]
    frames, ids, classes = table[:, [0, 2, 3]].T.astype(np.int64, order="C")
    for at in np.flatnonzero((np.diff(frames) == 0) & (np.diff(ids) == 0))[:1] + 1:
        raise SheetRow(path, lines[order[at]], {}, False).error(f"ID {ids[at]} appears twice in this frame")
    rows = Rows(frames, ids, table[:, 5:9], table[:, 4], classes)
    return TrackTable(rows, table[:, 1], tuple(known), dict(zip(extra, table[:, 9:].T, strict=True)))


def class_index(row: SheetRow, names: list[str]) -> int:
    """The place of the row's class in `names`, to which a new one is added."""
    name = row.text("class")
    if name not in names:
        name = name.strip() or "object"
        if name not in names:
            names.append(name)
    return names.index(name)


def scored_box(row: SheetRow) -> list[float]:
    """The row's `score, x, y, w, h`."""
    values = [row.number(name) for name in ("score", "x", "y", "w", "h")]
    if min(values[3:]) < 0:
        raise row.error("w and h must not be negative")
    return values


def format_registration(number: int, to_first: Array) -> str:
    """The line of `registration.csv` for a frame's `(3, 3)` homography; empty cells if it is unknown."""
    cells = ("" if np.isnan(value) else f"{value:.9g}" for value in to_first.ravel().tolist())
    return f"{number},{','.join(cells)}\n"


def read_registration(path: Path) -> dict[int, Array]:
    """Each frame's homography to the first frame, by its number."""
    return {
        row.integer("frame", 1): np.reshape(
            [row.number(n, optional=True) for n in REGISTRATION_COLUMNS[1:]], (3, 3)
        )
        for row in read_sheet(path, REGISTRATION_COLUMNS)
    }
