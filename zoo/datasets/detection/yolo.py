"""YOLO sets, in the layouts of Ultralytics, Darknet, CVAT, Roboflow and Label Studio."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from zoo import notices
from zoo.datasets.detection.clip import Clip, split_names
from zoo.datasets.detection.images import (
    SET_SUFFIXES,
    absolute,
    child,
    find_images,
    folded,
    image_size,
    walk,
    warn_of,
)
from zoo.datasets.detection.yolo_config import (
    CONFIG_SUFFIXES,
    NAME_LISTS,
    YoloConfig,
    config_above,
    find_config,
    read_config,
)
from zoo.datasets.detection.yolo_rows import MAX_CLASSES, YoloFile, in_pixels, read_label_rows
from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.video.files import list_files

_IMAGE_FOLDERS = ("images", "jpegimages")


def read_yolo(path: Path) -> list[Clip]:
    """A split's folder or image list. A whole set, or its `data.yaml`, stands for its validation split."""
    path = absolute(path)
    if not path.exists():
        return read_yolo_split(path.parent, path.name)
    if path.is_file() and path.suffix.lower() not in CONFIG_SUFFIXES:
        if not is_image_list(path):
            return []
        return _read(path.stem, [path], find_config([path.parent, path.parent.parent], path.parent))
    if path.is_file() or _has_splits(path) or not list_files(_image_folder(path), SET_SUFFIXES):
        for split in ("val", "test", "train"):
            if clips := read_yolo_split(path, split):
                return clips
    return [] if path.is_file() else _read(path.name, [_image_folder(path)])


def read_yolo_split(root: Path, split: str) -> list[Clip]:
    """What the `data.yaml` that is or lies in `root` calls `split`, or else the folder of that name."""
    root = absolute(root)
    config = read_config(root) if root.is_file() else find_config([root], root)
    whole_set = config if config and (config.splits or root.is_file()) else None
    root = root.parent if root.is_file() else root
    names = split_names(split)
    usual = (root / split if (root / split).exists() else child(root, *names)) or child(
        child(root, "images") or root, *names, *(f"obj_{name}_data" for name in names)
    )
    if config and (entries := config.entries(split)):
        places = [config.locate(entry) for entry in entries]
        if all(places):
            return _read(split, [_image_folder(place) for place in places if place], config)
        missing = f"{config.file}: {split} is {entries[places.index(None)]}, which does not exist"
        if usual is None or len(entries) > 1:
            raise InputError(missing)
        notices.warn(f"{missing}; reading {usual}")
    if usual is None or (usual.is_file() and not is_image_list(usual)):
        return []
    return _read(split, [_image_folder(usual)], whole_set)


def is_image_list(file: Path) -> bool:
    """Whether a text file names an image on its first line."""
    first = read_text(file).lstrip().partition("\n")[0].strip().strip('"')
    return first[first.rfind(".") :].lower() in SET_SUFFIXES


def is_yolo(folder: Path) -> bool:
    """Whether a folder has the marks of a YOLO set, or of a part of one."""
    folder = absolute(folder)
    if child(folder, "labels", *NAME_LISTS) or find_config([folder], folder):
        return True
    return "labels" in (folded(folder.name), folded(folder.parent.name)) and _image_folder(folder) != folder


def _has_splits(folder: Path) -> bool:
    """Whether a folder is a whole set, and not a split with a copy of the set's `data.yaml`."""
    config = find_config([folder], folder)
    places = [config.locate(entry) for entry in config.entries("val")] if config else []
    return any(place and place.is_relative_to(folder) for place in places)


def _image_folder(place: Path) -> Path:
    """The images of `SPLIT`, `SPLIT/labels` or `labels/SPLIT`; any other place is itself."""
    for labels, below in ((place, ""), (place.parent, place.name)):
        images = child(labels.parent, *_IMAGE_FOLDERS) if folded(labels.name) == "labels" else None
        if images and (images / below).is_dir():
            return images / below
    return child(place, *_IMAGE_FOLDERS) or place


