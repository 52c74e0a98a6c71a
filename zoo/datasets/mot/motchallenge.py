"""MOTChallenge rows, `frame,id,x,y,w,h,score,class,...`: detections and tracks."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zoo import notices
from zoo.datasets.box_columns import (
    FRAME,
    ROTATION,
    require_pixels,
    require_top_left,
    require_unused,
    without_column_numbers,
)
from zoo.errors import InputError
from zoo.io.run_record import recorded_class_names
from zoo.io.tables import Table, is_number, read_table
from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Rows

MAX_FRAMES = 10_000_000
MAX_PER_FRAME = 10_000
_COLUMNS = (
    FRAME,
    ("id", "trackid", "targetid", "objectid", "objid", "trackerid", "track", "identity"),
    ("x", "left", "bbleft", "bboxleft", "xmin", "x1"),
    ("y", "top", "bbtop", "bboxtop", "ymin", "y1"),
    ("w", "width", "bbwidth", "bboxwidth"),
    ("h", "height", "bbheight", "bboxheight"),
    (
        *("score", "scores", "conf", "confs", "confidence", "confidences", "confidencescore"),
        *("prob", "probability"),
        *("flag", "consider", "notignored", "active", "valid", "mark"),
    ),
    ("class", "classid", "cls", "clsid", "category", "categoryid", "objectcategory"),
    ("visibility", "vis", "truncation"),
    ("occlusion",),
)
_REQUIRED = (0, 2, 3, 4, 5)
_UNREAD = (*ROTATION, "outside", "lost", "absent", "ignore", "ignored", "iscrowd")
_ADD_HEADER = "add a header that names the columns, such as frame,x,y,w,h,score or frame,id,x,y,w,h"


def read_detections(path: str | Path, length: int | None = None) -> Rows:
    """A detection file. IDs are not read, and boxes without area stay, for the tracker to skip.

    A frame past `length` is refused.
    """
    table, values = read_values(path)
    if length is not None:
        _refuse(
            table, values[:, 0] > length, values[:, 0], f"frame {{:g}}, and the source has {length} frames"
        )
    scores, classes = values[:, 6], values[:, 7]
    swapped = _whole(scores).all() and not _whole(classes).all() and ((classes >= 0) & (classes <= 1)).all()
    if swapped and not _named_columns(table.header) and len(table.rows[0]) == 8:
        raise table.error(0, "column 8 looks like the score; add the header frame,id,x,y,w,h,class,score")
    used = _columns(table)
    unread = [name for index, name in enumerate(table.header) if name and index not in used.values()]
    if unread and 6 not in used:
        notices.warn(
            f"{path}: no column is named score, so every score is 1; not read: {','.join(unread)[:80]}"
        )
    values[:, 1] = UNKNOWN
    if not (values[:, 6] != UNKNOWN).any():
        values[:, 6] = 1
    return to_rows(values)


def read_tracks(path: str | Path) -> Rows:
    """A tracker's results."""
    table, values = read_values(path)
    check_tracks(table, values, np.ones(len(values), bool))
    return to_rows(values)


def format_rows(rows: Rows) -> str:
    """`rows` as lines of ten values."""
    columns = (rows.frames, rows.ids, *rows.boxes.T, rows.scores, rows.classes)
    lines = zip(*(column.tolist() for column in columns), strict=True)
    return "".join("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.4f},{},-1,-1\n".format(*line) for line in lines)


def read_values(path: str | Path, image_numbers: Sequence[int] = ()) -> tuple[Table, Array]:
    """A file's table, and its `(rows, 10)` values in MOTChallenge's order, -1 for an absent column.

    If the file's frames are all among the sorted `image_numbers`, they become positions in that list, from 1.
    """
    table = without_column_numbers(read_table(path))
    require_unused(table, _UNREAD)
    columns = _columns(table)
    values = np.full((len(table.rows), len(_COLUMNS)), float(UNKNOWN))
    if _has_text_classes(table):
        indices = {name: index for index, name in enumerate(text_classes(table))}
        values[:, 7] = [indices.get(text.removeprefix("'"), UNKNOWN) for text in table.texts(columns.pop(7))]
    values[:, list(columns)] = table.numbers(list(columns.values()))
    require_pixels(table, values[:, 2:6])
    if table.rows and not {4, 5} <= _named_columns(table.header).keys():
        _require_standard_order(table, values)
    frames = values[:, 0]
    if np.isin(frames, image_numbers).all():
        frames[:] = np.searchsorted(image_numbers, frames) + 1
    _refuse(table, frames < 1, frames, "frame {:g}; frames count from 1")
    _refuse(table, frames > MAX_FRAMES, frames, f"frame {{:g}} is over the limit of {MAX_FRAMES:,}")
    _refuse(table, ~_whole(frames), frames, "the frame must be a whole number, not {:g}")
    _, group, counts = np.unique(frames, return_inverse=True, return_counts=True)
    _refuse(table, counts[group] > MAX_PER_FRAME, frames, f"frame {{:g}} has over {MAX_PER_FRAME:,} boxes")
    return table, values


def text_classes(table: Table) -> tuple[str, ...]:
    """The class names of the run that wrote a table, then the others in its class column, if that is text."""
    texts = table.texts(_named_columns(table.header)[7]) if _has_text_classes(table) else []
    recorded = recorded_class_names(table.path)
    written = dict.fromkeys(text.removeprefix("'") for text in texts)
    return (*recorded, *(name for name in written if name not in (*recorded, "", "object")))


