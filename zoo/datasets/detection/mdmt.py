"""XML tracks as detection labels: MDMT, and CVAT's export "for video"."""

from pathlib import Path

from zoo.datasets.cvat_xml import FILE, find_xml, read_document
from zoo.datasets.detection.clip import Clip, box_rows
from zoo.datasets.detection.images import absolute
from zoo.datasets.mot.mdmt import find_mdmt, read_mdmt
from zoo.structures.rows import join
from zoo.video.files import has_footage


def matches(path: Path) -> bool:
    """Whether `path` is a split of MDMT, or XML without `<image>` elements."""
    if path.is_dir() and (absolute(path).parent / "new_xml").is_dir():
        return True
    file = find_xml(path)
    return file is not None and read_document(file).find("image") is None


def read(path: Path) -> list[Clip]:
    """A split of MDMT, whose labels lie in `new_xml` beside it, or one XML file of tracks, such as CVAT's."""
    path = find_xml(path) or path
    if path.is_file():
        folder = path.absolute().parent
        return [_mdmt_clip(path, folder if path.name == FILE and has_footage(folder) else None)]
    return [_mdmt_clip(file, folder) for folder, file in find_mdmt(path.parent, path.name)]


def _mdmt_clip(file: Path, folder: Path | None) -> Clip:
    tracks = read_mdmt(file)
    names = sorted({track.label for track in tracks})
    parts = [(box_rows(t.frames + 1, t.boxes, names.index(t.label)), t.ignored) for t in tracks]
    objects, ignored = join(rows[~flags] for rows, flags in parts), join(rows[flags] for rows, flags in parts)
    return Clip(file.stem, tuple(names), objects, ignored, folder)
