"""Result files, written atomically into a folder that may also hold a user's own.

To add a result file to a command, list its name in the command's `Output` and write to `files[name]`.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from zoo import notices
from zoo.errors import InputError, file_errors
from zoo.io.ownership import Ownership, environment, locked, partial_path
from zoo.io.run_record import RunRecord, read_records
from zoo.io.version_1 import recognise_runs

_FOOTAGE_WRITERS = ("demo", "convert")


@dataclass(frozen=True)
class Output:
    """What one run of `command` may write into `folder`.

    With `overwrite` it replaces the command's entire older result there, and other runs' files of the same
    `names`. It never replaces one of its `inputs`, or a file that no run wrote. A name with `*` is a glob
    pattern for any number of files, as in `crops/*.jpg`.
    """

    folder: Path
    command: str
    names: Sequence[str]
    overwrite: bool = False
    inputs: Sequence[Path] = ()
    keep_partial: bool = False
    """Whether the `.partial` files of an interrupted run are usable results."""

    def check(self) -> None:
        """Refuse now what `open` would refuse, before models are loaded or a stream is connected."""
        with file_errors(self.folder):
            if self.folder.exists():
                with self.open():
                    return

    def status(self, details: Mapping[str, Any]) -> Literal["finished", "interrupted"] | None:
        """How the command's latest run there ended, if it had these `details` and `names`."""
        wanted = json.loads(json.dumps({**details, "outputs": sorted(self.names)}, default=str))
        with file_errors(self.folder):
            run = next((one for one in read_records(self.folder) or [] if one.command == self.command), None)
        if run is None or any(run.details.get(key) != value for key, value in wanted.items()):
            return None
        whole = run.status == "finished" and all((self.folder / name).is_file() for name in run.files)
        return "finished" if whole else "interrupted"

    @contextmanager
    def open(self, **details: Any) -> Iterator["ResultFiles"]:
        """Lock the folder, and publish the files if the block succeeds. `details` go into `run.json`."""
        with locked(self.folder), file_errors(self.folder), notices.collect() as reported:
            folder = Ownership(self.folder)
            for run in [run for run in folder.runs if run.status == "publishing"]:
                _publish(folder, run)
            self._check(folder)
            inputs = [str(path.absolute()) for path in self.inputs]
            files = ResultFiles(self, folder, {"inputs": inputs} | details, reported)
            files.details["outputs"] = sorted(self.names)
            try:
                yield files
            except BaseException:
                files.interrupt()
                raise
            files.publish()

    def _check(self, folder: Ownership) -> None:
        written = [one for name in (*self.names, *map(_partial, self.names)) for one in self._expand(name)]
        older = [name for run in folder.runs if run.command == self.command for name in run.files]
        existing = [name for name in (*written, *older) if (self.folder / name).exists()]
        for source in self.inputs:
            if source.exists() and any(source.samefile(self.folder / name) for name in existing):
                raise InputError(f"{source} is an input and would be replaced; choose another output folder")
        folder.require_owned(written)
        for name in [] if self.overwrite else existing:
            path, run = self.folder / name, folder.owner(name)
            if run and run.status == "finished":
                raise InputError(f"{path} exists; choose another output folder, or pass --overwrite")
            if self.keep_partial and path.stat().st_size:
                raise InputError(
                    f"{path} holds an interrupted run's results; choose another output folder, "
                    "or pass --overwrite"
                )

    def _expand(self, name: str) -> list[str]:
        if "*" not in name:
            return [name]
        return [path.relative_to(self.folder).as_posix() for path in self.folder.glob(name)]


def result_files(folder: Path) -> set[str]:
    """The files that runs wrote into `folder`, edited or not, so that a search for footage can skip them."""
    try:
        with file_errors(folder):
            runs = read_records(folder) or recognise_runs(folder)
    except InputError:  # another program's run.json
        return set()
    names = {name for run in runs if run.command not in _FOOTAGE_WRITERS for name in run.files}
    return names | {
        p.relative_to(folder).as_posix() for name in names if "*" in name for p in folder.glob(name)
    }


class ResultFiles:
    """`files[name]` is the path to write that file at. The folder is unchanged until the first lookup."""

    def __init__(
        self, output: Output, folder: Ownership, details: dict[str, Any], reported: notices.Notices
    ) -> None:
        self.details = details
        """What `run.json` says of this run. A command may add to it."""
        self._output, self._folder, self._reported = output, folder, reported
        self._run = RunRecord(output.command, "running")

    def __getitem__(self, name: str) -> Path:
        # One entry stands for all the files of a pattern, so that `run.json` is not rewritten for each.
        names = self._output.names
        entry = name if name in names else next((n for n in names if "*" in n and fnmatchcase(name, n)), None)
        if entry is None:
            raise KeyError(name)
        folder, run = self._folder, self._run
        if _partial(entry) not in run.files:
            folder.require_owned([_partial(name)])
            if run not in folder.runs:
                # All at once, so that the partial files of two runs never mix.
                stale = [r for r in folder.runs if r.command == run.command and r.status != "finished"]
                folder.remove(file for older in stale for file in older.files)
                folder.runs.insert(0, run)
            folder.remove([_partial(name)])
            run.files[_partial(entry)] = None
            self._save()
        if "/" in name:
            (folder.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder.folder / _partial(name)

    def interrupt(self) -> None:
        """Record an unfinished run. Its partial files are removed unless the output keeps them."""
        folder, run = self._folder, self._run
        if run not in folder.runs:
            return
        folder.refresh(run)
        sizes = {name: (folder.folder / name).stat().st_size for name in run.files}
        if not (self._output.keep_partial and any(sizes.values())):
            folder.remove(sizes)
        with suppress(OSError):  # on a full disk the earlier record stands, and the run's own error is raised
            self._save()

    def publish(self) -> None:
        """Rename the partial files to their final names."""
        folder, run = self._folder, self._run
        if run not in folder.runs:
            return
        for one in folder.runs:  # a user may have changed an older result meanwhile
            folder.refresh(one)
        run.status = "publishing"
        self._save()
        _publish(folder, run)

    def _save(self) -> None:
        self._run.details = self.details | environment(self._reported)
        self._folder.save()


def _publish(folder: Ownership, run: RunRecord) -> None:
    """Remove what `run` replaces, then rename its files. After a kill, the next run completes this."""
    finals = {name: _final(name) for name in run.files if _final(name) != name}
    try:
        folder.require_owned(finals.values())
    except InputError as error:
        run.status = "interrupted"
        folder.save()
        raise InputError(f"{error}. This run's results are in its .partial files") from None
    replaced = set(finals.values())
    for older in folder.runs:
        if older is not run:
            folder.remove(n for n in older.files if older.command == run.command or n in replaced)
    run.files |= {final: run.files[name] for name, final in finals.items()}
    folder.save()
    for name, final in finals.items():
        (folder.folder / name).replace(folder.folder / final)
        del run.files[name]
    run.status = "finished"
    folder.save()


def _partial(name: str) -> str:
    return partial_path(Path(name)).as_posix()


def _final(name: str) -> str:
    return re.sub(r"\.partial(?=(\.[^./]*)?$)", "", name)
