"""Text tables as people save them: any common separator, a title, a header, empty rows, decimal commas."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.boxes import Array
from zoo.errors import InputError

MAX_BYTES = 512 * 2**20
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Table:
    """A file's data rows, with the line on which each stands. Header names are lower case."""

    path: Path
    header: tuple[str, ...]
    rows: list[list[str]]
    lines: list[int]

    def error(self, row: int, cause: str) -> InputError:
        """An error that names this file and the line of data row `row`."""
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def find(self, *names: str) -> int | None:
        """The column headed by the first of `names` that the header has."""
        return next((self.header.index(name) for name in names if name in self.header), None)

    def texts(self, column: int) -> list[str]:
        """One column as it was written."""
        self._require(column + 1)
        return [row[column] for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> Array:
        """`(rows, len(columns))` floats. `NaN` is a number; an empty cell is not."""
        self._require(max(columns) + 1)
        cells = [[row[column] for column in columns] for row in self.rows]
        try:
            return np.array(cells, dtype=float).reshape(len(cells), len(columns))
        except ValueError:
            row, cell = next((i, c) for i, row in enumerate(cells) for c in row if not _is_number(c))
            raise self.error(row, f"expected a number, found {cell[:40]!r}") from None

    def _require(self, width: int) -> None:
        for index, row in enumerate(self.rows):
            if len(row) < width:
                raise self.error(index, f"expected at least {width} values, found {len(row)}")


def read_text(path: Path) -> str:
    """A UTF-8 file's text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for a text file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_table(path: str | Path) -> Table:
    """Read a table of mostly numbers. Rows of mostly words above the first data row are titles or header."""
    path = Path(path)
    above: list[list[str]] = []
    rows: list[list[str]] = []
    lines: list[int] = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        cells = _split(line)
        if not cells or (rows and cells[0].startswith("#")):
            continue
        if not rows and _is_heading(line, cells):
            above.append(cells)
            continue
        rows.append(cells)
        lines.append(number)
    if above and not rows and len(above[-1]) < 2:
        raise InputError(f"{path}: holds text but no rows of numbers")
    headers = [cells for cells in above if not rows or len(cells) >= len(rows[0])]
    header = tuple(cell.lstrip("# ").lower() for cell in headers[-1]) if headers else ()
    table = Table(path, header, rows, lines)
    _convert_decimal_commas(table)
    return table


def _is_heading(line: str, cells: list[str]) -> bool:
    # A first row with a stray separator or bad cells must get an error, and not pass for a title.
    parts = re.split(r"[;\t|,]", line)
    if _is_number(parts[0]) and len(parts) >= 4 and sum(map(_is_number, parts)) >= 2:
        return False
    return 2 * sum(_is_number(cell.replace(",", ".")) for cell in cells) <= len(cells)


def _split(line: str) -> list[str]:
    # Line by line, because some of OTB's files change their separator halfway.
    separator = next((mark for mark in ";\t|," if mark in line.strip()), None)
    if separator is None:
        cells = line.replace('"', "").split()
    elif '"' in line:
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _convert_decimal_commas(table: Table) -> None:
    rows = table.rows
    commas = [(i, j) for i, row in enumerate(rows) for j, c in enumerate(row) if "," in c]
    commas = [(i, j) for i, j in commas if _DECIMAL_COMMA.fullmatch(rows[i][j])]
    if not commas:
        return
    # 1,234 is a decimal only if another value shows that it is, and then 1.234 may be a thousand.
    doubtful = [(i, j) for i, row in enumerate(rows) for j, c in enumerate(row) if _GROUPED.fullmatch(c)]
    if not set(commas) <= set(doubtful):
        doubtful = [(i, j) for i, j in doubtful if "." in rows[i][j]]
    if doubtful:
        i, j = doubtful[0]
        raise table.error(i, f"{rows[i][j]} may be a decimal or a thousand; save it without digit grouping")
    for i, j in commas:
        rows[i][j] = rows[i][j].replace(",", ".")
