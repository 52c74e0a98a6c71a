"""Opening a set of detection labels in any layout."""

from collections.abc import Callable
from pathlib import Path

from zoo.datasets.detection import cvat as cvat_images
from zoo.datasets.detection.clip import Clip, split_names
from zoo.datasets.detection.coco import find_coco_split, locate_coco, read_coco
from zoo.datasets.detection.images import SET_SUFFIXES, absolute, child, warn_of
from zoo.datasets.detection.sequences import (
    read_mdmt_split,
    read_mot,
    read_uavdt,
    read_video_csv,
    read_visdrone_sequences,
)
from zoo.datasets.detection.video_csv import find_clips
from zoo.datasets.detection.visdrone import read_visdrone_images
from zoo.datasets.detection.yolo import is_image_list, is_yolo, read_yolo, read_yolo_split
from zoo.datasets.detection.yolo_config import CONFIG_SUFFIXES
from zoo.datasets.mot.motchallenge import names_ids
from zoo.errors import InputError
from zoo.io.tables import Table, read_table
from zoo.structures.boxes import has_area
from zoo.video.files import VIDEO_SUFFIXES, list_files


def _read_visdrone(path: Path) -> list[Clip]:
    if not (path / "annotations").is_dir():
        return []
    return read_visdrone_images(path) if (path / "images").is_dir() else read_visdrone_sequences(path)


def _read_cvat(path: Path) -> list[Clip]:
    file = path / cvat_images.FILE if path.is_dir() else path
    return cvat_images.read_cvat_images(file) or (read_mdmt_split(file) if file.is_file() else [])


LAYOUTS: dict[str, tuple[Callable[[Path], list[Clip]], str]] = {
    "video_csv": (read_video_csv, "NAME.mp4 with NAME.csv"),
    "mot": (read_mot, "NAME/gt/gt.txt"),
    "mdmt": (read_mdmt_split, "DRONE/PAIR-DRONE/, and new_xml beside this folder"),
    "visdrone": (_read_visdrone, "annotations/ with images/ or sequences/"),
    "uavdt": (read_uavdt, "GT/NAME_gt_whole.txt with UAV-benchmark-M/NAME/"),
    "coco": (read_coco, "a JSON file that lists images"),
    "yolo": (read_yolo, "images/ with labels/"),
    "cvat": (_read_cvat, "annotations.xml, with images/"),
}


def read_set(path: str | Path, layout: str = "auto") -> list[Clip]:
    """The clips of a label file or of one split's folder. `auto` tells the layout from the files.

    A whole YOLO or COCO set stands for its validation split, and `ROOT/NAME` for the split of that name.
    """
    path = Path(path).expanduser()
    layout = recognise(path) if layout == "auto" else layout
    _require_layout(layout)
    if not path.exists():
        if clips := read_split(path.parent, path.name, layout):
            return clips
        raise InputError(f"{path}: no such file or folder")
    reader, expected = LAYOUTS[layout]
    if not (clips := reader(path)):
        raise InputError(f"{path}: holds no labels in the {layout} layout, which is {expected}")
    return _checked(clips)


def read_split(root: Path, split: str, layout: str) -> list[Clip]:
    """A split of the set at `root`, wherever its layout keeps it; no clips if there is no such split."""
    layout = recognise(root / split) if layout == "auto" else layout
    _require_layout(layout)
    clips = []
    if layout == "yolo" and root.exists():
        clips = read_yolo_split(root, split)
    elif layout == "cvat":
        clips = cvat_images.read_cvat_split(root, split)
    elif layout == "coco" and (file := find_coco_split(root, split)):
        clips = read_coco(file)
    if clips:
        return _checked(clips)
    place = root / split if (root / split).exists() else child(root, *split_names(split))
    return read_set(place, layout) if place else []


def _require_layout(layout: str) -> None:
    if layout not in LAYOUTS:
        raise InputError(f"unknown layout {layout}; choose from auto, {', '.join(LAYOUTS)}")


def _checked(clips: list[Clip]) -> list[Clip]:
    for clip in clips:
        names = clip.file_names()
        frames = clip.objects.frames[~has_area(clip.objects.boxes)].tolist()
        places = [f"one in {names[frame - 1] if names else f'frame {frame}'}" for frame in frames]
        warn_of(clip.name, "labels without area are left out", places)
    return clips


def recognise(path: Path) -> str:
    """The layout that `path` seems to have."""
    if path.is_file():
        return _recognise_file(path)
    parent = absolute(path).parent
    if not path.exists():  # perhaps a split's name
        if (parent / cvat_images.FILE).is_file():
            return "cvat"
        return "coco" if find_coco_split(parent, path.name) and not is_yolo(parent) else "yolo"
    if (path / "annotations").is_dir() and list_files(path / "annotations", {".txt"}):
        return "visdrone"
    if parent.name == "M_attr" or (path / "UAV-benchmark-M").is_dir():
        return "uavdt"
    if any(path.glob("gt/gt.txt")) or any(path.glob("*/gt/gt.txt")):
        return "mot"
    if (parent / "new_xml").is_dir():
        return "mdmt"
    if (path / cvat_images.FILE).is_file():
        return _recognise_file(path / cvat_images.FILE)
    if is_yolo(path) and not find_clips(path):
        return "yolo"
    images = list_files(path, SET_SUFFIXES)
    if locate_coco(path) and not any(image.with_suffix(".txt").is_file() for image in images):
        return "coco"
    splits = [split for name in ("val", "train") if (split := child(path, *split_names(name)))]
    if images or child(path, "images") or child(child(parent, "images") or path / "images", path.name):
        return "yolo"
    if parent.name.lower() == "images" or any(map(is_yolo, splits)) or any(path.glob("*/labels")):
        return "yolo"
    tables = list_files(path, {".csv"})
    first = next((table for table in map(read_table, tables) if table.rows), None)
    return "video_csv" if (_names_classes(first) if first else tables) else "mot"


def _recognise_file(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return "coco"
    if suffix == ".xml":
        return "cvat" if cvat_images.is_cvat_images(path) else "mdmt"
    if suffix in CONFIG_SUFFIXES or is_image_list(path):
        return "yolo"
    return "video_csv" if _names_classes(read_table(path)) else "mot"


def _names_classes(table: Table) -> bool:
    """Whether a table is `frame,class,x,y,w,h`, and not MOTChallenge's, whose second value is an ID."""
    named, row = table.find("class", "label"), table.rows[0] if table.rows else []
    place = 1 if named is None else named
    if any(cell[:1].isalpha() for cell in row[place : place + 1]):
        return True
    if names_ids(table):
        return False
    videos = list_files(table.path.parent, VIDEO_SUFFIXES)
    return named is not None or (len(row) <= 6 and any(video.stem == table.path.stem for video in videos))
