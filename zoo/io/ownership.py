"""The lock on an output folder, and which of its files a run may replace."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from typing import Any

from filelock import FileLock, Timeout

from zoo import notices
from zoo.cache import sha256
from zoo.errors import InputError, file_errors
from zoo.io.run_record import RunRecord, read_records, write_records
from zoo.io.version_1 import recognise_runs

LOCK = ".run.lock"
_PACKAGES = ("aerozoo", "numpy", "av", "onnxruntime", "onnxruntime-gpu", "torch", "lightning")


def partial_path(path: Path) -> Path:
    """A file's temporary path while it is written: `boxes.txt` is `boxes.partial.txt`."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


@contextmanager
def locked(
    folder: Path, refusal: str = "another run is writing there; choose another output folder"
) -> Iterator[None]:
    """Create `folder`, and lock it against other runs. The system releases the lock of a killed process."""
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: {refusal}") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    try:
        yield
    finally:
        # Removed while it is held: filelock gives up a lock on a file that is no longer linked.
        with suppress(OSError):
            (folder / LOCK).unlink()
            if is_new:
                folder.rmdir()  # only if nothing was written
        lock.release()


class Ownership:
    """A folder's runs, each with its files that are unmodified since it wrote them.

    Reading needs no lock; every method that changes the folder does.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with file_errors(folder):
            self.runs = read_records(folder) or recognise_runs(folder)
            for run in self.runs:
                self.refresh(run)

    def refresh(self, run: RunRecord) -> None:
        """Drop the files that are gone or changed, and hash those that were still being written."""
        files: dict[str, str | None] = {}
        for name, digest in run.files.items():
            for path in self.folder.glob(name) if digest is None else [self.folder / name]:
                if path.is_file() and not path.is_symlink() and digest in (None, found := sha256(path)):
                    files[path.relative_to(self.folder).as_posix()] = found
        run.files = files
        if run.status == "running":
            run.status = "interrupted"

    def owner(self, name: str) -> RunRecord | None:
        """The run that wrote this file."""
        return next((run for run in self.runs if name in run.files), None)

    def require_owned(self, names: Iterable[str]) -> None:
        """Refuse to touch a file that no run wrote, or that has been changed since."""
        for name in names:
            if os.path.lexists(self.folder / name) and self.owner(name) is None:
                raise InputError(
                    f"{self.folder / name} was not written by aerozoo, or has been edited since, so it is "
                    "never replaced; move it, or choose another output folder"
                )

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of these files that a run owns."""
        for name in list(names):
            if run := self.owner(name):
                (self.folder / name).unlink(missing_ok=True)
                del run.files[name]
                with suppress(OSError):  # a subfolder goes with its last file
                    for parent in Path(name).parents[:-1]:
                        (self.folder / parent).rmdir()

    def save(self) -> None:
        """Write `run.json`. A run that has ended and owns no file is dropped."""
        self.runs = [run for run in self.runs if run.files or run.status == "running"]
        write_records(self.folder, self.runs)


def environment(reported: notices.Notices) -> dict[str, Any]:
    """What every run records beside its own source and settings."""
    versions = {"python": python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return asdict(reported) | {"versions": versions}
