"""Unrelated images, from files and folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.io.names import distinct
from zoo.io.result_folder import result_files
from zoo.video.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, existing, list_files, natural_key


def find_stills(sources: Sequence[str | Path]) -> dict[str, Path]:
    """The images at any depth, but not those of results, by their paths below the sources' common folder."""
    found: dict[str, Path] = {}
    for source in map(existing, sources):
        if source.suffix.lower() in VIDEO_SUFFIXES and source.is_file():
            raise InputError(f"{source}: is a video; use aerozoo track")
        paths = list(_walk(source, frozenset())) if source.is_dir() else [source]
        if not paths:
            raise InputError(f"{source}: holds no images")
        found |= {os.path.abspath(path): path for path in paths}  # noqa: PTH100 (a link keeps its own name)
    folders = [os.path.abspath(one if Path(one).is_dir() else Path(one).parent) for one in sources]  # noqa: PTH100
    # On Windows, sources on several drives have no folder in common.
    root = os.path.commonpath(folders) if len({Path(one).anchor for one in folders}) == 1 else None
    names = (Path(one).relative_to(root or Path(one).anchor).as_posix() for one in found)
    return dict(zip(distinct(names, " ({})"), found.values(), strict=True))


def _walk(folder: Path, results: frozenset[Path]) -> Iterator[Path]:
    results |= {folder / name for name in result_files(folder)}
    yield from (
        path for path in list_files(folder, IMAGE_SUFFIXES) if path not in results and not path.is_dir()
    )
    with file_errors():
        children = [one for one in folder.iterdir() if one.is_dir() and not one.name.startswith(".")]
    for child in sorted(children, key=natural_key):
        if not (child.is_symlink() and folder.resolve().is_relative_to(child.resolve())):
            try:
                yield from _walk(child, results)
            except InputError as error:  # such as a card's System Volume Information
                notices.warn(f"{error}; {child} is left out")
