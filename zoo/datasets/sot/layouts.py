"""Finding the labelled sequences in a folder, in any single-object benchmark's layout."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from zoo.datasets.sot import mdmt, uav123, visdrone_uavdt
from zoo.datasets.sot.labels import SotSequence, read_sequence
from zoo.datasets.sot.visdrone_uavdt import find_folders, sequence_name
from zoo.errors import InputError
from zoo.video.files import VIDEO_SUFFIXES, existing, has_footage, list_files

LABEL_SUFFIXES = {".txt", ".csv", ".tsv"}
MAX_DEPTH = 4
Wanted = Callable[[Path], bool]

_GROUNDTRUTH = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?", re.IGNORECASE)
# OTB keeps these outside its label files. By name and label rows: the first labelled frame, counted
# from 0, and the rows that its protocol skips.
_OTB_EXCERPTS = {
    ("david", 471): (299, 0),
    ("diving", 215): (0, 0),
    ("football1", 74): (0, 0),
    ("freeman3", 460): (0, 0),
    ("freeman4", 283): (0, 0),
    ("tiger1", 354): (0, 5),
}


def find_sequences(root: str | Path, wanted: Wanted = lambda folder: True) -> list[SotSequence]:
    """The sequences of a label file, a sequence folder or a data set, without the folders not `wanted`."""
    root = existing(root)
    if root.is_file():
        own = _GROUNDTRUTH.fullmatch(root.stem)
        return [_in_folder(root) if own else _otb_excerpt(read_sequence(sequence_name(root), root))]
    found = list(_walk(root, wanted, MAX_DEPTH))
    if not found and (folders := find_folders(root.absolute().parent)):
        found = folders.sequences(only=root.absolute().name)
    if not found:
        found = [_otb_excerpt(read_sequence(sequence_name(p), p)) for p in list_files(root, LABEL_SUFFIXES)]
    if not found:
        raise InputError(
            f"{root}: no labelled sequences; expected NAME/groundtruth.txt beside a video or images"
        )
    name, count = Counter(sequence.name.lower() for sequence in found).most_common(1)[0]
    if count > 1:
        first, second, *_ = (sequence.path for sequence in found if sequence.name.lower() == name)
        raise InputError(f"{first} and {second} are sequences of one name; choose a folder that holds one")
    return found


def own_sequences(folder: Path) -> list[SotSequence]:
    """The subjects that a sequence folder's own `groundtruth` files label."""
    named = [(path, _GROUNDTRUTH.fullmatch(path.stem)) for path in list_files(folder, LABEL_SUFFIXES)]
    # OTB's Human4 ships an empty file for a target that it does not have.
    return [_in_folder(path) for path, match in named if match and (path.stat().st_size or not match[1])]


LAYOUTS: tuple[Callable[[Path], Iterable[SotSequence]], ...] = (
    own_sequences,  # OTB, LaSOT, GOT-10k, VOT
    uav123.read,
    mdmt.read,
    visdrone_uavdt.read,
)
"""Each gives a folder's sequences, or none if the folder is not in its layout. The first with any is used."""


def _walk(folder: Path, wanted: Wanted, depth: int) -> Iterator[SotSequence]:
    for read in LAYOUTS:
        if sequences := list(read(folder)):
            yield from sequences
            return
    labels = list_files(folder, LABEL_SUFFIXES)
    videos = {video.stem.lower(): video for video in list_files(folder, VIDEO_SUFFIXES)}
    yield from (read_sequence(p.stem, p, videos[p.stem.lower()]) for p in labels if p.stem.lower() in videos)
    for child in sorted(folder.iterdir()) if depth else []:
        if child.is_dir() and not child.name.startswith(".") and wanted(child):
            yield from _walk(child, wanted, depth - 1)


def _in_folder(path: Path) -> SotSequence:
    folder, target = path.parent, "".join(path.stem.split(".")[1:])
    name = folder.resolve().name + (f"-{target}" if target else "")
    return _otb_excerpt(read_sequence(name, path, folder if has_footage(folder) else None))


def _otb_excerpt(sequence: SotSequence) -> SotSequence:
    key = (sequence.name.lower(), len(sequence.boxes))
    if key not in _OTB_EXCERPTS:
        return sequence
    first, skipped = _OTB_EXCERPTS[key]
    subsets = {name: flags[skipped:] for name, flags in sequence.subsets.items()}
    boxes = sequence.boxes[skipped:]
    return replace(
        sequence, boxes=boxes, subsets=subsets, first=first + skipped, excerpt=True, skipped=skipped
    )
