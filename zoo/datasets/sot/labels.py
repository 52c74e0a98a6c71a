"""One subject's labels: its boxes, and the absences and attributes that benchmarks keep beside them."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zoo.datasets.sot.box_files import frame_rows, read_box_file
from zoo.errors import InputError
from zoo.io.tables import Table, read_table
from zoo.structures.boxes import Array
from zoo.video.files import list_files

Flags = NDArray[np.bool_]

OCCLUDED = "occluded frames"
_UAV123 = (
    *("scale variation", "aspect ratio change", "low resolution", "fast motion", "full occlusion"),
    *("partial occlusion", "out of view", "background clutter", "illumination variation"),
    *("viewpoint change", "camera motion", "similar object"),
)
_LASOT = (
    *("illumination variation", "partial occlusion", "deformation", "motion blur", "camera motion"),
    *("rotation", "background clutter", "viewpoint change", "scale variation", "full occlusion"),
    *("fast motion", "out of view", "low resolution", "aspect ratio change"),
)
_ATTRIBUTES = {len(names): names for names in (_UAV123, _LASOT)}
_ABSENCE_FILES = ("full_occlusion.txt", "out_of_view.txt", "absence.label")
_GOT10K_UNCOVERED = 8


@dataclass(frozen=True)
class SotSequence:
    """A subject's `boxes`, NaN while it is absent. Their row 0 is frame `first` of `footage`."""

    name: str
    path: Path
    boxes: Array
    subsets: dict[str, Flags] = field(default_factory=dict)
    """The frames that have each attribute."""
    footage: Path | None = None
    first: int = 0
    excerpt: bool = False
    """Whether the footage may continue after the labels."""
    skipped: int = 0
    """The label file's first rows that its benchmark does not score, and that `boxes` leaves out."""
    empty: Flags | None = None
    """The absences that the label file writes as rows of empty cells, if it has any."""

    def fitted(self, frames: int | None) -> "SotSequence":
        """Without the empty rows, if a length of `frames` shows that they are a spreadsheet's spacing."""
        if self.empty is None or len(self.empty) != len(self.boxes):
            return self
        kept = frame_rows(self.empty, frames)
        subsets = {name: flags[kept] for name, flags in self.subsets.items()}
        return replace(self, boxes=self.boxes[kept], subsets=subsets, empty=self.empty[kept])

    def require_labels(self, frames: int) -> None:
        """Refuse a test sequence of `frames` frames, of which only the first box is published."""
        if len(self.boxes) == 1 < frames:
            raise InputError(
                f"{self.path}: holds only the first of {frames} frames' boxes, as a test split does; "
                "it can be followed, but not scored or trained on"
            )

    def check_length(self, frames: int) -> None:
        """Refuse footage of `frames` frames that these labels do not fit."""
        if not self.excerpt:
            self.require_labels(frames)
        needed = self.first + len(self.boxes)
        if frames < needed or (frames > needed and not self.excerpt):
            start = f" from frame {self.first + 1}" if self.first else ""
            raise InputError(
                f"{self.path}: has {len(self.boxes)} rows{start}, but {self.footage} has {frames} frames"
            )


def read_sequence(name: str, path: Path, footage: Path | None = None) -> SotSequence:
    """The label file at `path`, with the absence, tag and attribute files beside it."""
    labels, folder = read_box_file(path), path.parent
    boxes = labels.boxes
    beside = (
        list_files(folder, {".txt", ".tag", ".label"}) if path.stem.lower().startswith("groundtruth") else []
    )
    own = {file.name.lower(): file for file in beside}
    for file in [folder / "absent" / path.name, *(own.pop(key) for key in _ABSENCE_FILES if key in own)]:
        if file.is_file():
            boxes[_per_frame(file, len(boxes)) != 0] = np.nan
    subsets = {}
    for file_name, file in own.items():
        if file_name == "cover.label":
            subsets[OCCLUDED] = _per_frame(file, len(boxes)) < _GOT10K_UNCOVERED
        elif not file_name.endswith(".txt"):
            attribute = file.stem.lower().replace("_", " ")
            key = OCCLUDED if attribute == "occlusion" else attribute
            subsets[key] = _per_frame(file, len(boxes), padded=True) != 0
    subsets |= read_attributes(folder / "att" / path.name, len(boxes))
    return SotSequence(
        name, path, boxes, subsets, footage, empty=labels.empty if labels.empty.any() else None
    )


def read_attributes(path: Path, frames: int, names: tuple[str, ...] | None = None) -> dict[str, Flags]:
    """The attributes of a whole sequence, from a file of flags if there is one.

    Without `names`, their count distinguishes UAV123's from LaSOT's. Unknown attributes are numbered.
    """
    flags = _values(read_table(path)) if path.is_file() else np.zeros(0)
    names = _ATTRIBUTES.get(len(flags), ()) if names is None else names
    if len(names) != len(flags):
        names = tuple(f"attribute {i + 1}" for i in range(len(flags)))
    return {names[i]: np.ones(frames, bool) for i in np.flatnonzero(flags)}


def _values(table: Table) -> Array:
    """A file's numbers, whether they are in one row or one column."""
    for row, cells in enumerate(table.rows):
        if len(table.rows) > 1 and len(cells) > 1:
            raise table.error(row, f"found {len(cells)} values; expected one row or one column of them")
    values = table.numbers(range(len(table.rows[0]))) if table.rows else np.zeros((0, 1))
    for row in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        raise table.error(row, "a flag must be a finite number")
    return values.flatten()


def _per_frame(path: Path, frames: int, padded: bool = False) -> Array:
    table = read_table(path)
    values = _values(table)
    # Some of VOT's tag files end at their last tagged frame. A title may be a damaged first value.
    if len(values) > frames or (len(values) < frames and (not padded or table.header)):
        raise InputError(f"{path}: has {len(values)} values, but its sequence has {frames} boxes")
    return np.pad(values, (0, frames - len(values)))
