"""Checked reading of the JSON objects that the page sends and the journal stores."""

import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from zoo.errors import InputError
from zoo.structures.boxes import Array, clip
from zoo.validation import check_array, check_bool, check_choice, check_integer, check_number

MAX_NAME = 80
"""Characters in the name of a track, a class, a line or a zone."""
MAX_TRACKS = 20_000


class Fields:
    """One object's values, for footage of `count` frames of `size`."""

    def __init__(self, values: Any, count: int, size: tuple[int, int]) -> None:
        if not isinstance(values, Mapping):
            raise InputError("expected a JSON object")
        self.values, self._count, self._size = values, count, size

    def part(self, values: Any) -> "Fields":
        """An object inside this one."""
        return Fields(values, self._count, self._size)

    def frame(self, key: str = "frame") -> int:
        return self.integer(key, 1, self._count)

    def integer(self, key: str, low: int, high: int, default: int | None = None) -> int:
        return check_integer(key, self.values.get(key, default), low, high)

    def number(self, key: str, low: float, high: float, default: float | None = None) -> float:
        return check_number(key, self.values.get(key, default), low, high)

    def flag(self, key: str, default: bool | None = None) -> bool:
        return check_bool(key, self.values.get(key, default))

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        return check_choice(key, self.values.get(key, default), choices)

    def items(self, key: str, limit: int) -> list[Any]:
        items = self.values.get(key)
        if not isinstance(items, list) or len(items) > limit:
            raise InputError(f"{key} must be a list of at most {limit:,} items")
        return items

    def track(self, known: Collection[int], key: str = "track") -> int:
        identity = self.integer(key, 0, 2**53)
        if identity not in known:
            raise InputError(f"there is no track {identity}")
        return identity

    def tracks(self, known: Collection[int]) -> list[int]:
        return [self.part({"track": one}).track(known) for one in self.items("tracks", MAX_TRACKS)]

    def name(self, key: str, default: str = "") -> str:
        """One line of text, without the spaces around it."""
        text = self.values.get(key, "")
        if not isinstance(text, str) or len(text) > MAX_NAME:
            raise InputError(f"a name is text of at most {MAX_NAME} characters")
        if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in text):
            raise InputError("a name is one line, without control characters")
        return text.strip() or default

    def box(self) -> Array:
        """Cut to the image."""
        box = clip(check_array("box", self.values.get("box"), (4,)), (0, 0, *self._size)).round(2)
        if box[2:].min() < 1:
            raise InputError("a box must cover at least a pixel of the image")
        return box

    def points(self, limit: int) -> Array:
        points = self.items("points", limit)
        return np.round(check_array("points", points, (len(points), 2)), 1)
