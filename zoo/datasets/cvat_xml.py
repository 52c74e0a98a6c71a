"""CVAT's XML, for detection and tracking alike: the document, and each shape's box and flags."""

from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from zoo.errors import InputError
from zoo.io.tables import read_text
from zoo.structures.boxes import Array, enclose_rotated, from_centres, from_corners

FILE = "annotations.xml"
WITH_AREA = ("box", "polygon", "ellipse", "mask")
WITHOUT_AREA = ("points", "polyline", "skeleton", "cuboid", "tag")
"""Shapes that define no 2D box. A cuboid may belong to a point cloud."""
_IGNORED = ("ignored", "ignore", "iscrowd", "is_crowd")
_BOOLEANS = {"0": False, "false": False, "no": False, "": False, "1": True, "true": True, "yes": True}


@dataclass(frozen=True)
class Shape:
    """`box` is the shape's bounds before it is rotated by `rotation` degrees about its centre."""

    kind: str
    frame: int
    box: Array
    rotation: float
    outside: bool
    occluded: bool
    ignored: bool
    keyframe: bool | None
    """None where the file does not say."""

    def upright(self) -> Array:
        """The smallest upright box around the rotated shape."""
        if self.kind != "ellipse":
            return enclose_rotated(self.box, self.rotation)
        size, angle = self.box[2:], np.radians(self.rotation)
        return from_centres(
            self.box[:2] + size / 2, np.hypot(size * np.cos(angle), size[::-1] * np.sin(angle))
        )

    def interpolate(self, other: "Shape", frame: int) -> "Shape":
        """The shape at `frame`, interpolated linearly to the next keyframe, along the shorter arc."""
        fraction = (frame - self.frame) / (other.frame - self.frame)
        angle = (other.rotation - self.rotation + 180) % 360 - 180
        box = self.box + fraction * (other.box - self.box)
        return replace(self, frame=frame, box=box, rotation=self.rotation + fraction * angle)


def find_xml(path: Path) -> Path | None:
    """`path` if it is an XML file, or the `annotations.xml` in it if it is an export's folder."""
    file = path / FILE if path.is_dir() else path
    return file if file.suffix.lower() == ".xml" and file.is_file() else None


def read_document(path: Path) -> Element:
    """The root element, `<annotations>`."""
    try:
        document = ElementTree.fromstring(read_text(path))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not XML ({error})") from None
    if document.tag != "annotations":
        hint = "; Pascal VOC is not read, so export as COCO or YOLO" if document.tag == "annotation" else ""
        raise InputError(
            f"{path}: holds <{document.tag[:60]}>, and CVAT's or MDMT's <annotations> is needed{hint}"
        )
    return document


def read_shape(element: Element, frame: int) -> Shape:
    """One of `WITH_AREA`. A missing value raises `KeyError`, and a bad one `ValueError`."""
    box, rotation = _bounds(element), float(element.get("rotation") or 0)
    if not np.isfinite([*box, rotation]).all():
        raise ValueError(f"frame {frame} is not finite")
    if rotation % 360 and element.tag in ("polygon", "mask"):
        raise ValueError(f"frame {frame} has a rotation on a {element.tag}, which CVAT does not write")
    keyframe = element.get("keyframe")
    return Shape(
        element.tag,
        frame,
        box,
        rotation,
        _boolean("outside", element.get("outside", "0")),
        _boolean("occluded", element.get("occluded", "0")),
        any(_boolean(name, text) for name, text in attributes(element).items() if name in _IGNORED),
        None if keyframe is None else _boolean("keyframe", keyframe),
    )


def attributes(element: Element) -> dict[str, str]:
    """The attributes that the annotator defined, by their names in lower case."""
    return {child.get("name", "").lower(): child.text or "" for child in element.iterfind("attribute")}


def _bounds(element: Element) -> Array:
    def numbers(*names: str) -> Array:
        return np.array([float(element.attrib[name]) for name in names])

    if element.tag == "mask":
        return numbers("left", "top", "width", "height")
    if element.tag == "ellipse":
        return from_centres(numbers("cx", "cy"), 2 * np.abs(numbers("rx", "ry")))
    if element.tag == "box":
        points = numbers("xtl", "ytl", "xbr", "ybr").reshape(2, 2)
    else:
        pairs = (pair.split(",") for pair in element.attrib["points"].split(";"))
        points = np.array([(float(x), float(y)) for x, y in pairs])
    return from_corners([*points.min(axis=0), *points.max(axis=0)])


def _boolean(name: str, text: str) -> bool:
    if (value := _BOOLEANS.get(text.strip().lower())) is None:
        raise ValueError(f"{name} must be 0 or 1, not {text[:40]!r}")
    return value
