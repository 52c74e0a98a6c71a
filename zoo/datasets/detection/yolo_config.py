"""A YOLO set's config: Ultralytics' `data.yaml`, Darknet's `obj.data`, or a list of class names."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from zoo.datasets.detection.clip import class_name, split_names
from zoo.datasets.detection.images import absolute, child, folded, tails
from zoo.datasets.detection.yolo_rows import MAX_CLASSES
from zoo.errors import InputError, first_line
from zoo.io.tables import read_text
from zoo.video.files import list_files

CONFIG_SUFFIXES = {".yaml", ".yml", ".data"}
NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels", "classes.names")
_DEFAULT_NAMES = ("data.yaml", "dataset.yaml", "data.yml", "dataset.yml", "obj.data")
_SPLITS = ("train", "val", "valid", "validation", "test", "minival")
_MAX_PARENTS = 5
_NULL = ("", "null", "~", "None")


@dataclass(frozen=True)
class YoloConfig:
    """A set's class names and, if its `file` has them, its splits."""

    file: Path
    names: tuple[str, ...]
    keypoints: int | None = None
    """The values that follow the box in a row; None if the file does not say."""
    splits: dict[str, list[str]] = field(default_factory=dict)
    path: str = ""
    roboflow: bool = False

    def entries(self, split: str) -> list[str]:
        """The folders and image lists of a split, as they are written."""
        return next((self.splits[name] for name in split_names(split) if name in self.splits), [])

    def bases(self) -> list[Path]:
        """Where relative paths may start. Ultralytics also looks in the working and `datasets` folders."""
        here, path = self.file.parent, Path(self.path.replace("\\", "/")).expanduser()
        starts = (here, here / "datasets", here.parent / "datasets", Path()) if path.name else (here,)
        return list(dict.fromkeys(absolute(base) for base in (*(start / path for start in starts), here)))

    def locate(self, entry: str) -> Path | None:
        """An entry's local path. In a set that was moved, the longest suffix of the path that exists."""
        if self.roboflow:  # its ../train/images lies inside the export
            entry = entry.removeprefix("../")
        suffixes = list(tails(entry))
        if len(suffixes) > 1 and folded(suffixes[-1].name) == "images":
            moved = bool(PureWindowsPath(entry).anchor) and folded(suffixes[-2].parts[0]) not in _SPLITS
            suffixes = suffixes if moved else suffixes[:-1]  # `images` alone would be every split
        candidates = (
            absolute(base / Path(suffix).expanduser()) for suffix in suffixes for base in self.bases()
        )
        return next((place for place in candidates if place.exists()), None)


def find_config(folders: Iterable[Path], inside: Path) -> YoloConfig | None:
    """The first config in `folders`. One with an unusual name must have a split `inside` that folder."""
    for folder in filter(Path.is_dir, folders):
        if file := child(folder, *_DEFAULT_NAMES):
            return read_config(file)
        others = [
            config
            for file in list_files(folder, CONFIG_SUFFIXES)
            if (config := _config_covering(file, inside))
        ]
        if len(others) > 1:
            first, second = (config.file.name for config in others[:2])
            raise InputError(f"{folder}: {first} and {second} both describe this set; name one of them")
        if others:
            return others[0]
        if file := child(folder, *NAME_LISTS):
            return YoloConfig(file, _label_studio_names(folder / "notes.json") or _listed_names(file))
    return None


def config_above(folder: Path) -> YoloConfig | None:
    """The nearest config above `folder` with a split that holds it or lies in it."""
    for parent in folder.parents[:_MAX_PARENTS]:
        with suppress(InputError):  # a folder that the user may not list
            for file in list_files(parent, CONFIG_SUFFIXES):
                if config := _config_covering(file, folder):
                    return config
    return None


