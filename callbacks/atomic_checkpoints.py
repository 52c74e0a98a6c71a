"""Lightning checkpoints that a kill cannot cut."""

import os
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from zoo.io.ownership import partial_path


class AtomicCheckpoints(TorchCheckpointIO):
    """Lightning stages a file in the temporary folder, and from another disk copies it over the old one."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | os.PathLike[str], storage_options: Any = None
    ) -> None:
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial_path(target).open("wb") as file:
            torch.save(checkpoint, file)
        partial_path(target).replace(target)
