"""The checks of settings. Each returns the value, or raises an `InputError` that names the setting."""

import math
from collections.abc import Collection
from numbers import Real
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from zoo.errors import InputError

T = TypeVar("T")


def check_number(name: str, value: Any, low: float, high: float = math.inf, *, strict: bool = False) -> float:
    """A finite number from `low` to `high`. With `strict`, above `low`."""
    if not (_is_finite(value) and low <= value <= high) or (strict and value == low):
        raise InputError(f"{name} must be a number {_range(low, high, strict)}, not {value!r}")
    return float(value)


def check_integer(name: str, value: Any, low: float, high: float = math.inf) -> int:
    """A whole number from `low` to `high`, which may be written as `1e3`."""
    if not (_is_finite(value) and value == int(value) and low <= value <= high):
        raise InputError(f"{name} must be a whole number {_range(low, high)}, not {value!r}")
    return int(value)


def check_bool(name: str, value: Any) -> bool:
    """True or false. Hydra leaves `no` a string, which would count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def check_choice(name: str, value: T, choices: Collection[T]) -> T:
    """One of `choices`."""
    if value not in list(choices):
        raise InputError(f"unknown {name}={value}; choose from {', '.join(map(str, choices))}")
    return value


def check_array(name: str, value: Any, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    """Finite numbers, in one of `shapes`."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape not in shapes or not np.isfinite(array).all():
        sizes = " or ".join("×".join(map(str, shape)) for shape in shapes)
        wanted = f"{sizes} numbers" if sizes else "a number"
        raise InputError(f"{name} must be {wanted}, not {str(value)[:60]}")
    return array


def check_path(name: str, value: Any) -> Path:
    """A path, given as a string or a path object, with `~` expanded."""
    if not isinstance(value, str | PathLike):
        raise InputError(f"{name} must be a path, not {type(value).__name__}")
    return Path(expanduser(value))  # noqa: PTH111 (Path's own raises for a file named ~draft)


def check_overrides(overrides: Collection[Any]) -> None:
    """Hydra overrides, each of which is a string."""
    for override in overrides:
        if not isinstance(override, str):
            raise InputError(f'an override must be a string such as "key=value", not {override!r:.60}')


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _range(low: float, high: float, strict: bool = False) -> str:
    if high == math.inf:
        return f"above {low:.12g}" if strict else f"of at least {low:.12g}"
    return f"above {low:.12g} and at most {high:.12g}" if strict else f"from {low:.12g} to {high:.12g}"
