"""Multi-object sequences on disk: their footage, if any, and where their labels and results lie."""

import re
from dataclasses import dataclass
from pathlib import Path

from zoo import notices
from zoo.datasets.mot.motchallenge import MAX_FRAMES
from zoo.errors import InputError, file_errors
from zoo.structures.frame import DEFAULT_RATE
from zoo.video.files import Source, existing, frames, has_footage, list_files
from zoo.video.seqinfo import read_seqinfo
from zoo.video.stream import Stream

_LABEL_FILES = ("gt/gt.txt", "gt.txt", "annotations.xml")
_TABLES = {".txt", ".csv"}


@dataclass(frozen=True)
class MotSequence:
    """Footage, or only the `seqinfo.ini` values of a folder without images."""

    footage: Source | Stream | None = None
    rate: float = DEFAULT_RATE
    length: int | None = None
    """Its frame count, if that is known before decoding: a video may declare a wrong count."""
    size: tuple[int, int] | None = None


def open_sequence(source: str | Path) -> MotSequence:
    """Open footage on disk, or a sequence folder that holds no images."""
    path = Path(source)
    if not path.is_dir() or has_footage(path):
        footage = frames(source)
        return MotSequence(footage, footage.rate, len(footage.images) or None)
    info = read_seqinfo(path)
    if not 0 <= info.length <= MAX_FRAMES:
        raise InputError(
            f"{path / 'seqinfo.ini'}: seqLength must be from 1 to {MAX_FRAMES:,}, not {info.length}"
        )
    size = info.width, info.height
    return MotSequence(None, info.rate, info.length or None, size if min(size) > 0 else None)


def find_labelled(truth: Path) -> dict[str, Path]:
    """Label files by sequence name, from one file, one sequence folder, or a folder of either."""
    files = [truth] if existing(truth).is_file() else _nested_labels(truth) or _flat_labels(truth)
    if not files:
        raise InputError(f"{truth}: holds no labels; expected gt/gt.txt, NAME/gt/gt.txt or NAME.txt")
    found: dict[str, Path] = {}
    for path in files:
        # UAVDT's NAME_gt.txt sorts before its NAME_gt_whole.txt, and is the one for tracking.
        exported = path.name == "annotations.xml" and truth not in (path, path.parent)
        first = found.setdefault(path.parent.name if exported else _name(path), path)
        if first != path and first.stem == path.stem:
            notices.warn(f"{path}: is not read, since {first.name} labels the same sequence")
    return found


def _nested_labels(root: Path) -> list[Path]:
    """The label file of the sequence folder `root`, or that of each sequence folder in it."""
    for name in _LABEL_FILES:
        # XML directly in `root` may be one of several label files, which `_flat_labels` lists.
        if not name.endswith(".xml") and (root / name).is_file():
            return [root / name]
    with file_errors():
        folders = sorted(path for path in root.iterdir() if path.is_dir() and not path.name.startswith("."))
        labels = {f: next((f / name for name in _LABEL_FILES if (f / name).is_file()), None) for f in folders}
    files = [file for file in labels.values() if file]
    if files and (unlabelled := [f.name for f, file in labels.items() if not file and has_footage(f)]):
        notices.warn(
            f"{root}: sequences without labels are left out: {len(unlabelled):,}, such as {unlabelled[0]}"
        )
    return files


def _flat_labels(root: Path) -> list[Path]:
    """`NAME.txt`, `.csv` or `.xml` in `root`, or in the folder where VisDrone or UAVDT keeps them."""
    folders = (root / "annotations", root / "GT", root / "UAV-benchmark-MOTD_v1.0" / "GT")
    files = list_files(next(filter(Path.is_dir, folders), root), _TABLES | {".xml"})
    # UAVDT's regions, and the filtered copies that VisDrone's toolkit leaves, are not sequences.
    copies = {f"{path.stem}_clean" for path in files}
    return [path for path in files if not path.stem.endswith("_gt_ignore") and path.stem not in copies]


def find_result(results: Path, name: str, only: bool, file: str = "tracks.txt") -> Path:
    """The result for sequence `name`. If that is the `only` sequence, the result need not carry its name."""
    if existing(results).is_file():
        if not only:
            raise InputError(f"{results}: is one file, and the labels hold several sequences; name a folder")
        return results
    candidates = [
        f"{name}.txt",
        f"{name}/{file}",
        f"{name}.csv",
        f"data/{name}.txt",
        *([file] if only else []),
    ]
    for candidate in candidates:
        if (results / candidate).is_file():
            return results / candidate
    raise InputError(f"{results}: no result for {name}; expected {candidates[0]} or {candidates[1]}")


def _name(path: Path) -> str:
    if path.stem.lower() != "gt":
        return re.sub(r"_gt(_whole)?$", "", path.stem)
    folder = path.resolve().parent if ".." in path.parts else path.absolute().parent
    return (folder.parent if folder.name == "gt" else folder).name
