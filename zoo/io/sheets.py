"""CSV files for spreadsheets: text cells stay text there, and read back unchanged."""

import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from zoo.errors import InputError, file_errors
from zoo.io.tables import MISSING

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_INTERPRETED = re.compile(
    # A formula or an error value; a truth value; a number, a date or a time.
    rf"[\s'=+\-@#＝＋－＠].*|true|false|(?=.*\d)([\d\s.,:/%$€£()e+-]|[ap]m|{_MONTH})+",
    re.IGNORECASE | re.DOTALL,
)
_SHOWN_AS_WRITTEN = re.compile(r"0|[1-9][0-9]{0,10}")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\s$')
_MAX_TITLE_LINES = 50


def text_cell(text: str) -> str:
    """`text` as a CSV cell. What a spreadsheet would evaluate or convert gets an apostrophe before it."""
    if _INTERPRETED.fullmatch(text) and not _SHOWN_AS_WRITTEN.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def number_cell(value: float, digits: int) -> str:
    """`value` with `digits` decimals; empty for `NaN`."""
    return "" if math.isnan(value) else f"{value:.{digits}f}"


def open_sheet(path: Path, header: Iterable[str]) -> TextIO:
    """A new file that holds `header`. It is line-buffered, so that a killed process loses no row."""
    # A file name need not be valid Unicode.
    file = path.open("w", buffering=1, encoding="utf-8", errors="backslashreplace", newline="")
    file.write(",".join(header) + "\n")
    return file


def format_row(values: Iterable[Any], digits: Iterable[int] = itertools.repeat(3)) -> str:
    """A line of texts, integers, and floats with their `digits`."""
    cells = (
        text_cell(v) if isinstance(v, str) else number_cell(v, d) if isinstance(v, float) else str(v)
        for v, d in zip(values, digits, strict=False)
    )
    return ",".join(cells) + "\n"


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a whole file, with each column's usual `decimals`."""
    digits = [decimals(name) for name in header]
    with open_sheet(path, header) as file:
        file.writelines(format_row(row, digits) for row in rows)


def decimals(column: str) -> int:
    """Enough for a centimetre on the map, and for a tenth of a millisecond."""
    return 7 if column.endswith(("latitude", "longitude")) else 4 if column.endswith(("time", "score")) else 2


@dataclass(frozen=True)
class SheetRow:
    """One row's cells, by their lower-case column names."""

    path: Path
    line: int
    cells: Mapping[str, str]
    decimal_comma: bool

    def error(self, cause: str) -> InputError:
        """An error that names this file and line."""
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def text(self, column: str) -> str:
        """The text that `text_cell` was given."""
        return self.cells[column].removeprefix("'")

    def number(self, column: str, optional: bool = False) -> float:
        """A finite number. An `optional` one that is missing is `NaN`."""
        cell = self.cells[column]
        try:
            value = float(cell.replace(",", ".") if self.decimal_comma else cell)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) or (optional and cell.strip().lower() in MISSING)):
            raise self.error(f"{column} must be a number, not {cell[:40]!r}")
        return value

    def integer(self, column: str, low: int) -> int:
        """A whole number of at least `low`."""
        value, cell = self.number(column), self.cells[column].strip()
        if value != int(value) or not low <= value < 2**53 or re.fullmatch(r"\d{1,3}[.,]000", cell):
            raise self.error(f"{column} must be a whole number of at least {low}, not {cell[:40]!r}")
        return int(value)


def read_sheet(path: Path, required: Sequence[str]) -> Iterator[SheetRow]:
    """The rows below the header that names the `required` columns, one at a time.

    A spreadsheet may have saved it again: with another separator, decimal commas, a title or empty rows.
    """
    with file_errors(path), path.open(encoding="utf-8-sig", newline="") as file:
        try:
            top, separator, header = _find_header(path, file, required)
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            width = max(header.index(name) for name in required) + 1
            for cells in reader:
                if not any(map(str.strip, cells)) or cells[0].startswith("#"):
                    continue
                named = dict(itertools.zip_longest(header, cells[: len(header)], fillvalue=""))
                row = SheetRow(path, top + reader.line_num, named, separator != ",")
                if len(cells) < width or any(map(str.strip, cells[len(header) :])):
                    raise row.error(f"{len(cells)} values under a header of {len(header)}")
                yield row
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        except csv.Error as error:
            raise InputError(f"{path}: {error}") from None


def _find_header(path: Path, file: TextIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(itertools.islice(file, _MAX_TITLE_LINES), start=1):
        for separator in ",;\t|":
            header = [cell.strip().strip('"').lower() for cell in line.split(separator)]
            if set(required) <= set(header):
                if twice := [name for name in required if header.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: the column {twice[0]} appears twice")
                return number, separator, header
    raise InputError(f"{path}: has no header with the columns {','.join(required)}")
