"""COCO's list of results, and the `predictions.json` that Ultralytics writes in its form."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from zoo import notices
from zoo.datasets.detection.clip import Clip, ClipResults, box_rows
from zoo.datasets.detection.coco_entries import entry_box, identifier, load_json, refuse_normalised, whole
from zoo.datasets.detection.images import folded
from zoo.datasets.fields import field_errors
from zoo.errors import InputError
from zoo.structures.rows import Rows

# COCO's 80 classes have IDs up to 90.
_COCO_IDS = [n for n in range(1, 91) if n not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


def read_coco_results(path: Path, clip: Clip) -> ClipResults:
    """A list of `image_id, category_id, bbox, score`. Ultralytics' `image_id` is the image file's stem."""
    entries = load_json(path)
    if not isinstance(entries, list):
        raise InputError(f"{path}: COCO results are a list of image_id, category_id, bbox and score")
    keys, values = [], np.empty((len(entries), 6))
    for index, entry in enumerate(entries):
        with field_errors(path, f"annotation {index + 1}"):
            keys.append(identifier(entry["image_id"]))
            score = float(entry.get("score", entry.get("confidence", 1)))
            if not math.isfinite(score):
                raise ValueError("the score must be a finite number")
            values[index] = whole(entry["category_id"], "category_id"), *entry_box(entry), score
    if unscored := sum("score" not in entry and "confidence" not in entry for entry in entries):
        notices.warn(f"{path}: results without a score count as 1: {unscored:,}")
    refuse_normalised(path, values[:, 1:5])
    named = bool(entries) and all(
        _stem(str(entry.get("file_name", ""))) == _normalise_id(key)
        for entry, key in zip(entries, keys, strict=True)
    )
    frames, by_file = _frames(path, clip, entries, keys, named)
    rows = box_rows(frames, values[:, 1:5], values[:, 0], values[:, 5])
    return _classes(path, clip, rows, named) if by_file and len(rows) else ClipResults(rows)


def _normalise_id(key: str) -> str:
    return (key.lstrip("0") or "0") if key.isdecimal() else folded(key)


def _stem(name: str) -> str:
    return _normalise_id(PurePosixPath(name).stem)


def _index(keys: Sequence[str]) -> dict[str, int]:
    """Frames by key, and 0 for a key that several images share."""
    frames: dict[str, int] = {}
    for frame, key in enumerate(keys, start=1):
        frames[key] = 0 if key in frames else frame
    return frames


def _frames(
    path: Path, clip: Clip, entries: list[Any], keys: list[str], named: bool
) -> tuple[list[int], bool]:
    """Each entry's frame, and whether it was found by its file's name and not by the labels' own ID."""
    files = [PurePosixPath(name).name for name in clip.file_names()]
    ids, names, stems = _index(clip.keys), _index(files), _index([_stem(name) for name in files])
    by_id = [ids.get(key) for key in keys]
    by_file = [
        (names.get(entry["file_name"]) if named else None if clip.files else ids.get(key))
        or stems.get(_normalise_id(key))
        for entry, key in zip(entries, keys, strict=True)
    ]
    own_ids = bool(clip.files) and all(by_id)
    if own_ids and not (named and all(by_file)):
        if path.name == "predictions.json" and all(by_file) and by_file != by_id:
            raise InputError(
                f"{path}: its image_id may be the labels' ID or, as Ultralytics has it, the file's name; "
                "give each result a file_name, or rename this file if they are IDs"
            )
        return [frame or 0 for frame in by_id], False
    if not all(by_file):
        frames = by_id if by_id.count(None) < by_file.count(None) else by_file
        index = next((index for index, frame in enumerate(frames) if not frame), 0)
        cause = "is not among the labelled images" if frames[index] is None else "names several images"
        raise InputError(f"{path}, annotation {index + 1}: image {keys[index]} {cause}")
    return [frame or 0 for frame in by_file], True


def _classes(path: Path, clip: Clip, rows: Rows, named: bool) -> ClipResults:
    """Ultralytics counts classes from 1, or as COCO does on COCO itself. Earlier versions count from 0."""
    found, count, own = set(rows.classes.tolist()), len(clip.names), clip.class_ids
    if found <= set(own) and own[-1] - own[0] >= count:  # the labels' IDs have gaps, as COCO's do
        return ClipResults(rows)
    if count == len(_COCO_IDS) and max(found) > count and found <= set(_COCO_IDS):
        return ClipResults(replace(rows, classes=np.searchsorted(_COCO_IDS, rows.classes)), from_zero=True)
    if min(found) < 1:
        return ClipResults(rows, from_zero=True)
    if named or max(found) == count:
        return ClipResults(replace(rows, classes=rows.classes - 1), from_zero=True)
    if not path.name.endswith("predictions.json"):
        return ClipResults(rows)
    ambiguity = (
        f"{path}: its category_id may count from 0 or from 1; "
        f"pass --names {','.join(clip.names)}, with a comma in front if it counts from 1"
    )
    return ClipResults(rows, ambiguity=ambiguity)
