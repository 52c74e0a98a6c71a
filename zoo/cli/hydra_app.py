"""Running a command as a Hydra application, with its sweeps and launchers."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from zoo.cli import exit_on_input_error
from zoo.errors import file_errors

if TYPE_CHECKING:
    from omegaconf import DictConfig


def run_hydra(name: str, arguments: Sequence[str], job: Callable[["DictConfig"], None]) -> None:
    """Call `job` with `conf/NAME.yaml` as `arguments` compose it, once for each point of a sweep."""
    import hydra

    from zoo.config import CONFIG_MODULE, explained, register_node_packages

    command = list(sys.argv)

    def run(config: "DictConfig") -> None:
        sys.argv = command  # DDP starts its other ranks by running the user's command again
        with exit_on_input_error(), file_errors():  # here, or Hydra adds a report of its own
            job(config)

    register_node_packages()
    with _hydra_inputs(arguments), explained(), file_errors():
        hydra.main(f"pkg://{CONFIG_MODULE}", name, version_base="1.3")(run)()


@contextmanager
def _hydra_inputs(arguments: Sequence[str]) -> Iterator[None]:
    """`hydra.main` takes its arguments from `sys.argv`, and raises errors only with `HYDRA_FULL_ERROR=1`."""
    argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = [argv[0], *arguments], "1"
    try:
        yield
    finally:
        sys.argv = argv
        if full_error is None:
            del os.environ["HYDRA_FULL_ERROR"]
        else:
            os.environ["HYDRA_FULL_ERROR"] = full_error
