"""CVAT's XML "for images": an `<image>` element with its shapes for each image."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from zoo.datasets.cvat_shapes import WITH_AREA, read_shape
from zoo.datasets.detection.clip import Clip, box_rows, class_name, is_set, split_names
from zoo.datasets.detection.coco import reading
from zoo.datasets.detection.images import Size, absolute, folded, labelled_images, require_size, warn_of
from zoo.errors import InputError
from zoo.io.tables import read_text

FILE = "annotations.xml"


def is_cvat_images(file: Path) -> bool:
    """Whether an XML file labels images, and not the tracks of a video."""
    return _parse(file).find("image") is not None


def read_cvat_images(path: Path) -> list[Clip]:
    """The file, or an export's folder. Each subset of a project is a clip."""
    path = path / FILE if path.is_dir() else path
    if not path.is_file():
        return []
    document = _parse(path)
    if any(is_set(flag.text) for flag in document.iterfind("meta/*/flipped")):
        raise InputError(f"{path}: its images were flipped for labelling, which is not read")
    subsets = defaultdict(list)
    for image in document.iterfind("image"):
        subsets[image.get("subset", "")].append(image)
    declared = (label for label in document.iterfind("meta/*/labels/label") if not label.findtext("parent"))
    shapes = (shape for shape in document.iterfind("image/*") if shape.tag in WITH_AREA)
    names = [label.findtext("name", "") for label in declared if label.findtext("type") != "tag"]
    names += sorted({shape.get("label", "") for shape in shapes})
    classes = tuple(filter(None, dict.fromkeys(map(class_name, names))))
    return [_clip(path, subset, images, classes) for subset, images in subsets.items()]


def read_cvat_split(root: Path, split: str) -> list[Clip]:
    """The export `root/split`, or the subset of that name in the export `root`."""
    if (root / split).exists():
        return read_cvat_images(root / split)
    return [clip for clip in read_cvat_images(root) if folded(clip.name) in map(folded, split_names(split))]


def _parse(path: Path) -> Element:
    try:
        document = ElementTree.fromstring(read_text(path))
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not XML ({error})") from None
    if document.tag == "annotation":
        raise InputError(f"{path}: Pascal VOC is not read; export the labels as COCO or YOLO")
    return document


def _clip(path: Path, subset: str, elements: list[Element], names: tuple[str, ...]) -> Clip:
    rows, files, others = [], [], []
    sizes: list[Size | None] = []
    indices = {name: index for index, name in enumerate(names)}
    for frame, image in enumerate(elements, start=1):
        with reading(path, f"image {image.get('name', frame)}"):
            files.append(image.attrib["name"])
            width, height = (round(float(image.get(side) or 0)) for side in ("width", "height"))
            sizes.append((width, height) if min(width, height) > 0 else None)
            for shape in image:
                if shape.tag not in WITH_AREA:
                    others.append(f"a <{shape.tag}> in {files[-1]}")
                    continue
                read, name = read_shape(shape, frame - 1), class_name(shape.attrib["label"])
                if not name:
                    raise ValueError(f"a <{shape.tag}> has an empty label")
                if not read.outside:
                    rows.append([frame, indices[name], *read.upright(), read.ignored])
    warn_of(path, "tags and shapes that outline no area are left out", others)
    folder = absolute(path).parent
    images = labelled_images(path, files, [folder / "images" / subset, folder / "images", folder])
    for file, size in zip(images or (), sizes, strict=False):
        if size and file.is_file():
            require_size(path, file, size)
    values = np.array(rows, float).reshape(-1, 7)
    objects, ignored = (
        box_rows(part[:, 0], part[:, 2:6], part[:, 1])
        for part in (values[values[:, 6] == 0], values[values[:, 6] != 0])
    )
    keys, numbers = tuple(Path(file).stem for file in files), tuple(range(len(names)))
    return Clip(
        subset or path.stem, names, objects, ignored, images, keys, numbers, tuple(files), tuple(sizes)
    )
