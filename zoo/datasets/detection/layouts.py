"""The table of detection label formats, and opening a data set in any of them.

To add a format, write a module beside this one with `matches(path)` and `read(path)`, as `uavdt.py` has,
and add a line to `LAYOUTS`. Training and `aerozoo eval detect` then recognise it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from zoo.datasets.detection import coco, cvat, mdmt, motchallenge, uavdt, video_csv, visdrone, yolo
from zoo.datasets.detection.clip import Clip, split_names
from zoo.datasets.detection.images import child, warn_of
from zoo.errors import InputError
from zoo.structures.boxes import has_area
from zoo.validation import check_choice, check_path


@dataclass(frozen=True)
class Layout:
    """One label format, with the way that it arranges its files."""

    expected: str
    """Its files, as an error message describes them."""
    matches: Callable[[Path], bool]
    """Whether a file or folder is in this layout."""
    read: Callable[[Path], list[Clip]]
    """The clips of a label file or of one split's folder; none if it holds no such labels."""
    read_split: Callable[[Path, str], list[Clip]] | None = None
    """A named split of a data set, for a layout whose splits need not be the folders `ROOT/NAME`."""


LAYOUTS = {
    "visdrone": Layout("annotations/ with images/ or sequences/", visdrone.matches, visdrone.read),
    "uavdt": Layout("GT/NAME_gt_whole.txt with UAV-benchmark-M/NAME/", uavdt.matches, uavdt.read),
    "mot": Layout("NAME/gt/gt.txt", motchallenge.matches, motchallenge.read),
    "mdmt": Layout("DRONE/PAIR-DRONE/, and new_xml beside this folder", mdmt.matches, mdmt.read),
    "cvat": Layout("annotations.xml, with images/", cvat.matches, cvat.read, cvat.read_split),
    "yolo": Layout("images/ with labels/", yolo.matches, yolo.read, yolo.read_split),
    "coco": Layout("a JSON file that lists images", coco.matches, coco.read, coco.read_split),
    "video_csv": Layout("NAME.mp4 with NAME.csv", video_csv.matches, video_csv.read),
}
"""`layout="auto"` takes the first that matches, so the more specific come first."""


def recognise(path: Path) -> str:
    """The name of the layout that `path` seems to have."""
    for name, layout in LAYOUTS.items():
        if layout.matches(path):
            return name
    # These three can be read from bare images or tables, so they are tried last.
    if yolo.resembles(path):
        return "yolo"
    return "video_csv" if video_csv.resembles(path) else "mot"


def read_set(path: str | Path, layout: str = "auto") -> list[Clip]:
    """The clips of a label file or of one split's folder. `auto` detects the layout from the files.

    A whole YOLO or COCO set means its validation split, and `ROOT/NAME` the split of that name.
    """
    path = check_path("path", path)
    layout = _resolve(layout, path)
    if not path.exists():
        if clips := read_split(path.parent, path.name, layout):
            return clips
        raise InputError(f"{path}: no such file or folder")
    if not (clips := LAYOUTS[layout].read(path)):
        raise InputError(
            f"{path}: holds no labels in the {layout} layout, which is {LAYOUTS[layout].expected}"
        )
    return _checked(clips)


def read_split(root: Path, split: str, layout: str) -> list[Clip]:
    """A split of the set at `root`, wherever its layout keeps it; no clips if there is no such split."""
    layout = _resolve(layout, root / split)
    reader = LAYOUTS[layout].read_split
    if reader and (clips := reader(root, split)):
        return _checked(clips)
    folder = root / split if (root / split).exists() else child(root, *split_names(split))
    return read_set(folder, layout) if folder else []


def _resolve(layout: str, path: Path) -> str:
    return recognise(path) if check_choice("layout", layout, ["auto", *LAYOUTS]) == "auto" else layout


def _checked(clips: list[Clip]) -> list[Clip]:
    for clip in clips:
        names = clip.file_names()
        frames = clip.objects.frames[~has_area(clip.objects.boxes)].tolist()
        cases = [f"one in {names[frame - 1] if names else f'frame {frame}'}" for frame in frames]
        warn_of(clip.name, "labels without area are left out", cases)
    return clips
