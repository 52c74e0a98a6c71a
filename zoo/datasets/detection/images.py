"""The image files of a detection set: listing them, finding those that labels name, and their sizes."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import PIL.Image
from PIL.ExifTags import Base as Exif

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.video.files import IMAGE_SUFFIXES, natural_key, read_image

Size = tuple[int, int]
"""Width and height."""

SET_SUFFIXES = {*IMAGE_SUFFIXES, ".avif", ".dng", ".heic", ".heif", ".jp2", ".mpo"}
"""Includes those that only other tools read, so that such an image is refused instead of skipped."""
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio adds it to a file's name


def absolute(path: Path) -> Path:
    """Without `..`, and with links kept: a linked `images` folder has its `labels` beside the link."""
    return Path(os.path.normpath(path.absolute()))


def folded(name: str) -> str:
    """A case-folded, NFC-normalised name, as Windows and macOS compare them."""
    return unicodedata.normalize("NFC", name).casefold()


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that `folder` holds, in any letter case."""
    if not folder.is_dir():
        return None
    with file_errors():
        held = {folded(name): name for name in os.listdir(folder)}  # noqa: PTH208, a Path for each is slow
    name = next((name for name in names if folded(name) in held), None)
    return None if name is None else folder / (name if (folder / name).exists() else held[folded(name)])


def walk(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The visible files with one of `suffixes` in `folder` and below it, in natural order."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        here = Path(parent)
        if here.resolve() in seen:  # a link that leads back up
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [here / n for n in names if n[0] != "." and n[n.rfind(".") :].lower() in suffixes]
    return sorted(found, key=natural_key)


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")


def warn_of(source: object, what: str, cases: Sequence[object]) -> None:
    """Warn with the number of `cases` and the first of them, if there are any."""
    if cases:
        notices.warn(f"{source}: {what}: {len(cases):,}, such as {cases[0]}")


def image_size(image: Path) -> Size:
    """Width and height as the image is shown. As a rule its header is enough."""
    try:
        with PIL.Image.open(image) as opened:
            # The base method, since PNG's own decodes the whole image.
            if PIL.Image.Image.getexif(opened).get(Exif.Orientation) not in (5, 6, 7, 8):
                return opened.size
            if opened.format in ("JPEG", "MPO"):
                return opened.height, opened.width
    except (OSError, PIL.Image.DecompressionBombError):
        pass  # the decoder reads it, or says why not
    height, width = read_image(image).shape[:2]
    return width, height


def require_size(labels: Path, image: Path, declared: Size) -> None:
    """Refuse labels that were drawn on an image of another size: nothing says which pixels they mean."""
    width, height = image_size(image)
    if (width, height) != declared:
        turned = (height, width) == declared
        raise InputError(
            f"{labels}: gives {image.name} as {declared[0]}×{declared[1]}, and it is {width}×{height}"
            + (" with its EXIF orientation applied" if turned else "")
            + "; use the images that were labelled, or correct the width and height"
        )


def tails(name: str) -> Iterator[PurePosixPath]:
    """A POSIX or Windows path, then its suffixes, from the longest to the shortest."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return (PurePosixPath(*parts[start:]) for start in range(len(parts)))


def plain_name(name: str) -> str:
    """The path in a URL, or in Label Studio's `/data/local-files/?d=PATH`."""
    return unquote(name.rpartition("?d=")[2].partition("?")[0]).replace("\\", "/")


def find_images(names: Sequence[str], bases: Sequence[Path]) -> list[Path | None]:
    """The file for each name. The longest suffix of its path that exists under a base counts."""

    @cache
    def listing(folder: Path) -> dict[str, Path]:
        with file_errors():
            files = sorted(path for path in folder.iterdir() if path.suffix.lower() in SET_SUFFIXES)
        # CVAT names a video's frames without a suffix.
        loose = {folded(key): path for path in files for key in (path.stem, path.name)}
        return loose | {path.name: path for path in files}

    @cache
    def listings(parent: str) -> list[dict[str, Path]]:
        folders = (absolute(base / tail) for tail in (*tails(parent), PurePosixPath()) for base in bases)
        return [listing(folder) for folder in dict.fromkeys(folders) if os.path.isdir(folder)]  # noqa: PTH112

    def find(name: str) -> Path | None:
        for spelling in (name.replace("\\", "/"), plain_name(name)):
            parent, _, file = spelling.rpartition("/")
            for key in (file, folded(file), _UPLOAD_PREFIX.sub("", folded(file))):
                for held in listings(parent):
                    if key in held:
                        return held[key]
        return None

    return [find(name) for name in names]


def labelled_images(labels: Path, names: Sequence[str], bases: Sequence[Path]) -> tuple[Path, ...] | None:
    """The file for each name, or None if there are none. One that is missing is refused when it is needed."""
    found = find_images(names, bases)
    first: dict[Path, str] = {}
    for name, image in zip(names, found, strict=True):
        if image in first:
            raise InputError(f"{labels}: lists the file {image} twice, as {first[image]!r} and {name!r}")
        if image:
            first[image] = name
    if not first:
        return None
    folders = dict.fromkeys(image.parent for image in first)
    beside = (path for folder in folders for path in sorted(folder.iterdir()) if path.name[0] != ".")
    others = [path.name for path in beside if path.suffix.lower() in SET_SUFFIXES and path not in first]
    warn_of(labels, "images that it does not list are left out", others)
    usual = next(iter(folders))
    return tuple(image or usual / plain_name(name) for name, image in zip(names, found, strict=True))
