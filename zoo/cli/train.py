"""`aerozoo train`, which is also `python train.py`: a Hydra application, with its sweeps and launchers."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from zoo.cli.hydra_app import run_hydra
from zoo.errors import InputError

if TYPE_CHECKING:
    from hydra.conf import ConfigSourceInfo
    from omegaconf import DictConfig


def train(context: typer.Context) -> None:
    """Train a model: KEY=VALUE overrides, -m for a sweep, --help for every node and setting."""
    run_hydra("train", _expand_resume(context.args), partial(_job, context.args))


def _expand_resume(arguments: list[str]) -> list[str]:
    """Add the stored overrides of `resume=RUN`, and quote paths for Hydra's grammar."""
    from zoo.config import quoted
    from zoo.training.run_folder import PATH_KEYS, resumed_overrides

    expanded = [quoted(argument, *PATH_KEYS) for argument in arguments]
    run = next(iter(_values(arguments, "resume")), "null")
    if run == "null":
        return expanded
    folder = Path(run).expanduser()
    for out in _values(arguments, "out"):
        if Path(out).expanduser().resolve() != folder.resolve():
            raise InputError(
                f"resume={run} continues in its own folder; for a new run in {out}, use init={run}"
            )
    # Hydra wants all overrides together, with options such as --config-dir before or after them.
    overrides = [i for i, argument in enumerate(expanded) if "=" in argument and not argument.startswith("-")]
    expanded.insert(overrides[-1] + 1, quoted(f"out={run}", "out"))
    return [*expanded[: overrides[0]], *resumed_overrides(folder, arguments), *expanded[overrides[0] :]]


def _values(arguments: list[str], key: str) -> list[str]:
    return [one.partition("=")[2].strip("'\"") for one in arguments if one.startswith(f"{key}=")]


def _job(arguments: list[str], config: "DictConfig") -> None:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode

    from zoo.config import drop_replaced_arguments, override_key
    from zoo.training.runner import train as run

    job = HydraConfig.get()
    overrides = [*job.overrides.task, *_search_path(job.runtime.config_sources)]
    drop_replaced_arguments(config, overrides)
    sweep = job.mode == RunMode.MULTIRUN
    varied = _swept_keys(arguments) if sweep else set()
    swept = [override for override in overrides if override_key(override) in varied]
    folder = run(config, Path(job.runtime.output_dir), overrides, sweep, swept, dict(job.runtime.choices))
    if os.environ.get("LOCAL_RANK", "0") == "0":
        print(folder)


def _swept_keys(arguments: list[str]) -> set[str]:
    from hydra.core.override_parser.overrides_parser import OverridesParser

    from zoo.config import override_key, quoted
    from zoo.training.run_folder import PATH_KEYS

    overrides = [quoted(one, *PATH_KEYS) for one in arguments if "=" in one and not one.startswith("-")]
    parser = OverridesParser.create()
    return {override_key(one) for one in overrides if parser.parse_override(one).is_sweep_override()}


def _search_path(sources: "list[ConfigSourceInfo]") -> list[str]:
    """`--config-dir` and `hydra.searchpath` as one override, which the run stores for `resume=`."""
    from hydra.core.override_parser.types import Quote, QuotedString

    from zoo.config import SEARCH_PATH_KEY

    urls = [
        f"{source.schema}://{Path(source.path).absolute() if source.schema == 'file' else source.path}"
        for source in sources
        if source.provider.endswith("command-line")
    ]
    listed = ",".join(QuotedString(url, Quote.single).with_quotes() for url in dict.fromkeys(urls))
    return [f"{SEARCH_PATH_KEY}=[{listed}]"] if urls else []
