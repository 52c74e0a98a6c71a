"""CVAT's XML "for images": an `<image>` element with its shapes for each image."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from zoo.datasets.cvat_xml import FILE, WITH_AREA, find_xml, read_document, read_shape
from zoo.datasets.detection import mdmt
from zoo.datasets.detection.clip import Clip, class_name, split_ignored, split_names
from zoo.datasets.detection.images import Size, absolute, folded, labelled_images, require_size, warn_of
from zoo.datasets.fields import declared_size, field_errors, is_true
from zoo.errors import InputError


def matches(path: Path) -> bool:
    """Whether `path` is XML with `<image>` elements, its folder, or the name of one of its subsets."""
    if not path.exists():
        return (absolute(path).parent / FILE).is_file()
    file = find_xml(path)
    return file is not None and read_document(file).find("image") is not None


def read(path: Path) -> list[Clip]:
    """An export "for images" or "for video"."""
    file = find_xml(path)
    return (_read_images(file) or mdmt.read(file)) if file else []


def _read_images(path: Path) -> list[Clip]:
    """The file, or an export's folder. Each subset of a project is a clip."""
    path = path / FILE if path.is_dir() else path
    if not path.is_file():
        return []
    document = read_document(path)
    if any(is_true(flag.text) for flag in document.iterfind("meta/*/flipped")):
        raise InputError(f"{path}: its images were flipped for labelling, which is not read")
    subsets = defaultdict(list)
    for image in document.iterfind("image"):
        subsets[image.get("subset", "")].append(image)
    if subsets:
        tracks = [f"track {track.get('id')}" for track in document.iterfind("track")]
        warn_of(path, "<track> elements beside <image> elements are left out", tracks)
    declared = (label for label in document.iterfind("meta/*/labels/label") if not label.findtext("parent"))
    shapes = (shape for shape in document.iterfind("image/*") if shape.tag in WITH_AREA)
    names = [label.findtext("name", "") for label in declared if label.findtext("type") != "tag"]
    names += sorted({shape.get("label", "") for shape in shapes})
    classes = tuple(filter(None, dict.fromkeys(map(class_name, names))))
    return [_clip(path, subset, images, classes) for subset, images in subsets.items()]


def read_split(root: Path, split: str) -> list[Clip]:
    """The export `root/split`, or the subset of that name in the export `root`."""
    if (root / split).exists():
        return _read_images(root / split)
    return [clip for clip in _read_images(root) if folded(clip.name) in map(folded, split_names(split))]


def _clip(path: Path, subset: str, elements: list[Element], names: tuple[str, ...]) -> Clip:
    rows, files, others = [], [], []
    sizes: list[Size | None] = []
    indices = {name: index for index, name in enumerate(names)}
    for frame, image in enumerate(elements, start=1):
        with field_errors(path, f"image {image.get('name', frame)}"):
            files.append(image.attrib["name"])
            sizes.append(declared_size(image.attrib))
            for shape in image:
                if shape.tag not in WITH_AREA:
                    others.append(f"a <{shape.tag}> in {files[-1]}")
                    continue
                parsed, name = read_shape(shape, frame - 1), class_name(shape.attrib["label"])
                if not name:
                    raise ValueError(f"a <{shape.tag}> has an empty label")
                if not parsed.outside:
                    rows.append([frame, indices[name], *parsed.upright(), parsed.ignored])
    warn_of(path, "tags and shapes that outline no area are left out", others)
    folder = absolute(path).parent
    images = labelled_images(path, files, [folder / "images" / subset, folder / "images", folder])
    for file, size in zip(images or (), sizes, strict=False):
        if size and file.is_file():
            require_size(path, file, size)
    objects, ignored = split_ignored(rows)
    keys, numbers = tuple(Path(file).stem for file in files), tuple(range(len(names)))
    return Clip(
        subset or path.stem, names, objects, ignored, images, keys, numbers, tuple(files), tuple(sizes)
    )
