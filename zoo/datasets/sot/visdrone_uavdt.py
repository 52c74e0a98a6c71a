"""Single-object benchmarks that keep their labels apart from their frames: VisDrone-SOT and UAVDT."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from zoo import notices
from zoo.datasets.sot.labels import SotSequence, read_attributes, read_sequence
from zoo.video.files import list_files

_UAVDT_FRAMES, _UAVDT_TOOLKIT = "UAV-benchmark-S", "UAV-benchmark-SOT_v1.0"
_VISDRONE_ATTRIBUTES = (
    *("aspect ratio change", "background clutter", "camera motion", "fast motion", "full occlusion"),
    *("illumination variation", "low resolution", "out of view", "partial occlusion", "similar object"),
    *("scale variation", "viewpoint change"),
)


@dataclass(frozen=True)
class BenchmarkFolders:
    """A folder of label files, and the folder of their sequences' folders, which need not exist."""

    labels: Path
    footage: Path

    def sequences(self, only: str | None = None) -> list[SotSequence]:
        """Every labelled sequence, or `only` the one of that name."""
        files = {sequence_name(path): path for path in list_files(self.labels, {".txt"})}
        if only is not None:
            return [self._read(only, files[only])] if only in files else []
        folders = (path.name for path in self.footage.glob("[!.]*") if path.is_dir())
        if unlabelled := sorted(set(folders) - {*files, _UAVDT_TOOLKIT, self.labels.name}):
            notices.warn(
                f"{self.footage}: left out {len(unlabelled)} sequences without a file in {self.labels}, "
                f"such as {unlabelled[0]}"
            )
        return [self._read(name, path) for name, path in files.items()]

    def _read(self, name: str, path: Path) -> SotSequence:
        footage = self.footage / name
        sequence = read_sequence(name, path, footage if footage.is_dir() else None)
        frames = len(sequence.boxes)
        subsets = {
            **sequence.subsets,
            **read_attributes(
                self.labels.parent / f"attributes/{name}_attr.txt", frames, _VISDRONE_ATTRIBUTES
            ),
            **read_attributes(self.labels / f"att/{name}_att.txt", frames, ()),
        }
        return replace(sequence, subsets=subsets)


def read(folder: Path) -> list[SotSequence]:
    """The sequences of VisDrone-SOT or UAVDT; none for any other folder."""
    folders = find_folders(folder)
    return folders.sequences() if folders and list_files(folders.labels, {".txt"}) else []


def find_folders(folder: Path) -> BenchmarkFolders | None:
    """The folders of a benchmark, given its root, the folder of its frames or that of its labels."""
    folder = folder.absolute()
    parts = ("sequences", "annotations", "initialization", "anno", _UAVDT_FRAMES, _UAVDT_TOOLKIT)
    for root in (folder, folder.parent, folder.parent.parent):
        for labels in ("annotations", "initialization", "anno"):
            if (root / labels).is_dir() and any(
                (root / name).is_dir() for name in ("sequences", "attributes")
            ):
                return BenchmarkFolders(root / labels, root / "sequences")
        footage = root if root.name == _UAVDT_FRAMES else root / _UAVDT_FRAMES
        if (root / _UAVDT_TOOLKIT / "anno").is_dir():
            return BenchmarkFolders(root / _UAVDT_TOOLKIT / "anno", footage)
        if (root / "anno").is_dir() and footage.is_dir():
            return BenchmarkFolders(root / "anno", footage)
        if root.name not in parts:
            break
    return None


def sequence_name(path: Path) -> str:
    """The sequence that a label file is named after. UAVDT's `S0101_gt.txt` labels `S0101`."""
    return re.sub(r"^(S\d{4})_gt$", r"\1", path.stem)
