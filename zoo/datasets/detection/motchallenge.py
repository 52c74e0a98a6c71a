"""MOTChallenge and UAVSwarm sequences as detection labels: `NAME/gt/gt.txt`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from zoo.datasets.detection.clip import Clip, class_names
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.sequences import find_labelled
from zoo.structures.rows import UNKNOWN, join
from zoo.video.files import has_footage


def matches(path: Path) -> bool:
    """Whether `path` is a sequence folder, or a folder of them."""
    return any(path.glob("gt/gt.txt")) or any(path.glob("*/gt/gt.txt"))


def read(path: Path) -> list[Clip]:
    """A folder of sequences that each hold `gt/gt.txt`, one such sequence, or one label file."""
    clips = []
    for name, file in find_labelled(path).items():
        folder = file.absolute().parent.parent if file.absolute().parent.name == "gt" else file.parent
        clips.append(sequence_clip(name, file, folder if file.stem.lower() == "gt" else None))
    names = class_names(clips)
    if len(names) == 1 and names[0].lstrip("-").isdecimal():
        only = "drone" if clips[0].name.startswith("UAVSwarm") else "object"
        return [replace(clip, names=(only,) * len(clip.names)) for clip in clips]
    return clips


def sequence_clip(name: str, file: Path, folder: Path | None, protocol: str = "auto") -> Clip:
    """A label file of MOTChallenge rows under a benchmark's `protocol`, with the frames in `folder`."""
    labels = read_labels(file, protocol, identities=False)
    numbers = sorted({*labels.names, *labels.objects.classes.tolist()})
    objects = replace(labels.objects, classes=np.searchsorted(numbers, labels.objects.classes))
    ignored = join([labels.regions, labels.distractors])
    return Clip(
        name,
        tuple(labels.names.get(number, str(number)) for number in numbers),
        objects,
        replace(ignored, classes=np.full(len(ignored), UNKNOWN)),
        folder if folder and has_footage(folder) else None,
        class_ids=tuple(numbers),
    )
