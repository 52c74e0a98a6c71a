"""Multi-object ground truth: MOTChallenge, UAVSwarm, MDMT, UAVDT and VisDrone."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from zoo.boxes import Array
from zoo.errors import InputError
from zoo.io.mdmt import read_mdmt
from zoo.io.mot import check_tracks, read_values, to_rows
from zoo.io.tables import read_text
from zoo.rows import UNKNOWN, Labels, Rows, join

PROTOCOLS = {
    "plain": "every row counts, except those with 0 in column 7 and the results that match them",
    "mot17": "pedestrians only; results that match a distractor are removed",
    "mot20": "as mot17, and non-motorised vehicles are distractors too",
    "mdmt": "every box inside the picture counts, whatever column 7 holds",
    "uavdt": "every row counts; unmatched results inside the regions of *_gt_ignore.txt are removed",
    "visdrone": "unmatched results inside ignored regions (class 0) and others (class 11) are removed",
}
# Person on a vehicle, static person, distractor and reflection.
_DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}
_UAVDT_NAMES = ("car", "truck", "bus")
VISDRONE_NAMES = (
    *("pedestrian", "people", "bicycle", "car", "van"),
    *("truck", "tricycle", "awning-tricycle", "bus", "motor"),
)
_UAVDT_FILE = re.compile(r"(.+)_gt(_whole)?", re.IGNORECASE)


def read_labels(
    path: str | Path, protocol: str = "auto", xml_names: Iterable[str] = (), identities: bool = True
) -> Labels:
    """Read a label file, or a sequence folder's `gt/gt.txt`. `auto` tells the benchmark from the file.

    XML has class names alone. They are numbered from 1 in alphabetical order, together with `xml_names`.
    Detection needs no `identities`: without them, boxes may share an ID, such as CVAT's -1 outside a track.
    """
    if protocol != "auto" and protocol not in PROTOCOLS:
        raise InputError(f"unknown protocol {protocol}; choose from auto, {', '.join(PROTOCOLS)}")
    path = Path(path, "gt", "gt.txt") if Path(path).is_dir() else Path(path)
    if path.suffix.lower() == ".xml":
        return _mdmt_xml(path, xml_names)
    table, values = read_values(path)
    listed = _listed_names(path)
    protocol = _recognise(path, values, bool(listed)) if protocol == "auto" else protocol
    counted, classes = values[:, 6] != 0, values[:, 7].copy()
    nothing = np.zeros(len(values), bool)
    distractors, regions, names = ~counted, nothing, tuple[str, ...]()
    if protocol in _DISTRACTORS:
        counted &= classes == 1
        distractors, names = np.isin(classes, _DISTRACTORS[protocol]), ("pedestrian",)
    elif protocol == "visdrone":
        regions, names = np.isin(classes, (0, 11)), VISDRONE_NAMES
        counted, distractors = counted & ~regions, distractors & ~regions
    elif protocol == "mdmt":
        counted, distractors = ~nothing, nothing
    elif protocol == "uavdt" and path.stem.lower().endswith("_whole"):
        # Here columns 7 to 9 are out-of-view, occlusion and class.
        counted, distractors, names = ~nothing, nothing, _UAVDT_NAMES
        values[:, 7] = values[:, 8]
    elif protocol == "uavdt":
        values[:, 7] = UNKNOWN
    if listed and not names:
        names = listed
        for row in np.flatnonzero(~np.isin(classes, (UNKNOWN, *range(1, len(names) + 1)))):
            raise table.error(row, f"class {classes[row]:g}, but labels.txt names classes 1 to {len(names)}")
    check_tracks(table, values, counted if identities else nothing)
    values[:, 6] = 1
    return Labels(
        to_rows(values[counted]),
        to_rows(values[distractors]),
        _uavdt_regions(path) if protocol == "uavdt" else to_rows(values[regions]),
        to_rows(values[~(counted | distractors | regions)]),
        protocol,
        dict(enumerate(names, start=1)),
    )


def xml_class_names(paths: Iterable[Path]) -> set[str]:
    """The class names in those of `paths` that are XML."""
    return {track.label for path in paths if path.suffix.lower() == ".xml" for track in read_mdmt(path)}


def _mdmt_xml(path: Path, others: Iterable[str]) -> Labels:
    tracks = read_mdmt(path)
    names = sorted({*others, *(track.label for track in tracks)})
    parts = []
    for track in tracks:
        ones = np.ones_like(track.frames)
        number = names.index(track.label) + 1
        parts.append(Rows(track.frames + 1, track.id * ones, track.boxes, ones.astype(float), number * ones))
    rows = join(parts)
    wrong = np.logical_not(np.isfinite(rows.boxes).all(axis=1))
    wrong[1:] |= (np.diff(rows.frames) == 0) & (np.diff(rows.ids) == 0)
    for row in np.flatnonzero(wrong):
        raise InputError(
            f"{path}, track {rows.ids[row]}: frame {rows.frames[row] - 1} is repeated or not finite"
        )
    return Labels(rows, protocol="mdmt", names=dict(enumerate(names, start=1)))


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
    if graded and np.isin(classes, range(12)).all() and not flags[classes == 0].any():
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
