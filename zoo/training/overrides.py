"""What a run's overrides change, and the check that each of them has an effect."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from omegaconf import DictConfig, OmegaConf
from torch import nn

from zoo.config import (
    chosen_nodes,
    compose,
    nearest_key,
    override_key,
    search_path_overrides,
    target_of,
    walk,
)
from zoo.errors import InputError

_READ_BY_RUNNER = (
    *("out", "resume", "init", "test", "overwrite", "seed"),
    *("trainer", "callbacks", "logger", "data", "model", "task"),
)
_SET_IN_CODE = {
    "trainer.logger": "logger=",
    "trainer.callbacks": "+callbacks.NAME._target_=",
    "trainer.default_root_dir": "out=",
    "backbone.strides": "model.strides=, where the model has it",
    "task.model": "model.NAME=",
}
_PARTS = ("mixer", "pooling", "activation", "ffn")
_INTERPOLATION = re.compile(r"\$\{\s*(?:oc\.\w+:\s*)?(\.*)([\w.]+)")


class RunOverrides:
    """The `overrides` that composed a training config. `choices` is the node of each group, if known."""

    def __init__(self, overrides: Sequence[str], choices: Mapping[str, str | None] | None = None) -> None:
        self.overrides = list(overrides)
        choices = chosen_nodes("train", overrides) if choices is None else choices
        self.choices = {group: node for group, node in choices.items() if node and group[:6] != "hydra/"}
        has_network = any(group.startswith("task/network") for group in self.choices)
        self._selectors = ["task", "detector"] if has_network else ["task"]

    @cached_property
    def defaults(self) -> DictConfig:
        """The config of the same task with nothing else set."""
        selected = [f"{group}={self.choices[group]}" for group in self._selectors if group in self.choices]
        return compose("train", [*search_path_overrides(self.overrides), *selected])

    def used_choices(self, config: DictConfig) -> dict[str, str]:
        """The `choices` that have an effect on `config`."""
        read = _read_keys(OmegaConf.to_container(config))
        return {
            group: node
            for group, node in self.choices.items()
            if "/" not in group
            and (group not in config or group in self._selectors or _overlaps(group, read))
        }

    def sets(self, config: DictConfig, key: str) -> bool:
        """Whether an override or a preset sets `key`, or anything that it refers to."""
        keys = _read_keys(OmegaConf.to_container(config), [key])
        ours, defaults = (dict(walk(OmegaConf.to_container(one))) for one in (config, self.defaults))
        named = any(_overlaps(_key(override), keys) for override in self.overrides)
        return named or any(ours.get(one) != defaults.get(one) for one in keys)

    def check_read(self, config: DictConfig, accepted: Sequence[str] | None = None) -> None:
        """Refuse a key that nothing reads. A resumed run's stored overrides are `accepted` as they are."""
        plain: Any = OmegaConf.to_container(config)
        read = _read_keys(plain)
        keys = [_key(one) for one in self.overrides if one not in (accepted or ()) and one[0] != "~"]
        if accepted is None:  # a preset or a node's file can set keys too
            unread = [key for key in plain if not _overlaps(key, read)]
            keys += [key for key in unread if plain[key] != self._default(key)]
        for key in keys:
            group = key.partition(".")[0]
            if instead := next((hint for own, hint in _SET_IN_CODE.items() if _within(key, own)), None):
                raise InputError(f"{key} has no effect; use {instead}")
            if group in plain and key not in self._selectors and not _overlaps(key, read):
                raise InputError(self._unread(key, [one for one, _ in walk(plain) if _overlaps(one, read)]))
            is_argument = key != group and not key.endswith("_")
            if is_argument and target_of(config.get(group)) is nn.Identity:
                raise InputError(f"{key} has no effect with {group}={self.choices.get(group, 'none')}")

    def check_parts(self, config: DictConfig, model: nn.Module) -> None:
        """Refuse a chosen layer that the network, as its other settings shape it, has no place for."""
        for group in {_key(override).partition(".")[0] for override in self.overrides} & {*_PARTS}:
            part = target_of(config.get(group))
            is_layer = isinstance(part, type) and issubclass(part, nn.Module) and part is not nn.Identity
            if is_layer and not any(isinstance(layer, part) for layer in model.modules()):
                raise InputError(f"{group} has no effect: with these settings, the network has no such layer")

    def _default(self, key: str) -> Any:
        return dict(walk(OmegaConf.to_container(self.defaults))).get(key, ...)

    def _unread(self, key: str, read: Iterable[str]) -> str:
        context = [*self._selectors, *["backbone"] * key.startswith("mixer")]
        chosen = " ".join(f"{group}={self.choices[group]}" for group in context if group in self.choices)
        nearest = nearest_key(key, read)
        hint = f"; the nearest key is {nearest}" if nearest else ""
        return f"{key} has no effect: nothing in {chosen} reads it{hint}"


def _key(override: str) -> str:
    """The config key that an override writes: its package, if it has one."""
    return override_key(override).rpartition("@")[2].replace("/", ".")


def _within(key: str, parent: str) -> bool:
    return f"{key}.".startswith(f"{parent}.")


def _overlaps(key: str, keys: Iterable[str]) -> bool:
    return any(_within(key, other) or _within(other, key) for other in keys)


def _read_keys(config: Any, roots: Sequence[str] = _READ_BY_RUNNER) -> set[str]:
    """`roots`, and the keys of an unresolved `config` that their interpolations lead to."""
    references = [(key, target) for key, value in walk(config) for target in _references(key, value)]
    read = set(roots)
    while more := {target for key, target in references if _overlaps(key, read)} - read:
        read |= more
    return read


def _references(key: str, value: Any) -> Iterator[str]:
    for dots, target in () if isinstance(value, Mapping) else _INTERPOLATION.findall(str(value)):
        yield ".".join([*key.split(".")[: -len(dots)], target]) if dots else target
