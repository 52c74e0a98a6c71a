"""Reading the fields of JSON and XML labels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zoo.errors import InputError


@contextmanager
def field_errors(path: Path, location: str) -> Iterator[None]:
    """Turn a missing or bad field into an `InputError` that names its `location` in the file."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}, {location}: {error} is missing") from None
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}, {location}: {error}") from None


def is_true(flag: object) -> bool:
    """A flag as JSON or XML holds it: a number, a boolean, or either as text."""
    return str(flag).strip().lower() not in ("", "0", "0.0", "false", "no", "none")


def declared_size(image: Mapping[str, Any]) -> tuple[int, int] | None:
    """The `width` and `height` of an image's entry; None if either is missing or 0."""
    width, height = (round(float(image.get(side) or 0)) for side in ("width", "height"))
    return (width, height) if min(width, height) > 0 else None
