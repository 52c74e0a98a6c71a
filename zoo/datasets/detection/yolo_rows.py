"""YOLO's text rows, of labels and of results: `class SHAPE [score] [track ID]`, in normalised coordinates.

The shape is a box `cx cy w h`, such a box and its keypoints, or a polygon. An oriented box is a polygon too.
No row says which it is, so the rows of a whole set are read together.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo import notices
from zoo.datasets.detection.clip import box_rows
from zoo.datasets.detection.images import Size, warn_of
from zoo.errors import InputError
from zoo.io.tables import Table, read_table
from zoo.structures.rows import Rows

MAX_CLASSES = 10_000
_COORDINATE_RANGE = (-0.5, 1.5)  # CVAT lets a shape stick out of its image
_ORIENTED_RANGE = (-10, 11)  # Ultralytics does not clip the oriented boxes that it predicts
_HEADER = re.compile(r"(cl|lab|cat|id)[^,]*,[^,]*x[^,]*,[^,]*y[^,]*,[^,]*w[^,]*,[^,]*h.*")
_COCO_KEYPOINTS = 17


@dataclass(frozen=True)
class YoloFile:
    """A text file, and the frame that it describes."""

    frame: int
    path: Path


@dataclass(frozen=True, slots=True)
class _Row:
    file: YoloFile
    line: int
    values: list[float]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file.path}, line {self.line}: {cause}")


def read_label_rows(files: Iterable[YoloFile], classes: int, keypoints: int | None) -> Rows:
    """Normalised boxes. `keypoints` is how many values `kpt_shape` puts after a box; None if unknown."""
    distinct: dict[tuple[float, ...], _Row] = {}
    repeats = []
    for row in _read(files, classes):
        if distinct.setdefault((row.file.frame, *row.values), row) is not row:
            repeats.append(row)
    if repeats:
        places = [f"{row.file.path.name}, line {row.line}" for row in repeats]
        warn_of(repeats[0].file.path.parent, "repeated rows count once", places)
    rows = list(distinct.values())
    long = [row for row in rows if len(row.values) > 7]
    if keypoints:
        for row in rows:
            if len(row.values) not in (5, 5 + keypoints, 6 + keypoints):
                raise row.error(
                    f"kpt_shape calls for a class, a box and {keypoints} values of keypoints, "
                    f"and the row has {len(row.values)} values"
                )
            del row.values[5 : 5 + keypoints]
    elif keypoints is None and long and all(_has_visibility_flags(row.values) for row in long):
        for row in long:
            del row.values[5:]
    elif keypoints is None and _keypoint_values([row.values for row in long]):
        raise long[0].error(
            "this may be a box with keypoints or a polygon; give data.yaml a kpt_shape, or `task: segment`"
        )
    _drop_track_ids(rows)
    found = _boxes(rows)[0]
    return box_rows(found.frames, found.boxes, found.classes)


def read_result_rows(files: Iterable[YoloFile], keypoints: int | None, source: Path) -> Rows:
    """Normalised boxes with scores. The model need not be of the labels' task."""
    rows = _read(files, MAX_CLASSES)
    if not (keypoints and all(len(row.values) - keypoints in (5, 6, 7) for row in rows)):
        keypoints = 0
    for row in rows:
        del row.values[5 : 5 + keypoints]
    _drop_track_ids(rows)
    if keypoints := _keypoint_values([row.values for row in rows]):
        for row in rows:
            del row.values[5 : 5 + keypoints]
    found, scored = _boxes(rows)
    if not scored:
        notices.warn(f"{source}: rows without a score count as 1, which makes AP coarse; use save_conf=True")
    return found


def in_pixels(rows: Rows, sizes: dict[int, Size]) -> Rows:
    """Normalised rows, scaled by the size of each frame."""
    scale = np.array([sizes[frame] * 2 for frame in rows.frames.tolist()]).reshape(-1, 4)
    return Rows(rows.frames, rows.ids, rows.boxes * scale, rows.scores, rows.classes)


def holds_yolo_rows(files: Iterable[Path]) -> bool:
    """Whether `files` may be YOLO's: the first row of other formats is in pixels."""
    table = next((table for table in map(read_table, files) if table.rows), None)
    if table is None or len(table.rows[0]) < 5:
        return True
    values = _numbers(table, 0)
    low, high = _ORIENTED_RANGE if _is_oriented(values[1:9]) else _COORDINATE_RANGE
    return all(low <= value <= high for value in values[1:5])


def _read(files: Iterable[YoloFile], classes: int) -> list[_Row]:
    rows = []
    for file in files:
        table = read_table(file.path)
        if table.header and not _HEADER.fullmatch(",".join(table.header)):
            raise InputError(f"{file.path}: YOLO rows are class cx cy w h, not {' '.join(table.header)[:60]}")
        if table.short_header and table.short_header[0][:1].isdecimal():
            raise InputError(
                f"{file.path}: expected numbers alone, found {' '.join(table.short_header)[:60]!r}"
            )
        for index, line in enumerate(table.lines):
            row = _Row(file, line, _numbers(table, index))
            class_id = row.values[0]
            if not (class_id.is_integer() and 0 <= class_id < classes):
                raise row.error(f"the class must be a whole number from 0 to {classes - 1}, not {class_id:g}")
            rows.append(row)
    return rows


