"""Multi-object sequences on disk: their footage, if any, and where their labels and results lie."""

import re
from dataclasses import dataclass
from pathlib import Path

from zoo.datasets.mot.motchallenge import MAX_FRAMES
from zoo.errors import InputError
from zoo.structures.frame import DEFAULT_RATE
from zoo.video.files import Source, existing, frames, has_footage, list_files
from zoo.video.seqinfo import read_seqinfo
from zoo.video.stream import Stream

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
    if existing(truth).is_file():
        files = [truth]
    else:
        patterns = ("gt/gt.txt", "gt.txt", "*/gt/gt.txt", "*/gt.txt", "*/annotations.xml")
        nested = (sorted(truth.glob(pattern)) for pattern in patterns)
        flat = list_files(
            truth / "annotations" if (truth / "annotations").is_dir() else truth, _TABLES | {".xml"}
        )
        # UAVDT's regions, and the filtered copies that VisDrone's toolkit leaves, are no sequences.
        copies = {f"{path.stem}_clean" for path in flat}
        flat = [path for path in flat if not path.stem.endswith("_gt_ignore") and path.stem not in copies]
        files = next(filter(None, nested), flat)
    if not files:
        raise InputError(f"{truth}: holds no labels; expected gt/gt.txt, NAME/gt/gt.txt or NAME.txt")
    found: dict[str, Path] = {}
    for path in files:
        # UAVDT's NAME_gt.txt sorts before its NAME_gt_whole.txt, and is the one for tracking.
        exported = path.name == "annotations.xml" and truth not in (path, path.parent)
        found.setdefault(path.parent.name if exported else _name(path), path)
    return found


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
