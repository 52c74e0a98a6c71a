"""Several sources in one command, each with a result folder. It goes on after a bad file, or after a stop."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.io.names import distinct
from zoo.io.result_folder import Output, result_files
from zoo.io.sheets import write_sheet
from zoo.video.addresses import live_address
from zoo.video.files import (
    IMAGE_SUBFOLDERS,
    VIDEO_SUFFIXES,
    has_footage,
    list_files,
    list_images,
    natural_key,
)

SOURCES = "sources.csv"


def find_sources(arguments: Sequence[str], out: Path) -> dict[Path, Path] | None:
    """The sources by their result folders; None if `arguments` name a single piece of footage."""
    if len(arguments) == 1 and (live_address(arguments[0]) or not _is_collection(Path(arguments[0]))):
        return None
    found: dict[str, tuple[Path, Path]] = {}
    for argument in arguments:
        if address := live_address(argument):
            raise InputError(f"{address.name} is live, so it must be the only source")
        if "://" in argument:  # not quoted: it may hold a password
            raise InputError(f"{argument.partition(':')[0]}:// sources are not read; name a file or a folder")
        root = Path(argument)
        for path in _without_photos(list(_walk(root, out))) if _is_collection(root) else [root]:
            found.setdefault(os.path.realpath(path), (path, _name(path, root)))
    if not found:
        return None
    names = distinct([name.as_posix() for _, name in found.values()], "_{}")
    return {out / name: path for name, (path, _) in zip(names, found.values(), strict=True)}


def _without_photos(paths: list[Path]) -> list[Path]:
    """Among videos, a plain folder of images holds a camera's photos, and not the frames of a sequence."""
    if all(path.is_dir() for path in paths):
        return paths
    marks = ("seqinfo.ini", *IMAGE_SUBFOLDERS)
    photos = [path for path in paths if path.is_dir() and not any((path / mark).exists() for mark in marks)]
    if photos:
        notices.warn(f"folders of images among the videos are left out: {len(photos)}, such as {photos[0]}")
    return [path for path in paths if path not in photos]


def _is_collection(path: Path) -> bool:
    """Whether `path` is a folder of videos or of sequences, and not one sequence."""
    if not os.path.isdir(path) or (path / "seqinfo.ini").exists():  # noqa: PTH112 (it raises no error)
        return False
    if not has_footage(path):
        return True
    # Frames beside a sequence's one video, such as its masks, are no further sources.
    videos = (one for one in _walk(path, path) if one.suffix.lower() in VIDEO_SUFFIXES)
    return bool(_videos(path)) and len(list(itertools.islice(videos, 2))) > 1


def _videos(folder: Path) -> list[Path]:
    results = result_files(folder)
    return [path for path in list_files(folder, VIDEO_SUFFIXES) if path.name not in results]


def _walk(folder: Path, out: Path) -> Iterator[Path]:
    """The videos and image sequences at any depth, without the videos and crops of results."""
    videos, results = _videos(folder), {name.split("/")[0] for name in result_files(folder)}
    yield from videos
    images = [] if videos else list_images(folder)
    if len(images) > 1 and images[0].relative_to(folder).parts[0] not in results:
        yield folder
        return
    with file_errors():
        children = [one for one in folder.iterdir() if one.is_dir() and not one.name.startswith(".")]
    for child in sorted(children, key=natural_key):
        loops = child.is_symlink() and folder.resolve().is_relative_to(child.resolve())
        skipped = child.name in results or (videos and child.name in IMAGE_SUBFOLDERS)
        if not (loops or skipped or child.resolve() == out.resolve()):
            try:
                with file_errors(child):
                    yield from _walk(child, out)
            except InputError as error:  # such as a card's System Volume Information
                notices.warn(f"{error}; {child} is left out")


def _name(path: Path, root: Path) -> Path:
    """Its path below `root`, without the suffix. A sequence's `NAME/video.mp4` is `NAME`."""
    full = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    name = Path(full.name or "source") if path == root else path.relative_to(root)
    if os.path.isdir(path):  # noqa: PTH112
        return name
    if name.stem == "video":
        return name.parent if name.parent.name else Path(full.parent.name or "video")
    return name.with_name(name.stem.rstrip(". ") or "source")


def run_batch(
    command: str, sources: Mapping[Path, Path], out: Path, run: Callable[[Path, Path], None]
) -> Iterator[InputError]:
    """Call `run(source, folder)` on each source, yield the errors, and list the outcomes in `sources.csv`."""
    rows = []
    with Output(out, f"{command} batch", [SOURCES], overwrite=True).open() as paths:
        for folder, source in sources.items():
            row = str(source), folder.relative_to(out).as_posix()
            try:
                run(source, folder)
                rows.append((*row, "finished", ""))
            except InputError as error:
                rows.append((*row, "failed", str(error)))
                yield error
        write_sheet(paths[SOURCES], ("source", "folder", "status", "error"), rows)
