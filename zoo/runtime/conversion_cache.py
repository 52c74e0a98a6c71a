"""Cached conversions to ONNX, a folder for each."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from zoo import notices
from zoo.cache import staged
from zoo.errors import InputError

Opened = TypeVar("Opened")


def reopen(folder: Path, open_files: Callable[[], Opened]) -> Opened | None:
    """The conversion in `folder`, if there is one. A damaged one is removed."""
    if not folder.is_dir():
        return None
    try:
        return open_files()
    except InputError as error:
        if str(folder) not in str(error):  # the device is at fault, and not the cached files
            raise
        shutil.rmtree(folder, ignore_errors=True)
        return None


def store(scratch: Path, folder: Path) -> None:
    """Copy a finished conversion to `folder`, or warn that the cache cannot be written."""
    try:
        with staged(folder) as entry:
            shutil.copytree(scratch, entry)
    except OSError as error:
        notices.warn(f"{folder.parent}: {error.strerror}, so the network is converted at every start")
