"""MDMT as a single-object set: each track is a sequence."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from zoo.datasets.mot.mdmt import find_mdmt, read_mdmt
from zoo.datasets.sot.labels import OCCLUDED, SotSequence


def read(split: Path) -> Iterator[SotSequence]:
    """The tracks of a split of MDMT; none for any other folder."""
    split = split.absolute()
    if split.name not in ("train", "val", "test") or not (split.parent / "new_xml").is_dir():
        return
    for footage, path in find_mdmt(split.parent, split.name):
        for track in read_mdmt(path):
            if len(track.frames) > 1:
                first = int(track.frames.min())
                rows = track.frames - first
                boxes, occluded = np.full((rows.max() + 1, 4), np.nan), np.zeros(rows.max() + 1, bool)
                boxes[rows], occluded[rows] = track.boxes, track.occluded
                name = f"{footage.name}_{track.id}"
                yield SotSequence(name, path, boxes, {OCCLUDED: occluded}, footage, first, excerpt=True)
