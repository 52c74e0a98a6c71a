"""Names for files and rows."""

import itertools
from collections.abc import Iterable


def distinct(names: Iterable[str], suffix: str) -> list[str]:
    """`names`, with a number in `suffix` after each that repeats an earlier one in any case."""
    kept: dict[str, str] = {}
    for name in names:
        numbered = itertools.chain([name], (name + suffix.format(number) for number in itertools.count(2)))
        free = next(one for one in numbered if one.casefold() not in kept)
        kept[free.casefold()] = free
    return list(kept.values())
