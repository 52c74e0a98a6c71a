"""Text tables as people save them: any common separator, a title, a header, empty rows, decimal commas."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Array

MAX_BYTES = 512 * 2**20
MISSING = frozenset(("", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"))
"""How programs write a missing value, in lower case."""
_SEPARATORS = ";\t|,"
_COMMENT = re.compile(r'\s*"?#(?!N/A|[A-Z/0]+[!?])')  # not a spreadsheet's #N/A or #REF!
_UNITS = re.compile(r"[(\[]?(|-|#|px|pixels?|[mck]?m|ft|[mnuµ]?s|sec|rad|deg|°)[)\]]?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Table:
    """A file's data rows, with the line number of each. Header names are lower case."""

    path: Path
    header: tuple[str, ...]
    rows: list[list[str]]
    lines: list[int]
    empty_lines: list[int] = field(default_factory=list)
    """The lines below the header that hold four or more cells, all empty."""
    short_header: tuple[str, ...] = ()
    """Without a header, the last row above the data: a title, or a header that lacks some columns."""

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
            row, cell = next((i, c) for i, row in enumerate(cells) for c in row if not is_number(c))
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
    """Read a table of mostly numbers. Rows of text above the first data row are titles or header."""
    path = Path(path)
    text = read_text(path).split("\n")
    split = {number: _split(line) for number, line in enumerate(text, start=1)}
    filled = {number: cells for number, cells in split.items() if cells}
    comments = {number for number in filled if "#" in text[number - 1] and _COMMENT.match(text[number - 1])}
    first = _first_data_line(text, filled, comments)
    above = [cells for number, cells in filled.items() if number < first]
    lines = [number for number in filled if number >= first and number not in comments]
    rows = [filled[number] for number in lines]
    if above and not rows and len(above[-1]) < 2:
        raise InputError(f"{path}: holds text but no rows of numbers")
    header = _header(above, len(rows[0]) if rows else 0)
    top = max((number for number in filled if number < first), default=0)
    empty = [
        number
        for number, cells in split.items()
        if not cells and number > top and sum(map(text[number - 1].count, _SEPARATORS)) >= 3
    ]
    if rows and not header and rows[0] == ["", *map(str, range(len(rows[0]) - 1))]:
        # pandas numbers the rows and columns of a frame without names.
        rows, lines = [row[1:] or [""] * (len(rows[0]) - 1) for row in rows[1:]], lines[1:]
    table = Table(path, header, rows, lines, empty, () if header else _header(above, 0))
    _convert_decimal_commas(table)
    return table


def _first_data_line(text: list[str], filled: dict[int, list[str]], comments: set[int]) -> int:
    above: list[int] = []
    first = len(text) + 1
    for number, cells in filled.items():
        if number not in comments and not _is_heading(text[number - 1], cells):
            first = number
            break
        above.append(number)
    # Data rows with text cells, such as camera names, can pass for headings. Take back those that lie below
    # a header with the same separator, or that have several numbers and are as wide as the data.
    textual = [number for number in above if number in comments or not _count_numbers(filled[number])]
    header = filled[textual[-1]] if textual else []
    width = len(filled.get(first, header))
    for number in reversed(above):
        cells = filled[number]
        if textual and number == textual[-1]:
            break
        below_header = len(header) >= max(width, len(cells), 4) and any(
            separator in text[number - 1] and separator in text[textual[-1] - 1] for separator in _SEPARATORS
        )
        if not below_header and (len(cells) < width or _count_numbers(cells) < 2 + (width < 4)):
            break
        first = number
    return first


def _header(above: list[list[str]], width: int) -> tuple[str, ...]:
    """The last of the rows `above` the data that has `width` cells, with any row of units below it."""
    units = above[-1] if len(above) > 1 and all(map(_UNITS.fullmatch, above[-1])) else []
    names: list[str] = []
    for cells in above[:-1] if units else above:
        if len(cells) >= width:
            # NumPy's "# x y w h" has its # as a cell, and a spreadsheet's "#" heads a column of numbers.
            names = cells[1:] if cells[0] == "#" and len(cells) > width else cells
    stated = [unit.strip("()[]-#") for unit in units] + [""] * len(names)
    return tuple(
        (f"{name} ({unit})" if unit else name).lstrip("# ").lower()
        for name, unit in zip(names, stated, strict=False)
    )


def _is_heading(line: str, cells: list[str]) -> bool:
    # A first row with a stray separator or bad cells must get an error, and not pass for a title.
    parts = re.split(r"[;\t|,]", line)
    if is_number(parts[0]) and len(parts) >= 4 and sum(map(is_number, parts)) >= 2:
        return False
    values = _count_numbers(cells) + sum(cell.lower() in MISSING for cell in cells if cell)
    return 2 * values <= len(cells)


def _split(line: str) -> list[str]:
    # Line by line, because some of OTB's files change their separator halfway.
    separators = [separator for separator in _SEPARATORS if separator in line.strip()]
    if not separators:
        return line.replace('"', "").split()
    if len(separators) == 1:
        return _cells(line, separators[0])
    # The other separators are decimal commas, padding, or part of a text.
    splits = [_cells(line, separator) for separator in separators]
    return max(splits, key=lambda cells: (numbers := _count_numbers(cells), 0 if numbers else len(cells)))


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line:
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _count_numbers(cells: list[str]) -> int:
    return sum(is_number(cell.replace(",", ".")) for cell in cells)


def is_number(cell: str) -> bool:
    """Whether `float` reads the cell."""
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
    ambiguous = [(i, j) for i, row in enumerate(rows) for j, c in enumerate(row) if _GROUPED.fullmatch(c)]
    if not set(commas) <= set(ambiguous):
        ambiguous = [(i, j) for i, j in ambiguous if "." in rows[i][j]]
    if ambiguous:
        i, j = ambiguous[0]
        raise table.error(i, f"{rows[i][j]} may be a decimal or a thousand; save it without digit grouping")
    for i, j in commas:
        rows[i][j] = rows[i][j].replace(",", ".")
