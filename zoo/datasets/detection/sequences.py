"""Detection labels of footage: video plus CSV, MOTChallenge and UAVSwarm, MDMT, VisDrone and UAVDT."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from zoo.datasets.detection.clip import Clip, box_rows, class_names
from zoo.datasets.detection.images import warn_of
from zoo.datasets.detection.video_csv import find_clips, read_labelled_boxes
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.mdmt import find_mdmt, read_mdmt
from zoo.datasets.mot.sequences import find_labelled
from zoo.errors import InputError
from zoo.structures.rows import UNKNOWN, join
from zoo.video.files import VIDEO_SUFFIXES, list_files, list_images


def read_video_csv(path: Path) -> list[Clip]:
    """A folder of videos that each have a CSV file of the same name, or one such CSV file."""
    if path.is_dir():
        videos = {labels: video for video, labels in find_clips(path)}
        others = sorted({*list_files(path, VIDEO_SUFFIXES)} - {*videos.values()})
        warn_of(path, "videos without a CSV file are left out", [video.name for video in others])
        return [_csv_clip(labels, videos.get(labels)) for labels in list_files(path, {".csv"})]
    beside = [video for video in list_files(path.parent, VIDEO_SUFFIXES) if video.stem == path.stem]
    return [_csv_clip(path, beside[0] if beside else None)]


def _csv_clip(path: Path, video: Path | None) -> Clip:
    labels = read_labelled_boxes(path)
    names, classes = np.unique(np.array(labels.names, str), return_inverse=True)
    rows = box_rows(labels.frames + 1, labels.boxes, classes)
    return Clip(path.stem, tuple(names.tolist()), rows, footage=video)


def read_mot(path: Path) -> list[Clip]:
    """A folder of sequences that each hold `gt/gt.txt`, one such sequence, or one label file."""
    clips = []
    for name, file in find_labelled(path).items():
        folder = file.absolute().parent.parent if file.absolute().parent.name == "gt" else file.parent
        clips.append(_mot_clip(name, file, folder if file.stem.lower() == "gt" else None))
    names = class_names(clips)
    if len(names) == 1 and names[0].lstrip("-").isdecimal():
        only = "drone" if clips[0].name.startswith("UAVSwarm") else "object"
        return [replace(clip, names=(only,) * len(clip.names)) for clip in clips]
    return clips


def read_visdrone_sequences(path: Path) -> list[Clip]:
    """VisDrone-MOT and -VID: `sequences/NAME/` with `annotations/NAME.txt`."""
    files = list_files(path / "annotations", {".txt"})
    return [_mot_clip(file.stem, file, path / "sequences" / file.stem, "visdrone") for file in files]


def read_uavdt(path: Path) -> list[Clip]:
    """`UAV-benchmark-M/NAME/` with `GT/NAME_gt_whole.txt`. `path` is the root, or a split in its `M_attr`."""
    split = path.parent.name == "M_attr"
    root = path.parent.parent if split else path
    files = sorted([*root.glob("GT/*_gt_whole.txt"), *root.glob("*/GT/*_gt_whole.txt")])
    labels = {file.name.removesuffix("_gt_whole.txt"): file for file in files}
    names = (
        [file.name.split("_")[0].strip() for file in list_files(path, {".txt"})] if split else list(labels)
    )
    if missing := [name for name in names if name not in labels]:
        raise InputError(f"{root}: has no GT/{missing[0]}_gt_whole.txt, which {path} calls for")
    return [_mot_clip(name, labels[name], root / "UAV-benchmark-M" / name, "uavdt") for name in names]


def _mot_clip(name: str, file: Path, folder: Path | None, protocol: str = "auto") -> Clip:
    labels = read_labels(file, protocol, identities=False)
    numbers = sorted({*labels.names, *labels.objects.classes.tolist()})
    objects = replace(labels.objects, classes=np.searchsorted(numbers, labels.objects.classes))
    ignored = join([labels.regions, labels.distractors])
    filmed = folder and folder.is_dir() and (list_images(folder) or list_files(folder, VIDEO_SUFFIXES))
    return Clip(
        name,
        tuple(labels.names.get(number, str(number)) for number in numbers),
        objects,
        replace(ignored, classes=np.full(len(ignored), UNKNOWN)),
        folder if filmed else None,
        class_ids=tuple(numbers),
    )


def read_mdmt_split(path: Path) -> list[Clip]:
    """A split of MDMT, whose labels lie in `new_xml` beside it, or one XML file of tracks, such as CVAT's."""
    path = path / "annotations.xml" if (path / "annotations.xml").is_file() else path
    if path.is_file():
        folder = path.absolute().parent
        exported = path.name == "annotations.xml" and (
            list_images(folder) or list_files(folder, VIDEO_SUFFIXES)
        )
        return [_mdmt_clip(path, folder if exported else None)]
    return [_mdmt_clip(file, folder) for folder, file in find_mdmt(path.parent, path.name)]


def _mdmt_clip(file: Path, folder: Path | None) -> Clip:
    tracks = read_mdmt(file)
    names = sorted({track.label for track in tracks})
    parts = [(box_rows(t.frames + 1, t.boxes, names.index(t.label)), t.ignored) for t in tracks]
    objects, ignored = join(rows[~flags] for rows, flags in parts), join(rows[flags] for rows, flags in parts)
    return Clip(file.stem, tuple(names), objects, ignored, folder)
