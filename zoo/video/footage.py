"""All the footage under a folder, for work that needs no labels."""

from pathlib import Path

from zoo.errors import InputError
from zoo.video.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Source, list_files


def find_footage(root: Path) -> list[Source | Path]:
    """Image folders, and videos that are yet to be opened, at any depth."""
    if root.is_file():
        return [root]
    found: list[Source | Path] = []
    for folder in [root, *sorted(path for path in root.rglob("*") if path.is_dir())]:
        if any(part.startswith(".") for part in folder.relative_to(root).parts):
            continue
        if videos := list_files(folder, VIDEO_SUFFIXES):
            found += videos
        elif images := tuple(list_files(folder, IMAGE_SUFFIXES)):
            found.append(Source(folder, 1, len(images), images))
    if not found:
        raise InputError(f"{root}: holds no videos and no images")
    return found
