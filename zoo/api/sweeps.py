"""Hydra's sweep syntax, such as `tracker=kcf,csrdcf`, outside a Hydra application."""

import itertools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from zoo.api.follower import PATH_KEYS
from zoo.config import explained, nodes, quoted
from zoo.errors import InputError

MAX_RUNS = 100
_PATH_KEYS = (*PATH_KEYS, "association.weights")


@dataclass(frozen=True)
class SweepPoint:
    """One run's `overrides`, and those of them that differ between the runs."""

    overrides: tuple[str, ...]
    swept: tuple[str, ...]


def parse_override(override: str) -> Override:
    """Paths need no quoting: commas separate them, unless the whole value is a path that exists."""
    key, _, value = override.partition("=")
    if key in _PATH_KEYS and not value.startswith(("'", '"')):
        paths = [value] if os.path.lexists(value) else value.split(",")
        override = f"{key}={','.join(quoted(f'{key}={path}', key).partition('=')[2] for path in paths)}"
    with explained():
        return OverridesParser.create().parse_overrides([override])[0]


def sweep_points(overrides: Sequence[str]) -> list[SweepPoint]:
    """Every combination of the overrides' values. The last override changes fastest."""
    choices = [_choices(override, overrides) for override in overrides]
    if math.prod(map(len, choices)) > MAX_RUNS:
        raise InputError(f"these overrides make over {MAX_RUNS} runs; `aerozoo tune` searches that many")
    return [
        SweepPoint(point, tuple(one for one, all in zip(point, choices, strict=True) if len(all) > 1))
        for point in itertools.product(*choices)
    ]


def _choices(override: str, overrides: Sequence[str]) -> list[str]:
    parsed = parse_override(override)
    if not parsed.is_sweep_override():
        return [override]
    if parsed.is_interval_sweep():
        raise InputError(f"{override}: an interval is for `aerozoo tune`; list the values to compare")
    if hasattr(parsed.value(), "filter"):  # glob(...)
        values = parsed.value().filter(nodes(overrides).get(parsed.key_or_group, []))  # type: ignore[union-attr]
    else:
        values = list(itertools.islice(parsed.sweep_string_iterator(), MAX_RUNS + 1))
    if not values:
        raise InputError(f"{override}: gives no value")
    return [f"{parsed.get_key_element()}={value}" for value in dict.fromkeys(values)]
