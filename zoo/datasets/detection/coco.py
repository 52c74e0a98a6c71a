"""COCO JSON labels, as COCO, CVAT, Roboflow and Label Studio write them."""

from pathlib import Path
from typing import Any

import numpy as np

from zoo.datasets.detection.clip import Clip, class_name, split_ignored, split_names
from zoo.datasets.detection.coco_entries import (
    entry_attributes,
    entry_box,
    identifier,
    load_json,
    refuse_normalised,
    whole,
)
from zoo.datasets.detection.images import (
    SET_SUFFIXES,
    Size,
    absolute,
    child,
    image_size,
    labelled_images,
    require_size,
    warn_of,
)
from zoo.datasets.detection.yolo import is_yolo
from zoo.datasets.fields import declared_size, field_errors, is_true
from zoo.errors import InputError
from zoo.video.files import list_files

_IGNORE_FLAGS = ("ignore", "ignored", "is_crowd")
_SOLE_NAMES = ("_annotations.coco.json", "result.json", "annotations.json", "labels.json")


def matches(path: Path) -> bool:
    """Whether `path` is a JSON file, a folder with COCO labels, or the name of one of its splits."""
    if path.is_file():
        return path.suffix.lower() == ".json"
    if not path.exists():
        parent = absolute(path).parent
        return bool(find_coco_split(parent, path.name)) and not is_yolo(parent)
    images = list_files(path, SET_SUFFIXES)
    return bool(locate_coco(path)) and not any(image.with_suffix(".txt").is_file() for image in images)


def read_split(root: Path, split: str) -> list[Clip]:
    """The split of that name in the set at `root`."""
    return read(file) if (file := find_coco_split(root, split)) else []


def find_coco(folder: Path) -> Path | None:
    """The label file of a folder that holds one split."""
    if file := child(folder, *_SOLE_NAMES):
        return file
    files = list_files(folder / "annotations", {".json"}) if (folder / "annotations").is_dir() else []
    if len({file.stem.rpartition("_")[2] for file in files}) == 1:  # one split, exported for several tasks
        files = [file for file in files if file.name.startswith("instances_")] or files
    return files[0] if len(files) == 1 else None


def find_coco_split(root: Path, split: str) -> Path | None:
    """The label file that is `root/split`, lies in that folder, or is named after the split."""
    if (root / split).is_file():
        return root / split
    names = split_names(split)
    folder = root / split if (root / split).is_dir() else child(root, *names)
    if folder and (file := find_coco(folder)):
        return file
    forms = ("instances_{}2017.json", "instances_{}.json", "{}.json", "person_keypoints_{}.json")
    files = [form.format(name) for form in forms for name in names]
    return child(root / "annotations", *files) or child(root, *files)


def locate_coco(path: Path) -> Path | None:
    """The label file that `path` refers to. For a whole set, that is its validation split."""
    if path.is_file():
        return path
    if path.is_dir() and (file := find_coco(path)):
        return file
    for split in ("val", "train", "test") if path.is_dir() else ():
        if file := find_coco_split(path, split):
            return file
    return find_coco_split(absolute(path).parent, absolute(path).name)


