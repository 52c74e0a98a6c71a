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
from zoo.datasets.detection.video_csv import find_clips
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


def matches(path: Path) -> bool:
    """Whether `path` is a YOLO config, an image list, or a folder with the files that only YOLO has."""
    if path.is_file():
        suffix = path.suffix.lower()
        return suffix in CONFIG_SUFFIXES or (suffix != ".json" and is_image_list(path))
    return path.is_dir() and is_yolo(path) and not find_clips(path)


def resembles(path: Path) -> bool:
    """Whether a path that no layout matches has images where YOLO keeps them, or may name a split."""
    if not path.is_dir():
        return not path.exists()
    parent = absolute(path).parent
    splits = [split for name in ("val", "train") if (split := child(path, *split_names(name)))]
    return bool(
        list_files(path, SET_SUFFIXES)
        or child(path, *_IMAGE_FOLDERS)
        or child(child(parent, "images") or path / "images", path.name)
        or parent.name.lower() == "images"
        or any(map(is_yolo, splits))
        or any(path.glob("*/labels"))
    )


def read(path: Path) -> list[Clip]:
    """A split's folder or image list. A whole set, or its `data.yaml`, means its validation split."""
    path = absolute(path)
    if not path.exists():
        return read_split(path.parent, path.name)
    if path.is_file() and path.suffix.lower() not in CONFIG_SUFFIXES:
        if not is_image_list(path):
            return []
        return _read_clip(path.stem, [path], find_config([path.parent, path.parent.parent], path.parent))
    if path.is_file() or _has_splits(path) or not list_files(_image_folder(path), SET_SUFFIXES):
        for split in ("val", "test", "train"):
            if clips := read_split(path, split):
                return clips
    return [] if path.is_file() else _read_clip(path.name, [_image_folder(path)])


def read_split(root: Path, split: str) -> list[Clip]:
    """What the `data.yaml` that is or lies in `root` calls `split`, or else the folder of that name."""
    if not root.exists():
        return []
    root = absolute(root)
    config = read_config(root) if root.is_file() else find_config([root], root)
    set_config = config if config and (config.splits or root.is_file()) else None
    root = root.parent if root.is_file() else root
    names = split_names(split)
    conventional = (root / split if (root / split).exists() else child(root, *names)) or child(
        child(root, "images") or root, *names, *(f"obj_{name}_data" for name in names)
    )
    if config and (entries := config.entries(split)):
        locations = [config.locate(entry) for entry in entries]
        if all(locations):
            return _read_clip(split, [_image_folder(location) for location in locations if location], config)
        missing = f"{config.file}: {split} is {entries[locations.index(None)]}, which does not exist"
        if conventional is None or len(entries) > 1:
            raise InputError(missing)
        notices.warn(f"{missing}; reading {conventional}")
    if conventional is None or (conventional.is_file() and not is_image_list(conventional)):
        return []
    return _read_clip(split, [_image_folder(conventional)], set_config)


def is_image_list(file: Path) -> bool:
    """Whether a text file names an image on its first line."""
    first = read_text(file).lstrip().partition("\n")[0].strip().strip('"')
    return first[first.rfind(".") :].lower() in SET_SUFFIXES


def is_yolo(folder: Path) -> bool:
    """Whether a folder has the typical files of a YOLO set, or of a part of one."""
    folder = absolute(folder)
    if child(folder, "labels", *NAME_LISTS) or find_config([folder], folder):
        return True
    return "labels" in (folded(folder.name), folded(folder.parent.name)) and _image_folder(folder) != folder


def _has_splits(folder: Path) -> bool:
    """Whether a folder is a whole set, and not a split with a copy of the set's `data.yaml`."""
    config = find_config([folder], folder)
    locations = [config.locate(entry) for entry in config.entries("val")] if config else []
    return any(location and location.is_relative_to(folder) for location in locations)


def _image_folder(location: Path) -> Path:
    """The images of `SPLIT`, `SPLIT/labels` or `labels/SPLIT`; any other location is itself."""
    for labels, below in ((location, ""), (location.parent, location.name)):
        images = child(labels.parent, *_IMAGE_FOLDERS) if folded(labels.name) == "labels" else None
        if images and (images / below).is_dir():
            return images / below
    return child(location, *_IMAGE_FOLDERS) or location


