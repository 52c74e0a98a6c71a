"""Time-series tables, such as routes and pose logs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.io.tables import Table, read_table
from zoo.structures.boxes import Array

_UNIT = re.compile(r"(.+?)\s*[(\[](s|m|px|rad)[)\]]")
_MAX_MAGNITUDE = 1e12


def read_columns(path: str | Path, names: Sequence[str]) -> tuple[Table, list[int]]:
    """A table, and where its columns `names` are. Without a header they must be in this order, and alone."""
    table = read_table(path)
    if not table.rows:
        raise InputError(f"{path}: has no rows; expected the columns {','.join(names)}")
    if not table.header:
        if len(set(table.short_header) & set(names)) > 1:
            raise table.error(0, f"{len(table.rows[0])} values under a header of {len(table.short_header)}")
        if len(table.rows[0]) != len(names):
            raise table.error(0, f"expected the {len(names)} values {','.join(names)}, or a header")
        return table, list(range(len(names)))
    header = tuple(match[1] if (match := _UNIT.fullmatch(name)) else name for name in table.header)
    for name in names:
        if header.count(name) != 1:
            found = ",".join(header)[:80]
            raise InputError(f"{path}: needs one column {name}, of {','.join(names)}; its header is {found}")
    for row, cells in enumerate(table.rows):
        if len(cells) > len(header):
            raise table.error(row, f"{len(cells)} values under a header of {len(header)}")
    return replace(table, header=header), [header.index(name) for name in names]


def finite_numbers(table: Table, indices: Sequence[int]) -> Array:
    """`(rows, len(indices))` finite numbers of bounded magnitude."""
    values = table.numbers(indices)
    for row, column in np.argwhere(~(np.abs(values) < _MAX_MAGNITUDE))[:1]:
        found = table.rows[row][indices[column]]
        raise table.error(row, f"expected a finite number under {_MAX_MAGNITUDE:g}, found {found}")
    return values


def increasing(table: Table, times: Array) -> Array:
    """`times`, which must be strictly increasing."""
    for row in np.flatnonzero(np.diff(times) <= 0)[:1] + 1:
        raise table.error(row, f"time {times[row]} does not come after {times[row - 1]}")
    return times


def columns(names: Iterable[str], values: Array, prefix: str = "") -> dict[str, Any]:
    """The last axis of `values` as named columns."""
    return {prefix + name: values[..., index].ravel() for index, name in enumerate(names)}


def write_table(path: Path, table: Mapping[str, Any], digits: int = 6) -> None:
    """Write a CSV file with a header. Floats get `digits` decimals, and `NaN` an empty cell."""
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(table) + "\n")
        for row in zip(*table.values(), strict=True):
            cells = (f"{v:.{digits}f}".removesuffix("nan") if isinstance(v, float) else str(v) for v in row)
            file.write(",".join(cells) + "\n")