def _has_text_classes(table: Table) -> bool:
    """Whether a column that the header calls the class holds names, as in `tracks.csv`."""
    column = _named_columns(table.header).get(7)
    return column is not None and 2 * sum(map(is_number, table.texts(column))) < len(table.rows)


def _require_standard_order(table: Table, values: Array) -> None:
    """Refuse a table without column names whose values do not fit `frame,id,x,y,w,h`."""
    frames, ids, lefts, heights, scores = values[:, [0, 1, 2, 5, 6]].T
    like_scores = ((heights >= 0) & (heights <= 1)).all() or ((heights > 0) & (heights < 1)).mean() >= 0.5
    if like_scores and (ids != UNKNOWN).any():
        raise table.error(0, f"column 6 is mostly 1 or less, so it is no height; {_ADD_HEADER}")
    if ((lefts > 0) & (lefts < 1)).all() and (scores > 1).all():
        raise table.error(0, f"column 3 looks like a score; {_ADD_HEADER}")
    if len(table.rows[0]) > 8 or not np.isfinite(values[:, :2]).all():
        return
    if (fractional := ~_whole(ids)).any():
        row = int(fractional.argmax())
        raise table.error(row, f"the ID must be a whole number, not {ids[row]:g}; or {_ADD_HEADER}")
    # IDs start low, or persist from one frame to the next. A moving box's x does neither.
    steps = np.unique(frames, return_inverse=True)[1]
    if steps.max() >= 3 and ids[steps == 0].min() > 1:
        lasting = np.isin((steps + 1j * ids)[steps > 0] - 1, steps + 1j * ids)
        if lasting.mean() < 0.5:
            raise table.error(0, f"column 2 changes from frame to frame, so it is no ID; {_ADD_HEADER}")


def check_tracks(table: Table, values: Array, tracked: NDArray[np.bool_]) -> None:
    """Refuse a box that is not finite and, among the `tracked` rows, an ID used twice in a frame."""
    ids = values[:, 1]
    _refuse(
        table,
        np.logical_not(np.isfinite(values[:, 2:6]).all(axis=1)),
        ids,
        "the box of ID {:g} is not finite",
    )
    _refuse(table, ~_whole(ids), ids, "the ID must be a whole number, not {:g}")
    order = np.flatnonzero(tracked)[np.lexsort((ids[tracked], values[tracked, 0]))]
    repeated = np.zeros(len(ids), bool)
    repeated[order[1:]] = (np.diff(values[order, :2], axis=0) == 0).all(axis=1)
    if 1 not in _columns(table):
        _refuse(table, repeated, ids, "a second box in this frame, and the header names no ID column")
    _refuse(table, repeated & (ids == UNKNOWN), ids, "ID {:g} marks a detection, and tracks are needed")
    _refuse(table, repeated, ids, "ID {:g} appears twice in this frame")


def to_rows(values: Array) -> Rows:
    """Checked values, sorted by frame. Column 8 is the class unless it holds MOT15's world coordinates."""
    ordered = values[np.argsort(values[:, 0], kind="stable")]
    frames, ids = ordered[:, :2].T.astype(np.int64, order="C")
    classes = ordered[:, 7] if _whole(ordered[:, 7]).all() else np.full(len(ordered), UNKNOWN)
    return Rows(frames, ids, ordered[:, 2:6].copy(), ordered[:, 6].copy(), classes.astype(np.int64))


def _whole(values: Array) -> NDArray[np.bool_]:
    return (values == np.round(values)) & (np.abs(values) < 2**53)


def _refuse(table: Table, wrong: NDArray[np.bool_], values: Array, cause: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise table.error(row, cause.format(values[row]))


def names_ids(table: Table) -> bool:
    """Whether the table's header has a column of track IDs."""
    return 1 in _named_columns(table.header)


def _named_columns(written: tuple[str, ...]) -> dict[int, int]:
    header = [re.sub(r"^det(ection)?|[(\[].*|[\W_]", "", name) for name in written]
    named: dict[int, int] = {}
    for column, names in enumerate(_COLUMNS):
        # MOT15's header ends in x,y,z for world coordinates, so a box's own names come first.
        if found := [header.index(name) for name in reversed(names) if name in header]:
            named[column] = found[0]
    # A title can have as many words as a row has values, and a column's name among them.
    return named if sum(column < 6 for column in named) > 1 else {}


def _columns(table: Table) -> dict[int, int]:
    """For each of MOTChallenge's columns that the file has, its index in the file."""
    short = _named_columns(table.short_header)
    if len(short) >= 4 and any(place != column for column, place in short.items()):
        raise table.error(0, f"{len(table.rows[0])} values under a header of {len(table.short_header)}")
    named = _named_columns(table.header)
    complete = all(column in named for column in _REQUIRED)
    for name in [table.header[named[2]]] if complete else table.header if named else ():
        require_top_left(table, name)
    for name in table.short_header if short else ():
        require_top_left(table, name)
    if complete:
        return named
    if any(place != column for column, place in named.items()):
        missing = ", ".join(_COLUMNS[column][0] for column in _REQUIRED if column not in named)
        raise InputError(f"{table.path}: the header names no column {missing}; expected frame,id,x,y,w,h")
    widths = [len(row) for row in table.rows] or [0]
    if max(widths) == 5:
        raise table.error(0, "expected at least 6 values, found 5; or add a header such as frame,x,y,w,h")
    # A row that lacks a score or class which the others have is cut off, not short.
    width = max(6, min(max(widths), 7), min(int(np.median(widths)), 8), min(*widths, len(_COLUMNS)))
    return {column: column for column in range(width)}
