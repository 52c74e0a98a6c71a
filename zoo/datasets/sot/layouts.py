"""Finding the labelled sequences in a folder, in any single-object benchmark's layout."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from zoo.datasets.mot.mdmt import find_mdmt, read_mdmt
from zoo.datasets.sot.labels import OCCLUDED, SotSequence, read_sequence
from zoo.datasets.sot.visdrone_uavdt import find_layout, sequence_name
from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.video.files import VIDEO_SUFFIXES, existing, list_files, list_images

LABEL_SUFFIXES = {".txt", ".csv", ".tsv"}
MAX_DEPTH = 4
Wanted = Callable[[Path], bool]

_GROUNDTRUTH = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?", re.IGNORECASE)
_UAV123_RANGE = re.compile(r"'name'\s*,\s*'([^']+)'.*?'startFrame'\s*,\s*(\d+)\s*,\s*'endFrame'\s*,\s*(\d+)")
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
    if not found and (layout := find_layout(root.absolute().parent)):
        found = layout.sequences(only=root.absolute().name)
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


def _walk(folder: Path, wanted: Wanted, depth: int) -> Iterator[SotSequence]:
    if own := own_sequences(folder):
        yield from own
    elif (folder / "anno").is_dir() and (folder / "data_seq").is_dir():
        yield from _uav123(folder)
    elif (folder.absolute().parent / "new_xml").is_dir() and folder.absolute().name in (
        "train",
        "val",
        "test",
    ):
        yield from _mdmt(folder.absolute())
    elif (layout := find_layout(folder)) and list_files(layout.labels, {".txt"}):
        yield from layout.sequences()
    else:
        labels = list_files(folder, LABEL_SUFFIXES)
        videos = {video.stem.lower(): video for video in list_files(folder, VIDEO_SUFFIXES)}
        yield from (
            read_sequence(p.stem, p, videos[p.stem.lower()]) for p in labels if p.stem.lower() in videos
        )
        for child in sorted(folder.iterdir()) if depth else []:
            if child.is_dir() and not child.name.startswith(".") and wanted(child):
                yield from _walk(child, wanted, depth - 1)


def _in_folder(path: Path) -> SotSequence:
    folder, target = path.parent, "".join(path.stem.split(".")[1:])
    name = folder.resolve().name + (f"-{target}" if target else "")
    filmed = list_files(folder, VIDEO_SUFFIXES) or list_images(folder)
    return _otb_excerpt(read_sequence(name, path, folder if filmed else None))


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


def _uav123(root: Path) -> Iterator[SotSequence]:
    config = root / "configSeqs.m"
    ranges = _UAV123_RANGE.findall(read_text(config)) if config.is_file() else []
    starts = {(name, int(end) - int(start) + 1): int(start) - 1 for name, start, end in ranges}
    # UAV20L has labels but no frames of its own: it is the same footage, uncut.
    for videos in sorted(
        path for path in (root / "data_seq").iterdir() if (root / "anno" / path.name).is_dir()
    ):
        for path in list_files(root / "anno" / videos.name, {".txt"}):
            footage = videos / re.sub(r"_\d+$", "", path.stem)
            sequence = read_sequence(path.stem, path, footage)
            first = starts.get((path.stem, len(sequence.boxes)))
            if first is None and footage.name != path.stem:
                raise InputError(
                    f"{path}: is a part of {footage.name}, and {config} does not give its frames"
                )
            yield replace(sequence, first=first or 0, excerpt=True)


def _mdmt(split: Path) -> Iterator[SotSequence]:
    for footage, path in find_mdmt(split.parent, split.name):
        for track in read_mdmt(path):
            if len(track.frames) > 1:
                first = int(track.frames.min())
                rows = track.frames - first
                boxes, occluded = np.full((rows.max() + 1, 4), np.nan), np.zeros(rows.max() + 1, bool)
                boxes[rows], occluded[rows] = track.boxes, track.occluded
                name = f"{footage.name}_{track.id}"
                yield SotSequence(name, path, boxes, {OCCLUDED: occluded}, footage, first, excerpt=True)
