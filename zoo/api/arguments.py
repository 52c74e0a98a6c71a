"""Sorting a factory's arguments into a Hydra config, prebuilt objects and constructor arguments."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from omegaconf import DictConfig, OmegaConf

from zoo.api.names import Name, name_overrides, suggestion
from zoo.config import build, explained, nodes, override_key, target_of
from zoo.errors import InputError, first_line

_INTERFACES = {
    "tracker": ("start", "update"),
    "detector": ("__call__", "names"),
    "embedder": ("__call__",),
    "association": ("update", "reset"),
}
"""The groups that accept a prebuilt object, and the attributes that it needs."""


@dataclass(frozen=True)
class Parts:
    """A composed `config`, and what the keywords add to it."""

    config: DictConfig
    objects: dict[str, Any] = field(default_factory=dict)
    """Prebuilt objects, by group."""
    arguments: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Constructor arguments, by group."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Top-level settings."""

    def build(self, group: str) -> Any:
        """The user's object for `group`, or else its node, instantiated."""
        if group in self.objects:
            return self.objects[group]
        if not (arguments := self.arguments.get(group)):
            return build(self.config[group])
        # Bound afterwards, since Hydra would copy an argument that is a dataclass into a config.
        constructor = build(self.config[group], _partial_=True, **dict.fromkeys(arguments))
        try:
            return constructor(**arguments)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"{group}: {first_line(error)}") from error


def parse(
    compose: Callable[[Sequence[str]], DictConfig],
    groups: Sequence[str],
    positional: Sequence[Name],
    keywords: Mapping[str, Any],
    settings: Sequence[str] = (),
) -> Parts:
    """Read a factory's call. Its name, and keywords that are no group or setting, apply to `groups[0]`."""
    main, (name, overrides) = groups[0], _split(positional)
    selected = {group: keywords[group] for group in groups if group in keywords}
    if name is not None:
        if main in selected:
            raise InputError(f"{main} is given twice: as {os.fspath(name)!r} and as a keyword")
        selected[main] = name
    keys, objects = {override_key(override) for override in overrides}, {}
    known = nodes(overrides) if selected else {}
    for group, value in selected.items():
        value = "none" if value is None and "none" in known[group] else value
        if isinstance(value, str | os.PathLike):
            overrides = [*name_overrides(group, value, known[group], group in keys), *overrides]
            continue
        objects[group] = _check_object(group, value)
        if unused := sorted(key for key in keys if key.partition(".")[0] == group):
            raise InputError(f"the override of {unused[0]} has no effect, since {group} is a prebuilt object")
    config = compose(overrides)

    top_level = {key: keywords[key] for key in settings if key in keywords}
    arguments = {key: value for key, value in keywords.items() if key not in (*groups, *settings)}
    keys = {override_key(override) for override in overrides}
    if twice := sorted(keys & {*top_level, *(f"{main}.{key}" for key in arguments)}):
        raise InputError(f"{twice[0]} is given twice; keep one")
    if arguments:
        accepted = [] if main in objects else _parameters(config[main])
        for key in arguments:
            if accepted is not None and key not in accepted:
                raise InputError(_unknown(key, config, groups[1:], [*accepted, *groups, *settings]))
    return Parts(config, objects, {main: arguments}, top_level)


def _split(positional: Sequence[Name]) -> tuple[Name | None, list[str]]:
    """The name, if the first argument is one, and the overrides."""
    name, overrides = None, []
    for index, argument in enumerate(positional):
        if not isinstance(argument, str | os.PathLike):
            raise InputError(
                f'expected a name or a "key=value" override, not {type(argument).__name__}; '
                "pass a prebuilt object as a keyword"
            )
        if isinstance(argument, str) and _is_override(argument):
            overrides.append(argument)
        elif index:
            raise InputError(f'{os.fspath(argument)!r} is not "key=value"; only the first argument is a name')
        else:
            name = argument
    return name, overrides


def _is_override(text: str) -> bool:
    """A sweep's run folders have "=" in their names, and "~key" deletes a key."""
    if text.startswith(("/", "./", "../", "~/")) or os.path.lexists(text):
        return False
    return "=" in text or text.startswith("~")


def _check_object(group: str, value: Any) -> Any:
    needs = _INTERFACES.get(group, ())
    if not needs or isinstance(value, type) or not all(hasattr(value, name) for name in needs):
        other = f" or an object with {' and '.join(needs)}" if needs else ""
        given = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise InputError(f"{group} must be a name{other}, not {given}")
    return value


def _parameters(node: DictConfig) -> list[str] | None:
    """The keywords that a node's constructor accepts; None if it accepts any."""
    target, names = target_of(node), list[str]()
    if target is None:
        return None
    # A constructor with **options is taken to pass them on to its base class.
    bases = [base for base in getattr(target, "__mro__", ())[:-1] if "__init__" in vars(base)]
    for constructor in bases or [target]:
        parameters = inspect.signature(constructor).parameters.values()
        names += [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            return list(dict.fromkeys(names))
    return None


def _unknown(key: str, config: DictConfig, others: Sequence[str], accepted: Sequence[str]) -> str:
    for group in others:
        with explained():
            node = OmegaConf.to_container(config[group])
        if isinstance(node, dict) and key in node:
            return f'unknown keyword {key!r}; for the {group}\'s, pass the override "{group}.{key}=..."'
    return f"unknown keyword {key!r}; {suggestion(key, accepted)}"
