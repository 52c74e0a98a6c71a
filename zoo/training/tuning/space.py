"""Which settings to search, and their ranges, from overrides in Hydra's sweep syntax."""

import copy
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.types import (
    ChoiceSweep,
    Override,
    Quote,
    QuotedString,
)
from omegaconf import DictConfig, OmegaConf
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from zoo.api.names import suggestion
from zoo.api.sweeps import parse_override
from zoo.config import compose, override_key, target_of
from zoo.errors import InputError, first_line
from zoo.validation import check_number

Values = Mapping[str, Any]
"""A value for each of some settings, by its key."""


@dataclass(frozen=True)
class SearchSpace:
    """`config` is composed from the `fixed` overrides, and the searched settings are `initial` in it."""

    config: DictConfig
    fixed: Sequence[str]
    distributions: Mapping[str, BaseDistribution]
    initial: Values

    def configured(self, values: Values) -> DictConfig:
        """A copy of `config` with `values`."""
        config = copy.deepcopy(self.config)
        for key, value in values.items():
            OmegaConf.update(config, key, value, force_add=True)
        return config

    def overrides(self, values: Values) -> list[str]:
        """What gives another command the same config."""
        added, changes = {override_key(one) for one in self.fixed if one.startswith("+")}, []
        for key, value in values.items():
            parent, _, name = key.rpartition(".")
            listed = name in _node(self.config, parent, key) and key not in added
            changes.append(f"{'' if listed else '+'}{key}={value_text(value)}")
        return [one for one in self.fixed if override_key(one) not in values] + changes


def value_text(value: Any) -> str:
    """A scalar as an override writes it."""
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value).lower()


def search_space(
    compose_config: Callable[[Sequence[str]], DictConfig],
    overrides: Sequence[str],
    around: Sequence[str] = (),
    factor: float = 2,
) -> SearchSpace:
    """The ranges among `overrides`, and within `factor` of the numbers that `around` names.

    Without either, those of `conf/tune.yaml`.
    """
    check_number("--factor", factor, 1, 1000, strict=True)
    parsed = {override: parse_override(override) for override in overrides}
    fixed = [override for override, one in parsed.items() if not one.is_sweep_override()]
    ranges = [one for one in parsed.values() if one.is_sweep_override()]
    config = compose_config(fixed)
    if not ranges and not around:
        ranges = _default_ranges(config, {override_key(override) for override in fixed})
    distributions = {key: found for one in around for key, found in _around(config, one, factor).items()}
    distributions |= {one.key_or_group: _distribution(one) for one in ranges}
    return SearchSpace(config, fixed, distributions, {key: _current(config, key) for key in distributions})


def _default_ranges(config: DictConfig, fixed: set[str]) -> list[Override]:
    lists = compose("tune")
    classes = [str(node._target_).rpartition(".")[2] for node in config.values() if target_of(node)]
    ranges = [one for name in classes for one in lists.get(name, []) if override_key(one) not in fixed]
    if not ranges:
        raise InputError("there is no default range for this tracker; give one, as 'KEY=interval(0.1,0.9)'")
    return [parse_override(one) for one in ranges]


def _distribution(override: Override) -> BaseDistribution:
    sweep: Any = override.value()
    try:
        if override.is_interval_sweep() and math.isfinite(sweep.end - sweep.start):
            kind = IntDistribution if isinstance(sweep.end - sweep.start, int) else FloatDistribution
            return kind(sweep.start, sweep.end, log="log" in sweep.tags)
        if override.is_range_sweep() and sweep.step > 0:  # as Python's, it leaves out its end
            steps = math.ceil(round((sweep.stop - sweep.start) / sweep.step, 9)) - 1
            last = round(sweep.start + steps * sweep.step, 12)
            kind = IntDistribution if isinstance(last, int) else FloatDistribution
            return kind(sweep.start, last, step=sweep.step)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{override.input_line}: {first_line(error)}") from None
    if isinstance(sweep, ChoiceSweep) and not any(isinstance(one, list | dict) for one in sweep.list):
        choices: list[Any] = [one.text if isinstance(one, QuotedString) else one for one in sweep.list]
        return CategoricalDistribution(choices)
    raise InputError(f"{override.input_line}: a range is a finite interval(A,B), range(A,B,STEP) or A,B,C")


def _around(config: DictConfig, key: str, factor: float) -> dict[str, BaseDistribution]:
    """Log-uniform ranges around one number, or around each positive number that a node takes."""
    node = OmegaConf.select(config, key)
    if isinstance(node, DictConfig):
        values = {f"{key}.{name}": value for name, value in _settings(node).items()}
    else:
        values = {key: _current(config, key)}
    found: dict[str, BaseDistribution] = {}
    for name, value in values.items():
        if type(value) is float and 0 < value < math.inf:
            found[name] = FloatDistribution(value / factor, value * factor, log=True)
        elif type(value) is int and value > 0:
            found[name] = IntDistribution(math.ceil(value / factor), int(value * factor), log=True)
    if not found:
        raise InputError(f"--around {key}: holds no positive number")
    return found


def _node(config: DictConfig, path: str, key: str) -> DictConfig:
    node = OmegaConf.select(config, path) if path else config
    if not isinstance(node, DictConfig):
        raise InputError(f"unknown setting {key}: the config has no node {path}")
    return node


def _settings(node: DictConfig) -> dict[str, Any]:
    """A node's values, over the defaults of its constructor."""
    target = target_of(node)
    parameters = inspect.signature(target).parameters.values() if target else ()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    return defaults | {str(name): value for name, value in node.items() if not str(name).startswith("_")}


def _current(config: DictConfig, key: str) -> Any:
    parent, _, name = key.replace("/", ".").rpartition(".")
    settings = _settings(_node(config, parent, key))
    if name not in settings:
        raise InputError(f"unknown setting {key}; {suggestion(name, settings)}")
    if isinstance(settings[name], DictConfig):
        raise InputError(f"{key} is a node, and tune searches settings; `aerozoo eval` compares nodes")
    return settings[name]
