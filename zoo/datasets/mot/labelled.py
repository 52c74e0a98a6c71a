"""A multi-object data set's sequences, each with its labels and the place of its footage and detections."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from zoo.datasets.mot.cvat import CvatTask, read_cvat
from zoo.datasets.mot.labels import read_labels, task_labels
from zoo.datasets.mot.sequences import find_labelled, find_result
from zoo.errors import InputError
from zoo.structures.rows import Labels
from zoo.video.files import VIDEO_SUFFIXES, has_footage, list_files

_IN_SEQUENCE_FOLDER = ("gt.txt", "annotations.xml")


@dataclass(frozen=True)
class LabelledSequence:
    """The sequence that the label file at `path` describes, or its `task` if that is XML."""

    name: str
    path: Path
    task: CvatTask | None = None
    xml_names: Collection[str] = ()
    """The class names in all the XML files of its data set."""

    def labels(self, protocol: str = "auto") -> Labels:
        """Its labels, under a benchmark's `protocol`."""
        if self.task is None:
            return read_labels(self.path, protocol)
        return task_labels(self.path, self.task, self.xml_names)

    def source(self) -> Path | None:
        """Its video or its sequence folder, which may hold no images."""
        folder = self.path.absolute().parent
        if self.path.name in _IN_SEQUENCE_FOLDER:
            folder = folder.parent if folder.name == "gt" else folder
            return folder / self.name if has_footage(folder / self.name) else folder
        videos = [video for video in list_files(folder, VIDEO_SUFFIXES) if video.stem == self.name]
        # Beside the labels, or where VisDrone and UAVDT keep their images.
        parents = (folder, folder.parent / "sequences", folder.parent.parent / "UAV-benchmark-M")
        return next(iter(videos + [one / self.name for one in parents if has_footage(one / self.name)]), None)

    def detections(self, where: Path, only: bool) -> Path:
        """Its file at `where` inside its sequence folder; or else `where` is read as a result would be."""
        source = self.source()
        if source and not where.is_absolute() and (source / where).is_file():
            return source / where
        if not where.exists():
            raise InputError(f"{where}: no such file or folder, here or in the folder of {self.name}")
        return find_result(where, self.name, only, "detections.txt")


def labelled_sequences(truth: Path) -> list[LabelledSequence]:
    """Those of a label file, a sequence folder or a folder of either. A project's tasks keep their names."""
    found: dict[str, tuple[Path, CvatTask | None]] = {}
    for name, path in find_labelled(truth).items():
        tasks: list[CvatTask | None] = [*read_cvat(path)] if path.suffix.lower() == ".xml" else [None]
        for task in tasks:
            key = task.name if task and len(tasks) > 1 else name
            if key in found:
                raise InputError(f"{path}: a second sequence is named {key!r}; rename its task")
            found[key] = path, task
    xml_names = {track.label for _, task in found.values() if task for track in task.tracks}
    return [LabelledSequence(name, path, task, xml_names) for name, (path, task) in found.items()]
