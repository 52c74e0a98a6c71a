"""Checks that a table's columns mean `x,y,w,h` in pixels, shared by every table of boxes."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from zoo.errors import InputError
from zoo.io.tables import Table
from zoo.structures.boxes import Array, has_area

FRAME = ("frame", "frameid", "frameindex", "frameidx", "framenumber", "framenum", "frameno")
ROTATION = ("rotation", "angle", "theta")
_OTHER_ANCHOR = re.compile(r"cent(er|re)|right|(?<![a-z])(cx|xc|x2|x[ _]?max|xbr)(?![a-z])")
_MIN_ROWS = 5


def without_column_numbers(table: Table) -> Table:
    """Drop the header `0,1,2,3,...` that pandas writes for unnamed columns."""
    first = table.rows[0] if table.rows else []
    if not table.header and len(first) >= 4 and first == [str(i) for i in range(len(first))]:
        return replace(table, rows=table.rows[1:], lines=table.lines[1:])
    return table


def require_top_left(table: Table, name: str) -> None:
    """Refuse the column `name` if it holds a box's centre or bottom-right corner."""
    if _OTHER_ANCHOR.search(name):
        raise InputError(
            f"{table.path}: has a column {name[:40]!r}, and corners or a centre are not read; "
            "a box is its top-left corner and size, x,y,w,h"
        )


def require_unused(table: Table, names: tuple[str, ...]) -> None:
    """Refuse a value in any of the columns `names`, which would change a box's meaning."""
    for column, name in enumerate(table.header):
        if re.sub(r"[ _(\[].*", "", name) in names:
            for row, cells in enumerate(table.rows):
                if column < len(cells) and not re.fullmatch(r"[-0.]*|false|no|nan", cells[column].lower()):
                    raise table.error(
                        row,
                        f"{name} is {cells[column][:40]}, and that column is not read; apply and remove it",
                    )


def require_pixels(table: Table, boxes: Array) -> None:
    """Refuse `(n, 4)` boxes that are fractions of the image, or `x1,y1,x2,y2` without a header."""
    boxes = boxes[has_area(boxes)]
    if len(boxes) and (np.abs(boxes[:, :2]) <= 1).all() and (boxes[:, 2:] < 1).all():
        raise InputError(f"{table.path}: its boxes are fractions of the image's size; x,y,w,h are in pixels")
    if table.header or len(boxes) < _MIN_ROWS:
        return
    # x2,y2 always exceed x1,y1 and correlate with them. A width and height do neither.
    near, sizes = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    if (sizes > 0).all() and sizes.var(axis=0).sum() < near.var(axis=0).sum() / 4:
        raise InputError(
            f"{table.path}: its boxes look like corners x1,y1,x2,y2; write x,y,w,h, "
            "or if they are that, add a header that names the columns"
        )


def refuse_grouped_digits(table: Table, columns: Iterable[int]) -> None:
    """Refuse `1.210` where all other pixels are whole numbers: it is a thousand there, not a decimal."""
    dotted = [
        (row, cell) for column in columns for row, cell in enumerate(table.texts(column)) if "." in cell
    ]
    if dotted and all(re.fullmatch(r"[1-9]\.\d{3}", cell) for _, cell in dotted):
        row, cell = dotted[0]
        raise table.error(row, f"{cell} may be a decimal or a thousand; save it without digit grouping")
