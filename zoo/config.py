"""Hydra composition and instantiation, with Hydra's errors turned into one-line `InputError`s."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from zoo.errors import InputError, first_line

CONFIG_MODULE = "zoo.conf"
ENTRY_POINT_GROUP = "aerozoo.nodes"
SEARCH_PATH_KEY = "hydra.searchpath"
_SYNONYMS = {
    **dict.fromkeys(("ckpt", "ckpt_path", "resume_from_checkpoint"), "resume"),
    **dict.fromkeys(("checkpoint", "weights"), "init"),
    "epochs": "max_epochs",
    "learning_rate": "lr",
    "schedule": "scheduler",
}
"""Other tools' names for settings."""


@cache
def _node_packages() -> EntryPoints:
    return entry_points(group=ENTRY_POINT_GROUP)


class _EntryPointSearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for entry in _node_packages():
            search_path.append(entry.name, f"pkg://{entry.module}")


def register_node_packages() -> None:
    """Add to Hydra's search path the config packages that `aerozoo.nodes` entry points name."""
    Plugins.instance().register(_EntryPointSearchPath)


def override_key(override: str) -> str:
    """The key of `key=value`, without a leading `+` or `~`."""
    return override.partition("=")[0].lstrip("+~")


def search_path_overrides(overrides: Sequence[str]) -> list[str]:
    """Those of `overrides` that extend the search path. Every config that a command composes needs them."""
    return [override for override in overrides if override_key(override) == SEARCH_PATH_KEY]


@contextmanager
def _initialized() -> Iterator[None]:
    """Hydra on this package's configs. The state of the user's own Hydra app is restored afterwards."""
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    register_node_packages()
    try:
        with explained(), hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = outer


def nodes(overrides: Sequence[str] = ()) -> dict[str, list[str]]:
    """Every config group with its nodes' names, from the whole search path, which `overrides` may extend."""
    with _initialized():
        loader: Any = GlobalHydra.instance().config_loader()
        extra = search_path_overrides(overrides)
        # The loader copies its repository at each call, which is slow, and needed only to extend the path.
        options = (
            partial(loader.get_group_options, overrides=extra)
            if extra
            else loader.repository.get_group_options
        )
        groups = {
            name: sorted(options(name)) for name in sorted({*options("", ObjectType.GROUP)} - {"hydra"})
        }
    return {name: members for name, members in groups.items() if members}


def walk(node: Any, parent: str = "") -> Iterator[tuple[str, Any]]:
    """Every dotted key of a plain config with its value, parents first. A list counts as one value."""
    for name, value in node.items() if isinstance(node, Mapping) else ():
        yield f"{parent}{name}", value
        yield from walk(value, f"{parent}{name}.")


def nearest_key(key: str, known: Iterable[str]) -> str | None:
    """The one of `known` that a mistyped or misplaced `key` most likely means."""
    keys, name = [one for one in known if one != key], key.rpartition(".")[2]
    for wanted in (_SYNONYMS.get(name), name):
        if same := [one for one in keys if one.rpartition(".")[2] == wanted]:
            return wanted if wanted in same else get_close_matches(key, same, 1, 0)[0]
    return next(iter(get_close_matches(key, keys, 1, 0.8 if "." in key else 0.7)), None)


def _unknown_setting(key: str, error: Exception) -> str:
    node = getattr(error.__cause__, "parent_node", None)
    config = OmegaConf.to_container(node._get_root()) if isinstance(node, DictConfig) else {}
    nearest = nearest_key(key, (path for path, _ in walk(config) if not path.startswith("hydra")))
    hints = [f"the nearest is {nearest}"] if nearest else []
    if "." in key:
        hints.append(f"to pass a constructor's own argument, write +{key}=...")
    return "; ".join([f"unknown setting {key}", *hints])


def _explain(error: Exception) -> str:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file and error.options:
        group, _, name = error.missing_cfg_file.rpartition("/")
        return f"unknown node {group}={name}; choose from {', '.join(error.options)}"
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} has no default; set it with {error.full_key}=..."
    if unused := re.match(r"Could not override '([^']+)'\.\s+(No match|Did you mean)", str(error)):
        meant = re.search(r"Did you mean to override (.*)\?", str(error))
        return f"{unused[1]}= has no effect here: " + (
            f"write {meant[1]}=" if meant else "nothing takes that node"
        )
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        return _unknown_setting(unknown[1], error)
    if twice := re.match(r"Multiple values for (\S+)\. ", str(error)):
        return (
            f"+{twice[1]} has no effect, since that group is there already; write {twice[1]}=... without a +"
        )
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
    """Compose `conf/NAME.yaml` with `key=value` overrides, also from inside the user's own Hydra app."""
    with _initialized():
        config = hydra.compose(name, list(overrides))
        drop_replaced_arguments(config, overrides)
    return config


def chosen_nodes(name: str, overrides: Sequence[str] = ()) -> dict[str, str | None]:
    """The node of each group in `compose(name, overrides)`, such as `{"ffn": "kan"}`."""
    with _initialized():
        return dict(hydra.compose(name, list(overrides), return_hydra_config=True).hydra.runtime.choices)


def target_of(node: Any) -> Any:
    """The class that a node's `_target_` names, or None. `build` reports one that cannot be imported."""
    if not isinstance(node, DictConfig) or "_target_" not in node:
        return None
    try:
        return hydra.utils.instantiate({"_target_": node._target_, "_partial_": True}).func
    except InstantiationException:
        return None


def drop_replaced_arguments(config: DictConfig, overrides: Sequence[str]) -> None:
    """After `NODE._target_=CLASS`, remove the arguments that the node's YAML holds for the replaced class.

    A class that accepts all of them keeps them. Any other gets those that it requires or `overrides` set.
    """
    keys = [override_key(override) for override in overrides]
    for path in (key.removesuffix("._target_") for key in keys if key.endswith("._target_")):
        node = OmegaConf.select(config, path)
        try:
            parameters = inspect.signature(target_of(node)).parameters
        except (TypeError, ValueError):
            continue
        explicit = {key.split(".")[path.count(".") + 1] for key in keys if key.startswith(f"{path}.")}
        inherited = {name for name in node if not name.startswith("_")} - explicit
        if inherited <= parameters.keys() or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            continue
        with open_dict(node):
            for name in inherited - {name for name, p in parameters.items() if p.default is p.empty}:
                del node[name]


def build(node: Any, **arguments: Any) -> Any:
    """Instantiate a node. Its lists and mappings arrive as plain Python ones."""
    with explained():
        return hydra.utils.instantiate(node, _convert_="all", **arguments)


def resolved(config: DictConfig) -> Any:
    """A composed config as plain values, for a run's record."""
    with explained():
        return OmegaConf.to_container(config, resolve=True)


def quoted(override: str, *keys: str) -> str:
    """Quote `key=value` if its key is among `keys`, so that a path's spaces and brackets need no escaping."""
    key, _, value = override.partition("=")
    if key not in keys or value == "null" or value.startswith(("'", '"')):
        return override
    path = os.path.expanduser(value)  # noqa: PTH111 (a Path drops the ./ that sets a folder apart from a name)
    return f"{key}={QuotedString(path, Quote.single).with_quotes()}"
