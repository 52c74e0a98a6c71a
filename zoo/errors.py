"""The exception that means "the user can mend this"."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Bad input. Its message is one line that names the file or setting, and the cause."""


class Unavailable(InputError):
    """Weights that were asked for by name cannot be had on this machine."""


def require_within(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting that is not a number from `low` to `high`."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and low <= value <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


def yes_or_no(name: str, value: object) -> bool:
    """Hydra leaves `no` a string, which would count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def first_line(error: BaseException) -> str:
    """The gist of another library's exception, to quote in an `InputError`."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), type(error).__name__)


@contextmanager
def file_errors(path: Path | None = None) -> Iterator[None]:
    """Turn a full disk or a refused file into an `InputError`. `path` stands in if the error names none."""
    try:
        yield
    except OSError as error:
        name = error.filename or path
        if name is None or not error.strerror:
            raise
        raise InputError(f"{name}: {error.strerror}") from None