def _numbers(table: Table, row: int) -> list[float]:
    cells = table.rows[row]
    if len(cells) < 5:
        raise table.error(row, f"expected at least 5 values, found {len(cells)}")
    values = []
    for cell in cells:
        try:
            values.append(float(cell))
        except ValueError:
            raise table.error(row, f"expected a number, found {cell[:40]!r}") from None
    return values


def _has_visibility_flags(values: list[float]) -> bool:
    """Whether keypoints `x y v` follow a box. A polygon on the image's edge can hold 0 and 1 there too."""
    flags = values[7::3]
    if len(values) % 3 != 2 or not set(flags) <= {0, 1, 2}:
        return False
    return 2 in flags or len(values) % 2 == 0 or not any(values[5:]) or _keypoint_fit([values], 3) > 0


def _keypoint_values(rows: Sequence[list[float]]) -> int:
    """How many values after a box are keypoints, or 0 if the rows are not of poses."""
    widths = {len(row) for row in rows}
    if len(widths) != 1 or (extra := widths.pop() - 5) < 4:
        return 0
    fits = {step: _keypoint_fit(rows, step) for step in (3, 2) if extra % step < 2}
    step = max(fits, key=fits.__getitem__)
    return extra - extra % step if fits[step] else 0


def _keypoint_fit(rows: Sequence[list[float]], step: int) -> float:
    """The fraction of keypoints of `step` values that lie in their box; 0 unless that points to poses.

    A small polygon's points lie in that "box" too, but then so does its second point, the box's `w h`.
    """
    values = np.array(rows)
    count = (values.shape[1] - 5) // step
    points = values[:, 5 : 5 + count * step].reshape(len(rows), count, step)[..., :2]
    centres, sizes = values[:, None, 1:3], values[:, None, 3:5]
    if values.shape[1] in (9, 10) and all(_is_oriented(row[1:9]) for row in rows):
        return 0
    inside = (np.abs(points - centres) <= 0.6 * sizes).all(axis=2)[(points > 0).any(axis=2)]
    apart = (np.abs(sizes - centres) > 0.6 * sizes).any(axis=2).mean() >= 0.5
    usual = (count, step) == (_COCO_KEYPOINTS, 3)
    fraction = float(inside.mean()) if inside.size else 1.0
    return fraction if fraction >= 0.75 and (apart or usual) else 0


def _is_oriented(shape: list[float]) -> bool:
    """Whether four points are a parallelogram, as a rectangle is in normalised coordinates."""
    return len(shape) == 8 and all(
        abs(shape[i] + shape[i + 4] - shape[i + 2] - shape[i + 6]) < 2e-3 for i in (0, 1)
    )


def _drop_track_ids(rows: Sequence[_Row]) -> None:
    """A last value of 2 or more is an ID. A 0 or 1 may also be a score, or a point on the image's edge."""
    longer = [row.values for row in rows if len(row.values) > 5]
    whole = [values for values in longer if values[-1].is_integer() and values[-1] >= 0]
    tracked = any(values[-1] >= 2 for values in whole)
    if not tracked and len(whole) == len(longer):
        # CVAT counts tracks from 0. Of odd widths, 7 is a box with a score and an ID, and 9 an oriented box.
        widths = {len(values) for values in whole}
        even = all(width % 2 == 0 for width in widths)
        tracked = even or widths == {7} or (len(whole) > 2 and 9 not in widths)
        if widths == {7} and not all(values[-1] == 1 and _is_box(values) for values in whole):
            tracked = False
    for values in whole if tracked else ():
        values.pop()


def _is_box(values: list[float]) -> bool:
    x, y, width, height = values[1:5]
    return width / 2 <= min(x, 1 - x) + 0.01 and height / 2 <= min(y, 1 - y) + 0.01


def _boxes(rows: Sequence[_Row]) -> tuple[Rows, bool]:
    """The rows' boxes, and whether every row has a score."""
    parsed, scored = np.empty((len(rows), 7)), True
    for index, row in enumerate(rows):
        class_id, *shape = row.values
        scored &= len(shape) % 2 == 1
        score = shape.pop() if len(shape) % 2 else 1.0
        low, high = _ORIENTED_RANGE if _is_oriented(shape) else _COORDINATE_RANGE
        if not (
            all(low <= value <= high for value in shape)
            and _COORDINATE_RANGE[0] <= score <= _COORDINATE_RANGE[1]
        ):
            raise row.error(
                "YOLO's coordinates are fractions of the image's size, and like scores from 0 to 1"
            )
        if len(shape) == 4:
            x, y, width, height = shape
            box = x - width / 2, y - height / 2, width, height
        else:
            left, top = min(shape[::2]), min(shape[1::2])
            box = left, top, max(shape[::2]) - left, max(shape[1::2]) - top
        parsed[index] = row.file.frame, class_id, *box, score
    return box_rows(parsed[:, 0], parsed[:, 2:6], parsed[:, 1], parsed[:, 6]), scored
