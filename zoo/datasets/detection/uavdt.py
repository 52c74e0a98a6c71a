"""UAVDT's detection labels."""

from pathlib import Path

from zoo.datasets.detection.clip import Clip
from zoo.datasets.detection.images import absolute
from zoo.datasets.detection.motchallenge import sequence_clip
from zoo.errors import InputError
from zoo.video.files import list_files


def matches(path: Path) -> bool:
    """Whether `path` is UAVDT's root, or one of its splits."""
    return path.is_dir() and (absolute(path).parent.name == "M_attr" or (path / "UAV-benchmark-M").is_dir())


def read(path: Path) -> list[Clip]:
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
    return [sequence_clip(name, labels[name], root / "UAV-benchmark-M" / name, "uavdt") for name in names]
