"""`edits.jsonl`: a header, then one edit a line. Each line is on the disk before it counts."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo import notices
from zoo.errors import InputError, file_errors

NAME = "edits.jsonl"
FORMAT, FORMAT_VERSION = "aerozoo review", 1


def read_header(path: Path) -> dict[str, Any] | None:
    """None if there is no journal, or only a first line that a kill cut off."""
    if not path.exists():
        return None
    with file_errors(path), path.open("rb") as file:
        line = file.readline()
    if not line.endswith(b"\n") and _line({"format": FORMAT})[:-2].startswith(line[: len(FORMAT)]):
        return None
    try:
        header = json.loads(line)
        is_known, is_newer = header["format"] == FORMAT, header["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        is_known = False
    if not is_known:
        raise InputError(f"{path}: is not aerozoo's journal of edits; choose another folder with --out")
    if is_newer:
        raise InputError(
            f"{path}: has format version {header['format_version']}, which needs a newer aerozoo"
        )
    return header


class Journal:
    """The file is made by the first edit. The caller holds the folder's lock."""

    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        self.path, self._header = path, {"format": FORMAT, "format_version": FORMAT_VERSION} | header
        self._length = 0
        """The bytes of whole lines."""

    def read(self) -> Iterator[tuple[int, Any]]:
        """Each edit with its line number. Read all of them before the first `append`."""
        if not self.path.exists():
            return
        with file_errors(self.path), self.path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):
                    notices.warn(
                        f"{self.path}: its last edit was cut off before it was saved, and is left out"
                    )
                    return
                self._length += len(line)
                if number == 1:
                    continue
                try:
                    edit = json.loads(line)
                except ValueError:
                    raise InputError(f"{self.path}, line {number}: is not JSON") from None
                yield number, edit

    def append(self, edit: dict[str, Any]) -> None:
        """What a kill or a full disk left of an earlier line is removed first."""
        data = (b"" if self._length else _line(self._header)) + _line(edit)
        with file_errors(self.path), self.path.open("ab") as file:
            file.truncate(self._length)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._length += len(data)


def _line(value: dict[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
