"""`aerozoo train`, which is also `python train.py`: a Hydra application, with its sweeps and launchers."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from unittest import mock

import typer

from zoo.cli import refusing
from zoo.errors import InputError, file_errors

if TYPE_CHECKING:
    from omegaconf import DictConfig


def train(context: typer.Context) -> None:
    """Train a model: KEY=VALUE words, -m for a sweep, --help for every node and setting."""
    import hydra

    from zoo.config import CONFIG_MODULE, explained

    command = list(sys.argv)
    application = hydra.main(f"pkg://{CONFIG_MODULE}", "train", version_base="1.3")(
        lambda config: _job(config, command)
    )
    # Hydra reads sys.argv, and prints failures itself unless it is asked for full errors.
    with (
        mock.patch.object(sys, "argv", [command[0], *_with_resumed(context.args)]),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
        explained(),
        file_errors(),
    ):
        application()


def _with_resumed(arguments: list[str]) -> list[str]:
    """`resume=RUN` stands for that run's own words. Folder names are quoted for Hydra's grammar."""
    from zoo.config import quoted
    from zoo.io.run_folder import resumed_words

    words = [
        quoted(word, "out", "resume", "init", "data.root", "data.clips", "data.unlabelled")
        for word in arguments
    ]
    run = next((w.removeprefix("resume=").strip("'\"") for w in arguments if w.startswith("resume=")), "null")
    if run == "null":
        return words
    folder = Path(run).expanduser()
    for out in (word.removeprefix("out=").strip("'\"") for word in arguments if word.startswith("out=")):
        if Path(out).expanduser().resolve() != folder.resolve():
            raise InputError(
                f"resume={run} goes on in its own folder; for a new run in {out}, use init={run}"
            )
    return [*resumed_words(folder, words), *words, quoted(f"out={run}", "out")]


def _job(config: "DictConfig", command: list[str]) -> None:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode

    from zoo.training import train as run

    job = HydraConfig.get()
    # DDP starts its other ranks by running the user's command again, which would begin a sweep anew.
    sys.argv = command
    if (
        job.mode == RunMode.MULTIRUN
        and config.trainer.devices != 1
        and config.trainer.strategy in ("auto", "ddp")
    ):
        config.trainer.strategy = "ddp_spawn"
    with refusing(), file_errors():  # here, or Hydra adds a report of its own
        folder = run(config, Path(job.runtime.output_dir), list(job.overrides.task))
    if os.environ.get("LOCAL_RANK", "0") == "0":
        print(folder)