def read_config(file: Path) -> YoloConfig:
    """A `data.yaml` or an `obj.data`. A `download` script in it is never run."""
    file = absolute(file)
    settings = _settings(file)
    splits = {}
    for split in _SPLITS:
        entries = settings.get(split, "")
        entries = entries if isinstance(entries, list) else [entries]
        if not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"{file}: `{split}` must be a path or a list of paths")
        if entries := [entry for entry in entries if entry not in _NULL]:
            splits[split] = entries
    path = str(settings.get("path", ""))
    return YoloConfig(
        file,
        _names(file, settings),
        _keypoints(file, settings),
        splits,
        "" if path in _NULL else path,
        "roboflow" in settings,
    )


def _config_covering(file: Path, inside: Path) -> YoloConfig | None:
    try:
        config = read_config(file)
    except InputError:
        return None  # any other program's settings
    candidates = filter(
        None, (config.locate(entry) for entries in config.splits.values() for entry in entries)
    )
    return config if any(p.is_relative_to(inside) or inside.is_relative_to(p) for p in candidates) else None


def _settings(file: Path) -> dict[str, Any]:
    text = read_text(file)
    settings: Any
    if file.suffix.lower() == ".data":
        pairs = (line.partition("#")[0].partition("=") for line in text.splitlines())
        settings = {key.strip(): value.strip() for key, _, value in pairs}
        listed = YoloConfig(file, ()).locate(settings.get("names", "obj.names"))
        if listed is None:
            raise InputError(f"{file}: its list of names, {settings.get('names', 'obj.names')}, is missing")
        return settings | {"names": list(_listed_names(listed)), "nc": settings.get("classes", "")}
    try:
        settings = yaml.load(text, yaml.BaseLoader)  # all text, so a class called "no" keeps its name
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{file}{place}: not YAML ({getattr(error, 'problem', first_line(error))})"
        ) from None
    return settings if isinstance(settings, dict) else {}


def _names(file: Path, settings: dict[str, Any]) -> tuple[str, ...]:
    names, count = settings.get("names", ""), str(settings.get("nc", "")).removesuffix(".0")
    if names in _NULL and count.isdecimal() and 0 < int(count) <= MAX_CLASSES:
        return tuple(map(str, range(int(count))))
    if isinstance(names, dict):
        numbered = {int(key): name for key, name in names.items() if key.isdecimal()}
        names = [numbered.get(number) for number in range(len(names))]
    if not (isinstance(names, list) and names and all(isinstance(n, str) and n.strip() for n in names)):
        raise InputError(f"{file}: needs `names`, a list of class names or a map of them from 0 up")
    if count not in (*_NULL, str(len(names))):
        raise InputError(f"{file}: counts {count} classes, and names {len(names)}")
    return tuple(map(class_name, names))


def _keypoints(file: Path, settings: dict[str, Any]) -> int | None:
    match settings.get("kpt_shape", ""):
        case [str(points), "2" | "3" as values] if points.isdecimal():
            return int(points) * int(values)
        case shape if shape in _NULL:
            return 0 if settings.get("task") in ("segment", "obb") else None
    raise InputError(f"{file}: kpt_shape must be [keypoints, 2] or [keypoints, 3]")


def _listed_names(file: Path) -> tuple[str, ...]:
    lines = [class_name(line) for line in read_text(file).rstrip().split("\n")]
    if "" in lines[:-1]:
        raise InputError(
            f"{file}, line {lines.index('') + 1}: is empty, and a name's line is its class number; "
            "remove the line or name the class"
        )
    return tuple(filter(None, lines))


def _label_studio_names(file: Path) -> tuple[str, ...]:
    """A label's `category` attribute sets its number, which `notes.json` holds and `classes.txt` does not."""
    if not file.is_file():
        return ()
    try:
        names = {
            int(kind["id"]): class_name(kind["name"]) for kind in json.loads(read_text(file))["categories"]
        }
    except (ValueError, KeyError, TypeError):
        return ()  # someone's own notes
    return tuple(names.get(n, str(n)) for n in range(min(max(names, default=-1) + 1, MAX_CLASSES)))
