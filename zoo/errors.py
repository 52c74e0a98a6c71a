"""Exceptions for errors that the user can fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Bad input. Its message is one line that names the file or setting, and the cause."""


class Unavailable(InputError):
    """Weights that were requested by name are not available on this machine."""


def first_line(error: BaseException) -> str:
    """The first line of another library's exception, to quote in an `InputError`."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), type(error).__name__)


@contextmanager
def file_errors(path: Path | None = None) -> Iterator[None]:
    """Turn an `OSError` on a file into an `InputError`. `path` is used if the error names no file."""
    try:
        yield
    except OSError as error:
        name = error.filename or path
        if name is None or not error.strerror:
            raise
        raise InputError(f"{name}: {error.strerror}") from None
