"""A training run's folder: what it holds, and how a run starts or resumes in it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from zoo import notices
from zoo.config import override_key
from zoo.errors import InputError, file_errors
from zoo.io.ownership import Ownership, environment, locked, partial_path
from zoo.io.run_record import RunRecord
from zoo.io.tables import read_text
from zoo.io.version_1 import TRAINING_FILES
from zoo.training.version_1 import migrate_overrides

CONFIG = "config.yaml"
OVERRIDES = "overrides.json"
LAST = "checkpoints/last.ckpt"
TEST = "test.json"
REPLACED = "replaced"
"""The subfolder that holds an overwritten run until the new one has finished."""
PATH_KEYS = ("out", "resume", "init", "test", "data.root", "data.clips", "data.unlabelled")
"""The training overrides whose values are paths."""
_FILES = (*TRAINING_FILES, TEST, "test.partial.json", "config.partial.yaml", "overrides.partial.json")
_NOT_STORED = ("out", "resume", "overwrite")


@contextmanager
def training_in(
    path: Path, config: str, overrides: Sequence[str], resume: bool, overwrite: bool, **details: Any
) -> Iterator[None]:
    """Lock a run's folder, write its resolved `config` and overrides, and record the files written there."""
    with locked(path), notices.collect() as reported:
        with file_errors(path):
            folder = Ownership(path)
            _prepare_folder(folder, resume, overwrite)
            run = RunRecord("train", "running", dict.fromkeys(_FILES), details | environment(reported))
            folder.runs.insert(0, run)
            folder.save()
            stored = json.dumps(
                [override for override in overrides if override_key(override) not in _NOT_STORED]
            )
            for name, text in ((OVERRIDES, stored), (CONFIG, config)):
                partial_path(path / name).write_text(text, "utf-8")
                partial_path(path / name).replace(path / name)
        try:
            yield
            run.status = "finished"
        finally:
            with suppress(OSError):  # on a full disk the earlier record is kept
                _close(folder, run, details | environment(reported))


def _prepare_folder(folder: Ownership, resume: bool, overwrite: bool) -> None:
    """Make sure that a new run neither replaces an older one without `overwrite`, nor mixes with it."""
    path = folder.folder
    present = [file.relative_to(path).as_posix() for pattern in _FILES for file in path.glob(pattern)]
    # A resumed run has read its overrides, so an edit to them is kept.
    folder.require_owned(name for name in present if not (resume and name == OVERRIDES))
    if present and not (resume or overwrite):
        raise InputError(f"{path} holds a run; choose another out=, or pass resume={path} or overwrite=true")
    older = [run for run in folder.runs if run.command == "train"]
    if resume:
        for run in older:
            run.files = {name: digest for name, digest in run.files.items() if name not in present}
        return
    # The latest finished run is kept, or failing that the latest that can be resumed.
    resumable = [run for run in older if any(name.endswith(LAST) for name in run.files)]
    kept = next((run for run in older if run.files and run.status == "finished"), next(iter(resumable), None))
    moved = [name for name in present if kept and name in kept.files]
    folder.require_owned(f"{REPLACED}/{name}" for name in moved)
    folder.remove(name for run in older if run is not kept for name in run.files)
    if kept:
        kept.files |= {f"{REPLACED}/{name}": kept.files[name] for name in moved}
        folder.save()
        for name in sorted(moved, key=lambda name: name != LAST):  # a half-moved run must not be resumed
            (path / REPLACED / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).replace(path / REPLACED / name)
            del kept.files[name]
    _remove_empty(path, present)  # Lightning would count an empty metrics folder as a version


def _close(folder: Ownership, run: RunRecord, details: dict[str, Any]) -> None:
    for one in folder.runs:
        folder.refresh(one)
    run.details = details
    folder.save()
    replaced = [name for r in folder.runs if r.command == "train" and r is not run for name in r.files]
    if run.status == "finished":
        folder.remove(replaced)
        _remove_empty(folder.folder, replaced)
        folder.save()
    elif replaced:
        notices.warn(f"the run that this one was to replace is kept in {folder.folder / REPLACED}")


def _remove_empty(folder: Path, names: Sequence[str]) -> None:
    for parent in sorted({p for name in names for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def stored_config(folder: Path) -> dict[str, Any]:
    """The resolved settings of the run in `folder`."""
    try:
        return dict(yaml.safe_load(read_text(folder / CONFIG)))
    except (yaml.YAMLError, TypeError, ValueError):
        raise InputError(f"{folder / CONFIG}: not a run's config") from None


def resumed_overrides(folder: Path, overrides: Sequence[str]) -> list[str]:
    """The stored overrides of the run in `folder`, except those whose keys `overrides` sets."""
    if not (folder / LAST).is_file():
        raise InputError(f"{folder}: nothing to resume; a run folder holds {LAST}")
    try:
        earlier = [str(override) for override in json.loads(read_text(folder / OVERRIDES))]
    except (json.JSONDecodeError, TypeError):
        raise InputError(f"{folder / OVERRIDES}: not a JSON list of overrides") from None
    earlier = list(migrate_overrides(earlier, stored_config(folder)))
    replaced_keys = {override_key(override) for override in overrides}
    return [override for override in earlier if override_key(override) not in replaced_keys]
