"""`aerozoo train`, which is also `python train.py`: a Hydra application, with its sweeps and launchers."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from zoo.cli.hydra_app import run_hydra
from zoo.errors import InputError

if TYPE_CHECKING:
    from omegaconf import DictConfig


def train(context: typer.Context) -> None:
    """Train a model: KEY=VALUE words, -m for a sweep, --help for every node and setting."""
    run_hydra("train", _with_resumed(context.args), _job)


def _with_resumed(arguments: list[str]) -> list[str]:
    """`resume=RUN` stands for that run's own words. Folder names are quoted for Hydra's grammar."""
    from zoo.config import quoted
    from zoo.training.run_folder import PATH_KEYS, resumed_overrides

    words = [quoted(word, *PATH_KEYS) for word in arguments]
    run = next((w.removeprefix("resume=").strip("'\"") for w in arguments if w.startswith("resume=")), "null")
    if run == "null":
        return words
    folder = Path(run).expanduser()
    for out in (word.removeprefix("out=").strip("'\"") for word in arguments if word.startswith("out=")):
        if Path(out).expanduser().resolve() != folder.resolve():
            raise InputError(
                f"resume={run} goes on in its own folder; for a new run in {out}, use init={run}"
            )
    return [*resumed_overrides(folder, words), *words, quoted(f"out={run}", "out")]


def _job(config: "DictConfig") -> None:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode

    from zoo.training.runner import train as run

    job = HydraConfig.get()
    folder = run(config, Path(job.runtime.output_dir), list(job.overrides.task), job.mode == RunMode.MULTIRUN)
    if os.environ.get("LOCAL_RANK", "0") == "0":
        print(folder)