def _images_above(folder: Path) -> Path | None:
    return next((p for p in (folder, *folder.parents) if folded(p.name) in _IMAGE_FOLDERS), None)


def _label_folder(folder: Path, labels: Path | None) -> Path:
    images = _images_above(folder)
    return labels / folder.relative_to(images) if images and labels else folder


def _read(name: str, places: Sequence[Path], config: YoloConfig | None = None) -> list[Clip]:
    @cache
    def labels_beside(images: Path | None) -> Path | None:
        return child(images.parent, "labels") if images else None

    @cache
    def label_folder(folder: Path) -> Path:
        """The last `images` in the path becomes `labels`. Without that folder, labels lie beside images."""
        return _label_folder(folder, labels_beside(_images_above(folder)))

    @cache
    def texts(folder: Path) -> dict[str, Path]:
        files = list_files(label_folder(folder), {".txt"}) if label_folder(folder).is_dir() else []
        return {folded(file.stem): file for file in files} | {file.stem: file for file in files}

    listed = [image for place in places for image in _images(place, config)]
    images = tuple(dict.fromkeys(listed))
    if len(images) < len(listed):
        notices.warn(f"{places[0]}: images listed more than once count once: {len(listed) - len(images):,}")
    folders = [label_folder(place) for place in places if place.is_dir()]
    held = [f for folder in folders if folder.is_dir() for f in walk(folder, {".txt"})]
    held = [file for file in held if folded(file.name) not in NAME_LISTS]
    if not images:
        if held and (config or is_yolo(places[0]) or labels_beside(_images_above(places[0]))):
            raise InputError(f"{places[0]}: holds no images, which YOLO labels need; export with the images")
        return []
    found = [texts(i.parent).get(i.stem) or texts(i.parent).get(folded(i.stem)) for i in images]
    labels = label_folder(images[0].parent)
    if not any(found):
        raise InputError(f"{labels}: holds no label file for any image in {places[0]}")
    bare = [image.name for image, file in zip(images, found, strict=True) if file is None]
    warn_of(places[0], "images without a label file count as background", bare)
    used = set(found)
    warn_of(labels, "label files without an image are left out", [f.name for f in held if f not in used])

    config = config or _config_near(images[0].parent, labels, places[0]) or config_above(images[0].parent)
    names, keypoints = (config.names, config.keypoints) if config else ((), None)
    files = [YoloFile(frame, file) for frame, file in enumerate(found, start=1) if file]
    rows = read_label_rows(files, len(names) or MAX_CLASSES, keypoints)
    rows = in_pixels(rows, {frame: image_size(images[frame - 1]) for frame in set(rows.frames.tolist())})
    names = names or tuple(map(str, range(rows.classes.max(initial=-1) + 1)))
    keys, numbers = tuple(image.stem for image in images), tuple(range(len(names)))
    return [Clip(name, names, rows, footage=images, keys=keys, class_ids=numbers, keypoints=keypoints)]


def _config_near(folder: Path, labels: Path, place: Path) -> YoloConfig | None:
    if labels == folder or (images := _images_above(folder)) is None:
        return find_config([folder, place, place.parent], place)
    below = [parent for parent in (labels, *labels.parents) if parent.is_relative_to(images.parent)]
    above = [images.parent.parent] if place.name == images.name or place.is_file() else [images]
    return find_config([*below, *above], images.parent)


def _images(place: Path, config: YoloConfig | None) -> list[Path]:
    if place.is_dir():
        return walk(place, SET_SUFFIXES)
    if place.suffix.lower() in SET_SUFFIXES:
        return [place]
    lines = (line.strip().strip('"') for line in read_text(place).split("\n"))
    names = {number: line for number, line in enumerate(lines, start=1) if line}
    images = find_images(list(names.values()), [place.parent, *(config.bases() if config else ()), Path()])
    for (number, name), image in zip(names.items(), images, strict=True):
        if image is None:
            raise InputError(f"{place}, line {number}: no image {name}; YOLO labels need their images")
    return [image for image in images if image]
