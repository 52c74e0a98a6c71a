"""Writing labelled images as a YOLO set, a COCO set or a CVAT task, one image at a time."""

import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import yaml

from zoo.datasets.cvat_xml import FILE
from zoo.structures.boxes import centres, to_corners
from zoo.structures.rows import UNKNOWN, Rows, join

SPLITS = ("train", "val")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class ImageLabels:
    """One image's boxes, which lie inside it. `rows.ids` are unique to a track in the whole set, or -1."""

    stem: str
    split: str
    size: tuple[int, int]
    rows: Rows
    ignored: Rows = field(default_factory=Rows)
    """Regions that are not labelled, for any class. Only COCO holds them."""


class LabelWriter(ABC):
    """`paths` gives the path at which to write each of the set's `files`."""

    files: ClassVar[Sequence[str]]

    def __init__(self, paths: Callable[[str], Path], names: Sequence[str]) -> None:
        self._paths, self._names = paths, names

    @abstractmethod
    def add(self, labels: ImageLabels) -> str:
        """Add an image, and return the name of the JPEG file that the caller must write."""

    @abstractmethod
    def finish(self) -> None:
        """Write what describes the whole set."""


class YoloWriter(LabelWriter):
    """Ultralytics' layout. Its `data.yaml` has no `path`, so the folder can be moved."""

    files = ("data.yaml", *(f"images/{s}/*.jpg" for s in SPLITS), *(f"labels/{s}/*.txt" for s in SPLITS))
    _has_val = False

    def add(self, labels: ImageLabels) -> str:
        boxes = labels.rows.boxes
        values = np.hstack([centres(boxes), boxes[:, 2:]]) / (labels.size * 2)
        rows = zip(labels.rows.classes.tolist(), values.tolist(), strict=True)
        text = "".join("{} {:.7f} {:.7f} {:.7f} {:.7f}\n".format(label, *box) for label, box in rows)
        self._paths(f"labels/{labels.split}/{labels.stem}.txt").write_text(text, "utf-8")
        self._has_val |= labels.split == "val"
        return f"images/{labels.split}/{labels.stem}.jpg"

    def finish(self) -> None:
        # Ultralytics requires a `val`.
        splits = {"train": "images/train", "val": "images/val" if self._has_val else "images/train"}
        config = splits | {"names": dict(enumerate(self._names))}
        self._paths("data.yaml").write_text(
            yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "utf-8"
        )


class CocoWriter(LabelWriter):
    """A JSON file for each split. Categories count from 1, and an annotation's `track_id` is its track."""

    files = (*(f"annotations/instances_{s}.json" for s in SPLITS), *(f"images/{s}/*.jpg" for s in SPLITS))

    def __init__(self, paths: Callable[[str], Path], names: Sequence[str]) -> None:
        super().__init__(paths, names)
        self._images: list[ImageLabels] = []

    def add(self, labels: ImageLabels) -> str:
        self._images.append(labels)
        return f"images/{labels.split}/{labels.stem}.jpg"

    def finish(self) -> None:
        categories = [
            {"id": n, "name": name, "supercategory": ""} for n, name in enumerate(self._names, start=1)
        ]
        count = 0
        for split in SPLITS:
            images = {n: one for n, one in enumerate(self._images, start=1) if one.split == split}
            if not images:
                continue
            listed = [
                {"id": n, "file_name": f"{one.stem}.jpg", "width": one.size[0], "height": one.size[1]}
                for n, one in images.items()
            ]
            head = json.dumps({"info": {}, "licenses": [], "categories": categories, "images": listed})
            # Annotations are written one by one: as dictionaries they would take ten times their memory.
            with self._paths(f"annotations/instances_{split}.json").open("w", encoding="utf-8") as file:
                file.write(f'{head[:-1]}, "annotations": [')
                separator = "\n"
                for number, image in images.items():
                    for annotation in _coco_annotations(image, len(categories)):
                        count += 1
                        file.write(f"{separator}{json.dumps({'id': count, 'image_id': number} | annotation)}")
                        separator = ",\n"
                file.write("\n]}\n")


