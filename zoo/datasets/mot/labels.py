"""Multi-object ground truth: MOTChallenge, UAVSwarm, MDMT, UAVDT, VisDrone and CVAT's exports."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zoo import notices
from zoo.datasets.mot.cvat import CvatTask, read_task
from zoo.datasets.mot.motchallenge import check_tracks, names_ids, read_values, to_rows
from zoo.errors import InputError
from zoo.io.tables import Table, read_text
from zoo.structures.boxes import Array
from zoo.structures.rows import UNKNOWN, Integers, Labels, Rows, join
from zoo.validation import check_choice
from zoo.video.files import list_images

PROTOCOLS = {
    "plain": "every row counts, except those with 0 in column 7 and the results that match them",
    "mot17": "pedestrians only; results that match a distractor are removed",
    "mot20": "as mot17, and non-motorised vehicles are distractors too",
    "mdmt": "every box inside the image counts, whatever column 7 holds",
    "uavdt": "every row counts; unmatched results inside the regions of *_gt_ignore.txt are removed",
    "visdrone": "pedestrians, cars, vans, trucks and buses, each class apart; "
    "labels and results half inside ignored regions (class 0) and others (class 11) are removed",
}
# Person on a vehicle, static person, distractor and reflection.
_DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}
_UAVDT_NAMES = ("car", "truck", "bus")
VISDRONE_NAMES = (
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
)
_VISDRONE_FILE = re.compile(r"uav\d+_\d+_[sv]", re.IGNORECASE)
_UAVDT_FILE = re.compile(r"(.+)_gt(_whole)?", re.IGNORECASE)


def read_labels(
    path: str | Path, protocol: str = "auto", xml_names: Iterable[str] = (), identities: bool = True
) -> Labels:
    """Read a label file, or a sequence folder's `gt/gt.txt`. `auto` detects the benchmark from the file.

    XML has class names alone. They are numbered from 1 in alphabetical order, together with `xml_names`.
    Detection needs no `identities`: without them, boxes may share an ID, such as CVAT's -1 outside a track.
    """
    check_choice("protocol", protocol, ["auto", *PROTOCOLS])
    path = Path(path, "gt", "gt.txt") if Path(path).is_dir() else Path(path)
    if path.suffix.lower() == ".xml":
        return task_labels(path, read_task(path), xml_names, identities)
    listed = _listed_names(path)
    table, values = read_values(path, _image_numbers(path) if listed else ())
    protocol = _recognise(path, values, bool(listed)) if protocol == "auto" else protocol
    counted, classes = values[:, 6] != 0, values[:, 7].copy()
    no_rows = np.zeros(len(values), bool)
    distractors, regions, names = ~counted, no_rows, tuple[str, ...]()
    if protocol in _DISTRACTORS:
        counted &= classes == 1
        distractors, names = np.isin(classes, _DISTRACTORS[protocol]), ("pedestrian",)
    elif protocol == "visdrone":
        regions, names = np.isin(classes, (0, 11)), VISDRONE_NAMES
        counted, distractors = counted & ~regions, distractors & ~regions
    elif protocol == "mdmt":
        counted, distractors = ~no_rows, no_rows
    elif protocol == "uavdt" and path.stem.lower().endswith("_whole"):
        # Here columns 7 to 9 are out-of-view, occlusion and class.
        counted, distractors, names = ~no_rows, no_rows, _UAVDT_NAMES
        values[:, 7] = values[:, 8]
    elif protocol == "uavdt":
        values[:, 7] = UNKNOWN
    if listed and not names:
        names = listed
        for row in np.flatnonzero(~np.isin(classes, (UNKNOWN, *range(1, len(names) + 1)))).tolist():
            raise table.error(row, f"class {classes[row]:g}, but labels.txt names classes 1 to {len(names)}")
    if identities:
        _assign_untracked_ids(table, values, counted)
    check_tracks(table, values, counted if identities else no_rows)
    values[:, 6] = 1
    return Labels(
        to_rows(values[counted]),
        to_rows(values[distractors]),
        _uavdt_regions(path) if protocol == "uavdt" else to_rows(values[regions]),
        to_rows(values[~(counted | distractors | regions)]),
        protocol,
        dict(enumerate(names, start=1)),
    )


def task_labels(
    path: Path, task: CvatTask, other_names: Iterable[str] = (), identities: bool = True
) -> Labels:
    """The labels of one task of the XML file at `path`, as `read_labels` gives them."""
    names = sorted({*other_names, *(track.label for track in task.tracks)})
    ids = np.array([track.id for track in task.tracks], np.int64)
    if identities and (untracked := ids == UNKNOWN).any():
        if untracked.all():
            raise InputError(f"{path}: its <image> shapes have no track IDs; export it as CVAT for video")
        ids[untracked] = _new_ids(path, ids, int(untracked.sum()))
    objects, distractors = [], []
    for identity, track in zip(ids, task.tracks, strict=True):
        ones = np.ones_like(track.frames)
        number = names.index(track.label) + 1
        rows = Rows(track.frames + 1, identity * ones, track.boxes, ones.astype(float), number * ones)
        objects.append(rows[~track.ignored])
        distractors.append(rows[track.ignored])
    rows = join(objects)
    repeated = (np.diff(rows.frames) == 0) & (np.diff(rows.ids) == 0) & identities
    for row in np.flatnonzero(repeated):
        raise InputError(f"{path}, track {rows.ids[row]}: frame {rows.frames[row] - 1} is repeated")
    frames = None if task.frames is None else task.frames + 1
    return Labels(rows, join(distractors), protocol="mdmt", names=dict(enumerate(names, 1)), frames=frames)


def _assign_untracked_ids(table: Table, values: Array, counted: NDArray[np.bool_]) -> None:
    """CVAT gives ID -1 to each box that is in no track."""
    untracked = counted & (values[:, 1] == UNKNOWN)
    if untracked.any() and (counted & ~untracked).any():
        values[untracked, 1] = _new_ids(table.path, values[:, 1], int(untracked.sum()))
    elif untracked.any() and (names_ids(table) or not table.header):
        raise table.error(int(untracked.argmax()), "ID -1 marks a detection, and tracks are needed")


def _new_ids(path: Path, ids: Array | Integers, count: int) -> Integers:
    notices.warn(f"{path}: {count} boxes are in no track, and each counts as an object of one frame")
    return int(np.abs(ids[np.abs(ids) < 2**52]).max(initial=0)) + 1 + np.arange(count)


def _image_numbers(path: Path) -> list[int]:
    """CVAT numbers a frame by its image's name, if that is a number."""
    folder = path.absolute().parent
    stems = [image.stem for image in list_images(folder.parent)] if folder.name == "gt" else []
    return sorted(map(int, stems)) if all(stem.isdecimal() for stem in stems) else []


