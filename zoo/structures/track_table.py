"""The tracks of a run, or of some of its frames, with their times and class names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import NDArray

from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Rows

GEO_COLUMNS = ("latitude", "longitude", "error", "speed")
"""The `columns` that telemetry adds, in degrees, metres and m/s."""


def class_name(names: Sequence[str], index: int) -> str:
    """A class's name, or else its number. A box without a class is an "object"."""
    return (names[index] if 0 <= index < len(names) else "") or ("object" if index == UNKNOWN else str(index))


@dataclass(frozen=True)
class TrackTable:
    """What `tracks.csv` holds: a row for each track in each frame, in the order of the frames."""

    rows: Rows = field(default_factory=Rows)
    times: Array = field(default_factory=lambda: np.zeros(0))
    """Each row's seconds from the source's first frame."""
    names: tuple[str, ...] = ()
    """The names of `rows.classes`, where they are known."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Further values for each row, such as `GEO_COLUMNS`; `NaN` where one is unknown."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.integer] | slice) -> "TrackTable":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return TrackTable(self.rows[rows], self.times[rows], self.names, columns)

    def with_columns(self, **columns: Array) -> "TrackTable":
        """With further columns, each with a value for every row."""
        return replace(self, columns={**self.columns, **columns})

    def class_names(self) -> list[str]:
        """Each row's `class_name`."""
        return [class_name(self.names, index) for index in self.rows.classes.tolist()]

    def by_frame(self) -> Iterator["TrackTable"]:
        """The rows of each frame that has any."""
        starts = np.flatnonzero(np.diff(self.rows.frames, prepend=0)).tolist()
        return (self[start:stop] for start, stop in zip(starts, [*starts[1:], len(self)], strict=False))

    @staticmethod
    def joined(parts: Sequence["TrackTable"]) -> "TrackTable":
        """Consecutive `parts` with the same columns, under the last one's class names."""
        if not parts:
            return TrackTable()
        rows = Rows(*(np.concatenate([getattr(part.rows, f.name) for part in parts]) for f in fields(Rows)))
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        return TrackTable(rows, np.concatenate([part.times for part in parts]), parts[-1].names, columns)