def _coco_annotations(image: ImageLabels, classes: int) -> list[dict[str, Any]]:
    """A crowd has a category, so an ignored region is written once for each."""
    rows, regions = image.rows, image.ignored.boxes.round(2).tolist()
    objects = zip(rows.ids.tolist(), rows.classes.tolist(), rows.boxes.round(2).tolist(), strict=True)
    entries = [(*one, 0) for one in objects]
    entries += [(UNKNOWN, label, box, 1) for box in regions for label in range(classes)]
    return [
        {"category_id": label + 1, "bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": crowd}
        | ({} if identity == UNKNOWN else {"track_id": identity})
        for identity, label, box, crowd in entries
    ]


class _CvatWriter(LabelWriter):
    """One task, whose images are in the order of their names."""

    files = (FILE, "images/*.jpg")
    mode: ClassVar[str]

    def __init__(self, paths: Callable[[str], Path], names: Sequence[str]) -> None:
        super().__init__(paths, [_NOT_XML.sub("\ufffd", name) for name in names])
        self._images: list[ImageLabels] = []

    @abstractmethod
    def _elements(self) -> Iterator[Element]:
        """The children of `<annotations>` that follow `<meta>`."""

    def finish(self) -> None:
        meta, count = Element("meta"), len(self._images)
        task = SubElement(meta, "task")
        for tag, text in {
            "size": count,
            "mode": self.mode,
            "start_frame": 0,
            "stop_frame": count - 1,
        }.items():
            SubElement(task, tag).text = str(text)
        labels = SubElement(task, "labels")
        for name in self._names:
            label = SubElement(labels, "label")
            SubElement(label, "name").text = name
            SubElement(label, "attributes")
        if self.mode == "interpolation":
            size = SubElement(task, "original_size")
            SubElement(size, "width").text, SubElement(size, "height").text = map(str, self._images[0].size)
        with self._paths(FILE).open("w", encoding="utf-8") as file:
            file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
            for element in itertools.chain([meta], self._elements()):
                indent(element, level=1)
                file.write(f"  {tostring(element, encoding='unicode')}\n")
            file.write("</annotations>\n")


def _box(parent: Element, corners: Sequence[float], **attributes: str) -> None:
    sides = {name: f"{value:.2f}" for name, value in zip(("xtl", "ytl", "xbr", "ybr"), corners, strict=True)}
    SubElement(parent, "box", attributes | {"occluded": "0", **sides, "z_order": "0"})


class CvatImagesWriter(_CvatWriter):
    """CVAT for images 1.1."""

    mode = "annotation"

    def add(self, labels: ImageLabels) -> str:
        self._images.append(labels)
        return f"images/{labels.stem}.jpg"

    def _elements(self) -> Iterator[Element]:
        for number, labels in enumerate(sorted(self._images, key=lambda one: f"{one.stem}.jpg")):
            width, height = map(str, labels.size)
            image = Element("image", id=str(number), name=f"{labels.stem}.jpg", width=width, height=height)
            for label, corners in zip(
                labels.rows.classes, to_corners(labels.rows.boxes).tolist(), strict=True
            ):
                _box(image, corners, label=self._names[label], source="auto")
            yield image


class CvatVideoWriter(_CvatWriter):
    """CVAT for video 1.1. The images are numbered consecutively, and a track has its most frequent class."""

    mode = "interpolation"

    def add(self, labels: ImageLabels) -> str:
        frame = len(self._images)
        self._images.append(
            replace(labels, rows=replace(labels.rows, frames=np.full(len(labels.rows), frame)))
        )
        return f"images/frame_{frame:06d}.jpg"

    def _elements(self) -> Iterator[Element]:
        rows = join(one.rows for one in self._images)
        order = np.argsort(rows.ids, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(rows.ids[order])) + 1) if len(rows) else ():
            one = rows[indices]
            label = self._names[int(np.bincount(one.classes).argmax())]
            track = Element("track", id=str(one.ids[0]), label=label, source="auto")
            frames = one.frames.tolist()
            for frame, following, corners in zip(
                frames, [*frames[1:], len(self._images)], to_corners(one.boxes).tolist(), strict=True
            ):
                _box(track, corners, frame=str(frame), keyframe="1", outside="0")
                if following > frame + 1:  # or CVAT would interpolate across the gap
                    _box(track, corners, frame=str(frame + 1), keyframe="1", outside="1")
            yield track
