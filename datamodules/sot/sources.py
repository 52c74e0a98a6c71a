"""Data sets as tracks to train and validate on. Whatever a set marks as its test part is never read."""

import functools
import os
import re
import zlib
from pathlib import Path

import numpy as np

from zoo.datasets.detection.video_csv import find_clips, read_labelled_boxes
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.progress import progress
from zoo.structures.boxes import has_area
from zoo.video.files import Source, existing, frames
from zoo.video.footage import find_footage
from zoo.video.frame_cache import frame_files

from .pairs import LabelledTrack

TEST_FOLDERS = ("test", "testing")
VAL_FOLDERS = ("val", "valid", "validation")
HELD_OUT = 0.1
MIN_SIDE = 2


def labelled_tracks(
    root: Path, test_list: str | None = None
) -> tuple[list[LabelledTrack], list[LabelledTrack]]:
    """Training and validation tracks. Without a `val` folder, a tenth of the footage is held out.

    `test_list` names a file in `root` that lists the test sequences.
    """
    tests = {*TEST_FOLDERS, *(read_text(root / test_list).lower().split() if test_list else ())}
    sequences = find_sequences(root, lambda folder: _part(folder.name) not in tests)
    files_of = functools.cache(lambda footage: frame_files(frames(footage)))
    tracks: dict[Path, list[LabelledTrack]] = {}
    for written in progress(sequences, "Reading sequences"):
        if (footage := written.footage) is None:
            raise InputError(f"{written.path}: has no video or images beside it to train on")
        files = files_of(footage)
        sequence = written.fitted(len(files))
        sequence.check_length(len(files))
        rows = np.flatnonzero(has_area(sequence.boxes - [0, 0, MIN_SIDE, MIN_SIDE]))
        if len(rows):
            track = LabelledTrack(files, rows + sequence.first, sequence.boxes[rows])
            tracks.setdefault(footage.absolute(), []).append(track)
    return _split(root, tracks)


def multi_object_tracks(root: Path) -> tuple[list[LabelledTrack], list[LabelledTrack]] | None:
    """As `labelled_tracks`, from MOTChallenge's `NAME/gt/gt.txt` beside footage; None if there is none."""
    paths = sorted(path for pattern in ("", "*/", "*/*/") for path in root.glob(f"{pattern}gt/gt.txt"))
    paths = [path for path in paths if not {_part(p) for p in path.relative_to(root).parts} & {*TEST_FOLDERS}]
    tracks: dict[Path, list[LabelledTrack]] = {}
    for path in progress(paths, "Reading sequences"):
        files, rows = frame_files(frames(path.parent.parent)), read_labels(path).objects
        if rows.last_frame > len(files):
            raise InputError(f"{path}: labels frame {rows.last_frame}, but its footage has {len(files)}")
        rows = rows[has_area(rows.boxes - [0, 0, MIN_SIDE, MIN_SIDE])]
        for one in (rows[rows.ids == identity] for identity in np.unique(rows.ids)):
            tracks.setdefault(path.parent.parent.absolute(), []).append(
                LabelledTrack(files, one.frames - 1, one.boxes)
            )
    return _split(root, tracks) if paths else None


def _part(folder: str) -> str:
    """A folder's name in lower case, and only the split for one such as `VisDrone2019-SOT-test-dev`."""
    return re.sub(r"^visdrone\d*-[a-z]+-(train|val|test).*", r"\1", folder.lower())


def _split(
    root: Path, tracks: dict[Path, list[LabelledTrack]]
) -> tuple[list[LabelledTrack], list[LabelledTrack]]:
    if not tracks:
        raise InputError(f"{root}: has no box over {MIN_SIDE} pixels wide and high")
    parts = {footage: Path(os.path.relpath(footage, root)).parts for footage in tracks}
    held = {footage for footage in tracks if any(_part(part) in VAL_FOLDERS for part in parts[footage])}
    if not held:
        shuffled = sorted(tracks, key=lambda footage: zlib.crc32(footage.name.encode()))
        held = set(shuffled[: max(1, round(HELD_OUT * len(tracks)))])
    if len(held) == len(tracks):
        raise InputError(f"{root}: needs footage to train on and other footage to validate on")
    return (
        [track for footage in tracks if footage not in held for track in tracks[footage]],
        [track for footage in tracks if footage in held for track in tracks[footage]],
    )


def single_object_tracks(folder: Path, total_weight: float) -> list[LabelledTrack]:
    """Tracks from detection clips (video plus CSV). They have no IDs, so only one-object clips are used."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    clips = []
    for video, path in progress(find_clips(folder), "Reading clips"):
        labels = read_labelled_boxes(path)
        usable = has_area(labels.boxes - [0, 0, MIN_SIDE, MIN_SIDE])
        if usable.any() and len(set(labels.frames)) == len(labels.frames):
            files = frame_files(frames(video))
            if labels.frames.max() >= len(files):
                raise InputError(
                    f"{path}: labels frame {labels.frames.max() + 1}, but {video} has {len(files)}"
                )
            clips.append((files, labels.frames[usable], labels.boxes[usable]))
    if not clips:
        raise InputError(f"{folder}: has no video with a CSV file that labels one object")
    return [LabelledTrack(*clip, weight=total_weight / len(clips)) for clip in clips]


def unlabelled_frames(root: Path) -> list[Path]:
    """A file for each frame of all the footage in `root`."""
    files: list[Path] = []
    for found in progress(find_footage(existing(root)), "Reading unlabelled footage"):
        path = found.path if isinstance(found, Source) else found
        if not {_part(part) for part in path.relative_to(root).parts} & {*TEST_FOLDERS}:
            files += frame_files(found if isinstance(found, Source) else frames(found))
    if not files:
        raise InputError(f"{root}: holds test footage only, which is never trained on")
    return files
