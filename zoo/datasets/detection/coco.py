"""COCO JSON labels, as COCO, CVAT, Roboflow and Label Studio write them."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from zoo.datasets.detection.clip import Clip, box_rows, class_name, is_set, split_names
from zoo.datasets.detection.images import (
    Size,
    absolute,
    child,
    image_size,
    labelled_images,
    require_size,
    warn_of,
)
from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.structures.boxes import enclose_rotated
from zoo.video.files import list_files

_IGNORE_FLAGS = ("ignore", "ignored", "is_crowd")
_SOLE_NAMES = ("_annotations.coco.json", "result.json", "annotations.json", "labels.json")


def find_coco(folder: Path) -> Path | None:
    """The label file of a folder that holds one split."""
    if file := child(folder, *_SOLE_NAMES):
        return file
    files = list_files(folder / "annotations", {".json"}) if (folder / "annotations").is_dir() else []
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
    """The label file that `path` stands for. Of a whole set, that is its validation split."""
    if path.is_file():
        return path
    if path.is_dir() and (file := find_coco(path)):
        return file
    if path.is_dir() and (file := find_coco_split(path, "val") or find_coco_split(path, "train")):
        return file
    return find_coco_split(absolute(path).parent, absolute(path).name)


def read_coco(place: Path) -> list[Clip]:
    """Labels whose images lie beside them, or in `images` or the split's folder, there or one above."""
    if (path := locate_coco(place)) is None:
        return []
    document = _labels(path)
    files, sizes = _images(path, document["images"])
    if not files:
        return []
    frames = {key: frame for frame, key in enumerate(files, start=1)}
    categories = _categories(path, document)
    indices = {number: index for index, number in enumerate(categories)}
    images = labelled_images(path, list(files.values()), _bases(path))
    turned = _check_sizes(path, document, images or (), sizes)

    rows, masks = [], []
    for number, entry in enumerate(document["annotations"], start=1):
        with reading(path, f"annotation {number}"):
            image, kind = identifier(entry["image_id"]), whole(entry["category_id"], "category_id")
            if image not in frames:
                raise ValueError(f"image {image} is not among the labelled images")
            if kind not in indices:
                raise ValueError(f"category {kind} is not among the categories")
            box = entry_box(entry)
            if frames[image] in turned and entry.get("segmentation"):
                box = [value * scale for value, scale in zip(box, turned[frames[image]] * 2, strict=True)]
            attributes = _attributes(entry)
            crowd = is_set(entry.get("iscrowd"))
            if crowd and "occluded" in attributes and isinstance(entry.get("segmentation"), dict):
                crowd = False
                masks.append(f"annotation {number}")
            flagged = any(is_set(part.get(flag)) for part in (entry, attributes) for flag in _IGNORE_FLAGS)
            rows.append([frames[image], indices[kind], *box, crowd or flagged])
    warn_of(path, "masks count as objects, since CVAT sets iscrowd on every mask", masks)
    values = np.array(rows, float).reshape(-1, 7)
    refuse_normalised(path, values[:, 2:6])
    objects, ignored = (
        box_rows(part[:, 0], part[:, 2:6], part[:, 1])
        for part in (values[values[:, 6] == 0], values[values[:, 6] != 0])
    )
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


def load_json(path: Path) -> Any:
    """A JSON file's contents."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply for COCO JSON") from None


@contextmanager
def reading(path: Path, place: str) -> Iterator[None]:
    """Turn a missing or bad field into an `InputError` that names its `place`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}, {place}: {error} is missing") from None
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}, {place}: {error}") from None


def identifier(value: Any) -> str:
    """An image's ID, the same for `7`, `7.0` and `"7"`."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def whole(value: Any, field: str) -> int:
    """A number such as a category's ID, from `7`, `7.0` or `"7"`."""
    text = identifier(value)
    if not text.removeprefix("-").isdecimal() or len(text) > 15:
        raise ValueError(f"{field} must be a whole number, not {str(value)[:40]!r}")
    return int(text)


