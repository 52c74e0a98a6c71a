"""A training run's folder: what it holds, and how a run starts or resumes in it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.io.ownership import Ownership, environment, locked, partial_path
from zoo.io.run_record import RunRecord
from zoo.io.tables import read_text
from zoo.io.version_1 import TRAINING_FILES

CONFIG = "config.yaml"
OVERRIDES = "overrides.json"
LAST = "checkpoints/last.ckpt"
REPLACED = "replaced"
"""The subfolder that holds an overwritten run until the new one has finished."""
PATH_KEYS = ("out", "resume", "init", "data.root", "data.clips", "data.unlabelled")
"""The training overrides whose values are paths."""
_FILES = (*TRAINING_FILES, "config.partial.yaml", "overrides.partial.json")
_NOT_REPEATED = ("out", "resume", "overwrite")


def _key(word: str) -> str:
    return word.partition("=")[0].lstrip("+~")


@contextmanager
def training_in(
    path: Path, config: str, words: Sequence[str], resume: bool, overwrite: bool, **details: Any
) -> Iterator[None]:
    """Lock a run's folder, write its resolved `config` and overrides, and own what the block writes there."""
    with locked(path), notices.collect() as reported:
        with file_errors(path):
            folder = Ownership(path)
            _make_room(folder, resume, overwrite)
            run = RunRecord("train", "running", dict.fromkeys(_FILES), details | environment(reported))
            folder.runs.insert(0, run)
            folder.save()
            repeated = json.dumps([word for word in words if _key(word) not in _NOT_REPEATED])
            for name, text in ((OVERRIDES, repeated), (CONFIG, config)):
                partial_path(path / name).write_text(text, "utf-8")
                partial_path(path / name).replace(path / name)
        try:
            yield
            run.status = "finished"
        finally:
            with suppress(OSError):  # on a full disk the earlier record stands
                _close(folder, run, details | environment(reported))


def _make_room(folder: Ownership, resume: bool, overwrite: bool) -> None:
    """Make sure that a new run neither destroys an older one unasked, nor mixes with it."""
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
    _remove_empty(path, present)  # Lightning would number its metrics on from an empty folder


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


def resumed_overrides(folder: Path, words: Sequence[str]) -> list[str]:
    """The words that the run in `folder` began with, but for those that `words` set anew."""
    if not (folder / LAST).is_file():
        raise InputError(f"{folder}: nothing to resume; a run folder holds {LAST}")
    try:
        earlier = [str(word) for word in json.loads(read_text(folder / OVERRIDES))]
    except (json.JSONDecodeError, TypeError):
        raise InputError(f"{folder / OVERRIDES}: not a JSON list of words") from None
    renewed = {_key(word) for word in words}
    return [word for word in earlier if _key(word) not in renewed]
