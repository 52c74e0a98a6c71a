"""Hydra composition and instantiation, with Hydra's failures turned into one clear line."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from zoo.errors import InputError, first_line

CONFIG_MODULE = "zoo.conf"


def nodes() -> dict[str, list[str]]:
    """Every config group, with the names of its nodes."""
    groups = {
        group.name: sorted(n.name.removesuffix(".yaml") for n in group.iterdir() if n.name.endswith(".yaml"))
        for group in files(CONFIG_MODULE).iterdir()
        if group.is_dir()
    }
    return {name: members for name, members in sorted(groups.items()) if members}


def _explain(error: Exception) -> str:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file and error.options:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return f"unknown node {group}={name}; choose from {', '.join(error.options)}"
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} has no default; set it with {error.full_key}=..."
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        return f"unknown setting {unknown[1]}; to pass a constructor's own argument, write +{unknown[1]}=..."
    return first_line(error)


@contextmanager
def explained(*others: type[Exception]) -> Iterator[None]:
    """Raise an `InputError` in the place of Hydra's and OmegaConf's own exceptions, and of `others`."""
    caught: tuple[type[Exception], ...] = (HydraException, OmegaConfBaseException, *others)
    try:
        yield
    except InstantiationException as error:
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"{first_line(error).rstrip(':')}: {first_line(cause)}") from error
    except caught as error:
        raise InputError(_explain(error)) from error


def compose(name: str, overrides: Sequence[str] = ()) -> DictConfig:
    """Compose `conf/NAME.yaml` with `key=value` words, also from inside the user's own Hydra app."""
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with explained(), hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
            return hydra.compose(name, list(overrides))
    finally:
        GlobalHydra.instance().hydra = outer


def build(node: Any, **arguments: Any) -> Any:
    """Instantiate a node. Its lists and mappings arrive as plain Python ones."""
    with explained():
        return hydra.utils.instantiate(node, _convert_="all", **arguments)


def resolved(config: DictConfig) -> Any:
    """A composed config as plain values, for a run's record."""
    with explained():
        return OmegaConf.to_container(config, resolve=True)


def quoted(word: str, *keys: str) -> str:
    """Quote `key=value` if its key is among `keys`, so that a path's spaces and brackets need no escaping."""
    key, _, value = word.partition("=")
    if key not in keys or value == "null" or value.startswith(("'", '"')):
        return word
    path = os.path.expanduser(value)  # noqa: PTH111 (a Path drops the ./ that sets a folder apart from a name)
    return f"{key}={QuotedString(path, Quote.single).with_quotes()}"
