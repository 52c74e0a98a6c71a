"""Checks on the values of `key=value` words."""

from typing import Any

import numpy as np

from zoo.boxes import Array
from zoo.errors import InputError


def numbers(name: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    """`value` as an array of finite numbers, in one of `shapes`."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape not in shapes or not np.isfinite(array).all():
        sizes = " or ".join("×".join(map(str, shape)) for shape in shapes)
        wanted = f"{sizes} numbers" if sizes else "a number"
        raise InputError(f"{name} must be {wanted}, not {str(value)[:60]}")
    return array