def _listed_names(path: Path) -> tuple[str, ...]:
    """The class names in the `labels.txt` that CVAT writes beside `gt.txt`, one a line."""
    beside = path.with_name("labels.txt")
    if path.stem.lower() != "gt" or not beside.is_file():
        return ()
    return tuple(name for line in read_text(beside).split("\n") if (name := line.strip()))


def _recognise(path: Path, values: Array, own_classes: bool) -> str:
    flags, classes = values[:, 6], values[:, 7]
    if _UAVDT_FILE.fullmatch(path.stem) and (path.stem.lower().endswith("_whole") or _ignore_file(path)):
        return "uavdt"
    if not len(values):
        return "plain"
    sequence = path.absolute().parent.parent.name if path.stem.lower() == "gt" else path.stem
    if (named := re.match(r"MOT(16|17|20)-", sequence, re.IGNORECASE)) and (classes >= 1).all():
        return "mot20" if named[1] == "20" else "mot17"
    if own_classes:
        return "plain"
    if not flags.any():
        return "mdmt"
    graded = np.isin(values[:, 8], (0, 1)).all() and np.isin(values[:, 9], (0, 1, 2)).all()
    # Constant columns 9 and 10 may be any writer's padding, and that protocol would drop most classes.
    in_layout = _VISDRONE_FILE.fullmatch(sequence) or path.absolute().parent.name == "annotations"
    marked = in_layout or np.ptp(values[:, 8:], axis=0).any() or (classes == 0).any()
    if graded and marked and np.isin(classes, range(12)).all() and not flags[classes == 0].any():
        return "visdrone"
    if (classes[flags != 0] == 1).all() and np.isin(classes, _DISTRACTORS["mot17"]).any():
        return "mot17"
    return "plain"


def _ignore_file(path: Path) -> Path | None:
    named = _UAVDT_FILE.fullmatch(path.stem)
    beside = path.with_stem(f"{named[1] if named else path.stem}_gt_ignore")
    return beside if beside.is_file() else None


def _uavdt_regions(path: Path) -> Rows:
    beside = _ignore_file(path)
    if beside is None:
        return Rows()
    table, values = read_values(beside)
    check_tracks(table, values, np.zeros(len(values), bool))
    return to_rows(values)
