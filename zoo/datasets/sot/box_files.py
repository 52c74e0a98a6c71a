"""Files with one box for each frame: the labels and results of single-object benchmarks."""

import re
from dataclasses import dataclass, replace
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
from zoo.io.tables import MISSING, Table, read_table
from zoo.structures.boxes import Array, has_area

_COLUMNS = (("x", "left", "xmin", "x1"), ("y", "top", "ymin", "y1"), ("w", "width"), ("h", "height"))
_ABSENT = ("absent", "absence", "lost", "islost", "outside", "outofview")
_PRESENT = ("present", "visible", "exist", "exists", "valid")
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_CORNER_OR_CENTRE = re.compile(r"x2|xmax|maxx|xbr|right|cx|xc|xcent(er|re)|cent(er|re)x")
_DECORATION = re.compile(r"^(bbox|box|bb)|[(\[].*|[\W_]")
_FORMS = "x,y,w,h; frame,x,y,w,h with or without an absence flag; or a polygon's eight numbers"


@dataclass(frozen=True)
class BoxFile:
    """`(frames, 4)` boxes, NaN while the subject is absent, and the table that they came from."""

    table: Table
    boxes: Array
    empty: NDArray[np.bool_]
    """The absences that are a row of empty cells, which in a spreadsheet may be no frame at all."""


def read_boxes(path: str | Path) -> Array:
    """`(frames, 4)` boxes, NaN while the subject is absent. A polygon gives the upright box around it."""
    return _read(path).boxes


def read_box_file(path: str | Path) -> BoxFile:
    """As `read_boxes`, for labels and results that must be in pixels."""
    file = _read(path)
    require_pixels(file.table, file.boxes)
    if partial := int((np.isnan(file.boxes).sum(axis=1) % 4 > 0).sum()):
        notices.warn(f"{path}: {partial} rows mix NaN with numbers, and count as frames without a box")
    return file


def frame_rows(empty: NDArray[np.bool_], frames: int | None) -> NDArray[np.bool_]:
    """A mask of the rows that are frames. Trailing or all `empty` rows go if that leaves `frames`."""
    if frames is not None and frames < len(empty) and empty[frames:].all():
        return np.arange(len(empty)) < frames
    return ~empty if frames == (~empty).sum() else np.ones_like(empty)


def _read(path: str | Path) -> BoxFile:
    raw = without_column_numbers(read_table(path))
    if not raw.rows and not raw.empty_lines:
        raise InputError(f"{path}: holds no boxes")
    require_unused(raw, ROTATION)
    # "bbox_x", "X min" and "width (px)" are all in use.
    table = replace(raw, header=_normalise_header(raw.header))
    named = [column for names in _COLUMNS if (column := table.find(*names)) is not None]
    if len(named) == len(_COLUMNS):
        require_top_left(table, raw.header[named[0]])
        boxes, frame = _boxes(table, named), table.find(*FRAME)
        if (column := table.find(*_ABSENT)) is not None:
            boxes[_flags(table, column, boxes)] = np.nan
        if (column := table.find(*_PRESENT)) is not None:
            boxes[~_flags(table, column, boxes)] = np.nan
    elif len(named) == len(_COLUMNS) - 1:
        missing = next(names[0] for names in _COLUMNS if table.find(*names) is None)
        raise InputError(f"{path}: its header has no column {missing!r}")
    else:
        boxes, frame = _by_position(table)
    if frame is not None:
        return BoxFile(table, boxes[_frame_order(table, frame)], np.zeros(len(boxes), bool))
    # pandas writes an absence as empty cells. In a file that uses NaN, empty rows are only spacing.
    spaced = raw.header[:1] == ("",) or np.isnan(boxes).any()
    empty_lines = [] if spaced else table.empty_lines
    order = np.argsort([*table.lines, *empty_lines])
    boxes = np.vstack([boxes, np.full((len(empty_lines), 4), np.nan)])
    return BoxFile(table, boxes[order], order >= len(table.rows))


def _normalise_header(header: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_DECORATION.sub("", name) for name in header)


