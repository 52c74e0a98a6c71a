"""The cache folder, for downloads and conversions. It is safe to delete."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_entry(kind: str, name: str) -> Path:
    """An entry's path under `AEROZOO_CACHE`, or under `aerozoo` in the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aerozoo"
    return Path(os.environ.get("AEROZOO_CACHE") or default, kind, name)


def sha256(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def staged(entry: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It becomes `entry` if the block succeeds."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        yield Path(scratch, entry.name)
        try:
            Path(scratch, entry.name).replace(entry)
        except OSError:
            if not entry.exists():  # otherwise another process finished first
                raise
