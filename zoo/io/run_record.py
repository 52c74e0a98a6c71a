"""`run.json`: which runs wrote into a folder, how, and which files each owns."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from zoo.errors import InputError

RECORD = "run.json"
FORMAT_VERSION = 2
"""Of result folders. Version 1 has no `run.json`."""
_TEMPORARY = ".run.json.tmp"

Status = Literal["running", "interrupted", "publishing", "finished"]


@dataclass(eq=False)
class RunRecord:
    """One run of `command`. A killed run stays `running`, or `publishing` if its files were complete."""

    command: str
    status: Status
    files: dict[str, str | None] = field(default_factory=dict)
    """Each file's path in the folder, and its SHA-256. While files are written, a glob pattern and None."""
    details: dict[str, Any] = field(default_factory=dict)
    """The source, settings, class names, versions, devices, fallbacks and warnings."""


def read_records(folder: Path) -> list[RunRecord] | None:
    """A folder's runs, the latest first; None if it has no `run.json`."""
    path = folder / RECORD
    if not os.path.lexists(path):
        return None
    try:
        latest = json.loads(path.read_bytes())
        version, earlier = latest.pop("format_version"), latest.pop("earlier_runs")
        if version <= FORMAT_VERSION:
            return [_record(**fields) for fields in (latest, *earlier)]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: is not aerozoo's record of a run; choose another output folder") from None
    raise InputError(f"{path}: has format version {version}, which needs a newer aerozoo")


def class_names(details: dict[str, Any]) -> tuple[str, ...]:
    """The class names among a run's `details`."""
    names = details.get("class_names")
    return tuple(map(str, names)) if isinstance(names, list) else ()


def recorded_class_names(file: Path) -> tuple[str, ...]:
    """The class names of the run that wrote `file`, if it still lies in that run's folder."""
    try:
        runs = read_records(file.parent) or []
    except (InputError, OSError):  # another program's run.json
        return ()
    return next((class_names(run.details) for run in runs if file.name in run.files), ())


def _record(command: str, status: Status, files: dict[str, str | None], **details: Any) -> RunRecord:
    for name in files.keys():  # noqa: SIM118 (a list must fail)
        path = PureWindowsPath(name)  # which splits at both kinds of slash
        if path.anchor or ".." in path.parts or not path.parts:
            raise ValueError(f"{name} is outside the folder")
    return RunRecord(command, status, files, details)


def write_records(folder: Path, records: list[RunRecord]) -> None:
    """Replace `run.json` in one step, or remove it if there are no runs. The caller holds the lock."""
    if not records:
        (folder / RECORD).unlink(missing_ok=True)
        return
    latest, *earlier = (
        {"command": run.command, "status": run.status, **run.details, "files": run.files} for run in records
    )
    contents = {"format_version": FORMAT_VERSION, **latest, "earlier_runs": earlier}
    with (folder / _TEMPORARY).open("w", encoding="utf-8") as file:
        file.write(json.dumps(contents, indent=2, default=str) + "\n")
        file.flush()
        os.fsync(file.fileno())
    (folder / _TEMPORARY).replace(folder / RECORD)