def read(index: Path) -> list[Clip]:
    """Labels whose images lie beside them, or in `images` or the split's folder, there or one above."""
    if (path := locate_coco(index)) is None:
        return []
    document = _labels(path)
    files, sizes = _images(path, document["images"])
    if not files:
        return []
    frames = {key: frame for frame, key in enumerate(files, start=1)}
    categories = _categories(path, document)
    indices = {number: index for index, number in enumerate(categories)}
    images = labelled_images(path, list(files.values()), _bases(path))
    exif_scales = _check_sizes(path, document, images or (), sizes)

    rows, masks = [], []
    for number, entry in enumerate(document["annotations"], start=1):
        with field_errors(path, f"annotation {number}"):
            image, category = identifier(entry["image_id"]), whole(entry["category_id"], "category_id")
            if image not in frames:
                raise ValueError(f"image {image} is not among the labelled images")
            if category not in indices:
                raise ValueError(f"category {category} is not among the categories")
            box = entry_box(entry)
            if frames[image] in exif_scales and entry.get("segmentation"):
                box = [
                    value * scale for value, scale in zip(box, exif_scales[frames[image]] * 2, strict=True)
                ]
            attributes = entry_attributes(entry)
            crowd = is_true(entry.get("iscrowd"))
            if crowd and "occluded" in attributes and isinstance(entry.get("segmentation"), dict):
                crowd = False
                masks.append(f"annotation {number}")
            flagged = any(is_true(part.get(flag)) for part in (entry, attributes) for flag in _IGNORE_FLAGS)
            rows.append([frames[image], indices[category], *box, crowd or flagged])
    warn_of(path, "masks count as objects, since CVAT sets iscrowd on every mask", masks)
    objects, ignored = split_ignored(rows)
    refuse_normalised(path, np.vstack([objects.boxes, ignored.boxes]))
    clip = Clip(
        path.stem,
        tuple(categories.values()),
        objects,
        ignored,
        images,
        keys=tuple(files),
        class_ids=tuple(categories),
        files=tuple(files.values()),
        sizes=tuple(sizes),
    )
    return [clip]


def _labels(path: Path) -> dict[str, Any]:
    document = load_json(path)
    first = document[0] if isinstance(document, list) and document else document
    if isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or "annotation_id" in first):
        raise InputError(f"{path}: Label Studio's own JSON is not read; export as COCO or YOLO with images")
    sections = ("images", "annotations", "categories")
    if not (isinstance(document, dict) and all(isinstance(document.get(key), list) for key in sections)):
        raise InputError(f"{path}: COCO labels need the lists {', '.join(sections)}")
    return document


def _images(path: Path, entries: list[Any]) -> tuple[dict[str, str], list[Size | None]]:
    """File names by ID, and each image's declared size."""
    files: dict[str, str] = {}
    sizes: list[Size | None] = []
    for number, image in enumerate(entries, start=1):
        with field_errors(path, f"image {number}"):
            if (key := identifier(image["id"])) in files:
                raise ValueError(f"two images have the same id, {key}")
            files[key] = str(image["file_name"]).strip().replace("\\", "/")
            sizes.append(declared_size(image))
    return files, sizes


def _categories(path: Path, document: dict[str, Any]) -> dict[int, str]:
    """Names by ID, in the order of the IDs, and without the parent category that Roboflow puts first."""
    names: dict[int, str] = {}
    parents = {}
    for index, category in enumerate(document["categories"], start=1):
        with field_errors(path, f"category {index}"):
            number, name = (
                whole(category["id"], "id"),
                "" if category["name"] is None else class_name(str(category["name"])),
            )
            if not name:
                raise ValueError("a category's name is empty")
            if names.setdefault(number, name) != name:
                raise ValueError(f"two categories have the same id, {number}")
            parents[number] = category.get("supercategory")
    if parents.get(0) == "none" and names[0] in parents.values():
        used = (entry.get("category_id") for entry in document["annotations"] if isinstance(entry, dict))
        if "0" not in map(identifier, used):
            del names[0]
    return dict(sorted(names.items()))


def _check_sizes(
    path: Path, document: dict[str, Any], images: tuple[Path, ...], sizes: list[Size | None]
) -> dict[int, tuple[float, float]]:
    """By frame, the factors for Label Studio's polygons on images that have an EXIF orientation.

    It declares the stored size and scales polygons by that, while its rectangles are on the upright image.
    """
    info = document.get("info")
    label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    exif_scales = {}
    for frame, (image, size) in enumerate(zip(images, sizes, strict=False), start=1):
        if size is None or not image.is_file():
            continue
        if label_studio and image_size(image) == size[::-1]:
            exif_scales[frame] = size[1] / size[0], size[0] / size[1]
        else:
            require_size(path, image, size)
    return exif_scales


def _bases(path: Path) -> list[Path]:
    folder = absolute(path).parent
    splits = dict.fromkeys((path.stem.rpartition("_")[2], path.stem.partition("_")[2] or path.stem))
    folders = (*splits, *(f"images/{split}" for split in splits), "images", "data", ".")
    return [base / name for base in (folder, folder.parent) for name in folders]
