"""Atomic checkpoint writes, so that a killed process never leaves a truncated file."""

import os
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from zoo.io.ownership import partial_path


class AtomicCheckpoints(TorchCheckpointIO):
    """Writes a checkpoint beside its target, then renames it.

    Lightning's default writes to the system's temporary folder first. If that is on another file system, the
    move becomes a copy over the old checkpoint, which is not atomic.
    """

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | os.PathLike[str], storage_options: Any = None
    ) -> None:
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial_path(target).open("wb") as file:
            torch.save(checkpoint, file)
        partial_path(target).replace(target)
