"""A training's run on Weights & Biases: its identity, its summary and its model artifact."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import WandbLogger
from omegaconf import DictConfig, open_dict

from zoo.config import build, explained, target_of
from zoo.hub.checkpoints import RUN_WEIGHTS
from zoo.validation import check_bool

MAX_TAG = 64


def wandb_node(config: DictConfig) -> DictConfig | None:
    """The W&B logger among `config.logger`, if there is one."""
    return next((node for node in config.logger.values() if target_of(node) is WandbLogger), None)


def identify(
    node: DictConfig, folder: Path, swept: Sequence[str], tags: Sequence[str], earlier: Mapping[str, Any]
) -> None:
    """Fill in the `id`, `name`, `group` and `tags` that `node` leaves unset.

    A resumed run keeps those in its `earlier` config. A sweep's job is named by its `swept` overrides.
    """
    own = {
        "id": secrets.token_hex(4),
        "name": " ".join(swept) or folder.resolve().name,
        "group": folder.resolve().parent.name if swept else None,
        "tags": [tag[:MAX_TAG] for tag in tags],
    }
    stored: Mapping[str, Any] = earlier.get("logger", {}).get(node._key(), {})
    with open_dict(node):
        for key, value in own.items():
            if node.get(key) is None:
                node[key] = stored.get(key) or value
        # Hydra reads `name=3` as a number and `tags=a` as a string, both of which W&B rejects.
        node.tags = [str(tag) for tag in ([node.tags] if isinstance(node.tags, str | int) else node.tags)]
        node.update({key: str(node[key]) for key in ("id", "name", "group") if node[key] is not None})


def build_wandb(node: DictConfig, **arguments: Any) -> WandbLogger:
    """The logger. Lightning's own `log_model` is off: it fails offline, and uploads the optimiser's state."""
    check_bool("logger.wandb.log_model", node.get("log_model", False))
    logger: WandbLogger = build(node, log_model=False, **arguments)
    return logger


@contextmanager
def wandb_run() -> Iterator[None]:
    """Report W&B's errors in one line, and end its run, or a sweep's next job would be added to it."""
    import wandb

    exit_code = 1
    try:
        with explained(wandb.Error):  # it logs in only when training starts
            yield
        exit_code = 0
    finally:
        wandb.finish(exit_code)


def log_model(logger: WandbLogger, folder: Path, metadata: Mapping[str, Any]) -> None:
    """Add the run's best weights as the next version of the artifact `model-ID`."""
    import wandb

    name = re.sub(r"[^\w.-]", "_", f"model-{logger.experiment.id}", flags=re.ASCII)
    artifact = wandb.Artifact(name, "model", metadata=dict(metadata))
    artifact.add_file(str(folder / RUN_WEIGHTS))
    logger.experiment.log_artifact(artifact)
