"""MDMT as published: `SPLIT/DRONE/PAIR-DRONE/00000001.jpg`, and `new_xml/DRONE/PAIR-DRONE.xml`."""

from pathlib import Path

from zoo.datasets.mot.cvat import CvatTrack, read_task
from zoo.errors import InputError


def find_mdmt(root: Path, split: str) -> list[tuple[Path, Path]]:
    """Each sequence of a split, as its image folder and its label file."""
    folders = sorted(path for path in (root / split).glob("*/*") if path.is_dir())
    if not folders:
        raise InputError(f"{root / split}: no MDMT sequences; expected folders such as {split}/1/23-1")
    return [(folder, root / "new_xml" / folder.parent.name / f"{folder.name}.xml") for folder in folders]


def read_mdmt(path: Path) -> list[CvatTrack]:
    """The tracks of one label file, for uses that take every frame to be labelled."""
    task = read_task(path)
    if task.frames is not None and len(task.frames) and task.frames[-1] >= len(task.frames):
        raise InputError(
            f"{path}: labels only {len(task.frames)} of the first {task.frames[-1] + 1} frames, for its "
            "start_frame, frame step or deleted frames; export it from CVAT as MOT or COCO, with its images"
        )
    return task.tracks
