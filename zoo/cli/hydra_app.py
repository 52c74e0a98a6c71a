"""Running a command as a Hydra application, with its sweeps and launchers."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from unittest import mock

from zoo.cli import refusing
from zoo.errors import file_errors

if TYPE_CHECKING:
    from omegaconf import DictConfig


def run_hydra(name: str, words: Sequence[str], job: Callable[["DictConfig"], None]) -> None:
    """Call `job` with `conf/NAME.yaml` as `words` compose it, once for each point of a sweep."""
    import hydra

    from zoo.config import CONFIG_MODULE, explained

    command = list(sys.argv)

    def run(config: "DictConfig") -> None:
        sys.argv = command  # DDP starts its other ranks by running the user's command again
        with refusing(), file_errors():  # here, or Hydra adds a report of its own
            job(config)

    # Hydra reads sys.argv, and prints failures itself unless it is asked for full errors.
    with (
        mock.patch.object(sys, "argv", [command[0], *words]),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
        explained(),
        file_errors(),
    ):
        hydra.main(f"pkg://{CONFIG_MODULE}", name, version_base="1.3")(run)()