def entry_box(entry: dict[str, Any]) -> list[float]:
    """The upright box of an annotation or a result, from its `bbox` or else from its outline."""
    if str(entry.get("bbox_mode", 1)) not in ("1", "BoxMode.XYWH_ABS", "XYWH_ABS"):
        raise ValueError(f"bbox_mode is {entry['bbox_mode']}, and COCO's boxes are x, y, width, height")
    for key in ("rotation", "angle"):
        if float(entry.get(key) or 0):
            raise ValueError(f"{key} has no defined unit or pivot; only CVAT's attributes.rotation is read")
    box, outline = entry.get("bbox"), entry.get("segmentation") or entry.get("poly")
    if outline and box in (None, [], [0, 0, 0, 0]):
        box = _mask_box(outline) if isinstance(outline, dict) else _polygon_box(outline)
    elif box is None:
        raise ValueError("has neither a bbox nor a segmentation")
    if not isinstance(box, list) or len(box) != 4 or not all(map(_is_finite, box)):
        angle = " (a fifth, a rotation, is not read)" if isinstance(box, list) and len(box) == 5 else ""
        raise ValueError(f"bbox must be four finite numbers{angle}")
    box = [float(value) for value in box]
    degrees = float(_attributes(entry).get("rotation") or 0)
    if not math.isfinite(degrees):
        raise ValueError("the rotation is not finite")
    # CVAT draws a rotated ellipse into its mask, so that box is already the upright one.
    return enclose_rotated(box, degrees).tolist() if degrees and not isinstance(outline, dict) else box


def refuse_normalised(path: Path, boxes: np.ndarray) -> None:
    """Refuse a file whose boxes all lie in the first pixel."""
    if boxes.any() and np.abs(boxes).max() <= 1 and (boxes % 1).any():
        raise InputError(f"{path}: its boxes are normalised to 0 to 1, and COCO's are in pixels")


def _is_finite(value: Any) -> bool:
    try:
        return math.isfinite(float(value))
    except (TypeError, ValueError):
        return False


def _attributes(entry: dict[str, Any]) -> dict[str, Any]:
    attributes = entry.get("attributes")
    return attributes if isinstance(attributes, dict) else {}


def _polygon_box(outline: list[Any]) -> list[float]:
    parts = outline if isinstance(outline[0], list) else [outline]
    points = np.concatenate([np.array(part, float).reshape(-1, 2) for part in parts])
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def _mask_box(mask: dict[str, Any]) -> list[float]:
    from faster_coco_eval.core import mask as masks

    encoded = masks.frPyObjects(mask, *mask["size"]) if isinstance(mask["counts"], list) else mask
    return list(masks.toBbox(encoded))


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
        with reading(path, f"image {number}"):
            if (key := identifier(image["id"])) in files:
                raise ValueError(f"two images have the same id, {key}")
            files[key] = str(image["file_name"]).strip().replace("\\", "/")
            width, height = (round(float(image.get(side) or 0)) for side in ("width", "height"))
            sizes.append((width, height) if min(width, height) > 0 else None)
    return files, sizes


def _categories(path: Path, document: dict[str, Any]) -> dict[int, str]:
    """Names by ID, in the order of the IDs, and without the parent category that Roboflow puts first."""
    names: dict[int, str] = {}
    parents = {}
    for place, kind in enumerate(document["categories"], start=1):
        with reading(path, f"category {place}"):
            number, name = (
                whole(kind["id"], "id"),
                "" if kind["name"] is None else class_name(str(kind["name"])),
            )
            if not name:
                raise ValueError("a category's name is empty")
            if names.setdefault(number, name) != name:
                raise ValueError(f"two categories have the same id, {number}")
            parents[number] = kind.get("supercategory")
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
    turned = {}
    for frame, (image, size) in enumerate(zip(images, sizes, strict=False), start=1):
        if size is None or not image.is_file():
            continue
        if label_studio and image_size(image) == size[::-1]:
            turned[frame] = size[1] / size[0], size[0] / size[1]
        else:
            require_size(path, image, size)
    return turned


def _bases(path: Path) -> list[Path]:
    folder = absolute(path).parent
    splits = dict.fromkeys((path.stem.rpartition("_")[2], path.stem.partition("_")[2] or path.stem))
    places = (*splits, *(f"images/{split}" for split in splits), "images", "data", ".")
    return [base / place for base in (folder, folder.parent) for place in places]