def _images_above(folder: Path) -> Path | None:
    return next((p for p in (folder, *folder.parents) if folded(p.name) in _IMAGE_FOLDERS), None)


def _label_folder(folder: Path, labels: Path | None) -> Path:
    images = _images_above(folder)
    return labels / folder.relative_to(images) if images and labels else folder


def _read_clip(name: str, locations: Sequence[Path], config: YoloConfig | None = None) -> list[Clip]:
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

    listed = [image for location in locations for image in _images(location, config)]
    images = tuple(dict.fromkeys(listed))
    if len(images) < len(listed):
        notices.warn(
            f"{locations[0]}: images listed more than once count once: {len(listed) - len(images):,}"
        )
    folders = [label_folder(location) for location in locations if location.is_dir()]
    label_files = [f for folder in folders if folder.is_dir() for f in walk(folder, {".txt"})]
    label_files = [file for file in label_files if folded(file.name) not in NAME_LISTS]
    if not images:
        if label_files and (config or is_yolo(locations[0]) or labels_beside(_images_above(locations[0]))):
            raise InputError(
                f"{locations[0]}: holds no images, which YOLO labels need; export with the images"
            )
        return []
    found = [texts(i.parent).get(i.stem) or texts(i.parent).get(folded(i.stem)) for i in images]
    labels = label_folder(images[0].parent)
    if not any(found):
        _refuse_other_formats(images[0])
        raise InputError(f"{labels}: holds no label file for any image in {locations[0]}")
    unlabelled = [image.name for image, file in zip(images, found, strict=True) if file is None]
    warn_of(locations[0], "images without a label file count as background", unlabelled)
    used = set(found)
    warn_of(
        labels, "label files without an image are left out", [f.name for f in label_files if f not in used]
    )

    config = config or _config_near(images[0].parent, labels, locations[0]) or config_above(images[0].parent)
    names, keypoints = (config.names, config.keypoints) if config else ((), None)
    files = [YoloFile(frame, file) for frame, file in enumerate(found, start=1) if file]
    rows = read_label_rows(files, len(names) or MAX_CLASSES, keypoints)
    rows = in_pixels(rows, {frame: image_size(images[frame - 1]) for frame in set(rows.frames.tolist())})
    names = names or tuple(map(str, range(rows.classes.max(initial=-1) + 1)))
    keys, numbers = tuple(image.stem for image in images), tuple(range(len(names)))
    return [Clip(name, names, rows, footage=images, keys=keys, class_ids=numbers, keypoints=keypoints)]


def _refuse_other_formats(image: Path) -> None:
    """Name the format of an export that keeps its images as YOLO does."""
    voc = child(image.parent.parent, "Annotations") or image.parent
    for file, name in (
        (image.with_suffix(".xml"), "Pascal VOC"),
        (voc / f"{image.stem}.xml", "Pascal VOC"),
        (image.parent.parent / "labelTxt" / f"{image.stem}.txt", "DOTA"),
        (image.with_name("_annotations.txt"), "Roboflow's Keras text"),
        (image.with_name("_annotations.csv"), "Roboflow's CSV"),
        (image.with_name("_annotations.createml.json"), "CreateML"),
    ):
        if file.is_file():
            raise InputError(f"{file}: {name} is not read; export the labels as COCO or YOLO")


def _config_near(folder: Path, labels: Path, location: Path) -> YoloConfig | None:
    if labels == folder or (images := _images_above(folder)) is None:
        return find_config([folder, location, location.parent], location)
    below = [parent for parent in (labels, *labels.parents) if parent.is_relative_to(images.parent)]
    above = [images.parent.parent] if location.name == images.name or location.is_file() else [images]
    return find_config([*below, *above], images.parent)


def _images(location: Path, config: YoloConfig | None) -> list[Path]:
    if location.is_dir():
        return walk(location, SET_SUFFIXES)
    if location.suffix.lower() in SET_SUFFIXES:
        return [location]
    lines = (line.strip().strip('"') for line in read_text(location).split("\n"))
    names = {number: line for number, line in enumerate(lines, start=1) if line}
    images = find_images(list(names.values()), [location.parent, *(config.bases() if config else ()), Path()])
    for (number, name), image in zip(names.items(), images, strict=True):
        if image is None:
            raise InputError(f"{location}, line {number}: no image {name}; YOLO labels need their images")
    return [image for image in images if image]