def _by_position(table: Table) -> tuple[Array, int | None]:
    """The boxes of a table whose header does not name them all, and its column of frames."""
    path, header = table.path, table.header or _normalise_header(table.short_header)
    other_form = {"x0", "x1"} <= set(header) or any(map(_CORNER_OR_CENTRE.fullmatch, table.header))
    if other_form and "x3" not in header:
        raise InputError(f"{path}: its header names corners or a centre; expected {_FORMS}")
    width = next((len(cells) for cells in table.rows if len(cells) > 1), 4)
    numbered = width in (5, 6)
    places = {place: header.index(n) for place, names in enumerate(_COLUMNS) for n in names if n in header}
    if len(places) > 1 and width != 8 and any(at != place + numbered for place, at in places.items()):
        raise InputError(f"{path}: its header must name each of its {width} columns, with x,y,w,h among them")
    # A damaged first row must not set the width for the others.
    first = [[cell for cell in cells if cell.lower() not in MISSING] for cells in table.rows[:1]]
    if first and first[0]:
        replace(table, rows=first).numbers(range(len(first[0])))
    # VOT mixes polygons with upright boxes.
    allowed = (4, 8) if width in (4, 8) else (1, width) if width == 5 else (width,) if numbered else ()
    for row, cells in enumerate(table.rows):
        if len(cells) not in allowed:
            raise table.error(row, f"found {len(cells)} values; expected {_FORMS}; or a header")
    if not numbered:
        return _boxes_or_polygons(table), None
    boxes = _boxes(table, [1, 2, 3, 4])
    if width == 6:
        flags, boxed = table.numbers([5])[:, 0], np.flatnonzero(has_area(boxes))
        # A score or a visibility flag is 1 at the first box, where no subject is absent.
        doubtful = [*np.flatnonzero(~np.isin(flags, (0, 1))), *boxed[:1][flags[boxed[:1]] == 1]]
        if doubtful and (len(header) < 6 or header[5] not in _ABSENT):
            raise table.error(
                doubtful[0],
                f"{table.rows[doubtful[0]][5]} in column 6 may not be an absence flag; add a header "
                "such as frame,x,y,w,h,score or frame,x,y,w,h,absent or frame,id,x,y,w,h",
            )
        boxes[flags != 0] = np.nan
    return boxes, 0


def _boxes_or_polygons(table: Table) -> Array:
    polygons = np.array([len(cells) == 8 for cells in table.rows], bool)
    values = _boxes(replace(table, rows=[(cells * 2)[:8] for cells in table.rows]), list(range(8)))
    counting = len(values) > 1 and polygons.all() and (np.diff(values[:, 0]) == 1).all()
    if (
        counting
        and "x3" not in table.header
        and ((np.abs(values[:, 6]) <= 1).all() or not np.ptp(values[:, 6]))
    ):
        raise table.error(
            0,
            "column 1 counts frames, unlike a polygon's; add a header such as frame,id,x,y,w,h,score,class",
        )
    low, high = values.reshape(-1, 4, 2).min(axis=1), values.reshape(-1, 4, 2).max(axis=1)
    return np.where(polygons[:, None], np.hstack([low, high - low]), values[:, :4])


def _boxes(table: Table, columns: list[int]) -> Array:
    """The numbers in `columns`, and NaN for a row in which they are all missing."""
    blank = ["NaN"] * (max(columns) + 1)
    rows = [
        blank if all(row[c].lower() in MISSING for c in columns if c < len(row)) else row
        for row in table.rows
    ]
    return replace(table, rows=rows).numbers(columns)


def _flags(table: Table, column: int, boxes: Array) -> NDArray[np.bool_]:
    """A column of flags. A row without a box needs none."""
    rows = [
        ["0"]
        if np.isnan(box).all()
        else [_FLAGS.get(cell.lower(), cell) for cell in row[column : column + 1]] or [""]
        for row, box in zip(table.rows, boxes, strict=True)
    ]
    return replace(table, rows=rows).numbers([0])[:, 0] != 0


def _frame_order(table: Table, column: int) -> NDArray[np.intp]:
    if not table.rows:
        raise InputError(f"{table.path}: holds no boxes")
    frames = table.numbers([column])[:, 0]
    order = np.argsort(frames, kind="stable")
    expected = np.arange(len(frames)) + (frames[order[0]] != 0)
    advice = "" if table.header else "; if column 1 is not the frame, add a header such as x,y,w,h,score"
    for place in np.flatnonzero(frames[order] != expected):
        raise table.error(
            order[place], f"expected frame {expected[place]}, found {frames[order[place]]:g}{advice}"
        )
    return order


def box_row(box: Array | None) -> str:
    """One line of `boxes.txt`."""
    return "NaN,NaN,NaN,NaN\n" if box is None else ",".join(f"{value:.2f}" for value in box) + "\n"
