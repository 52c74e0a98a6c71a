"""What every task shares: a model, an optimiser and its schedule."""

import math
from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import nn

from zoo.errors import InputError
from zoo.structures.boxes import Image

SCHEDULES = ("cosine", "constant")


class Task(LightningModule):
    """Losses and metrics around `model`, the network that is saved.

    A subclass names itself in `name`, and logs `monitor` in validation: the highest value picks the weights.
    """

    name: str
    monitor: str

    def __init__(
        self,
        model: nn.Module,
        optimizer: Callable[..., torch.optim.Optimizer],
        schedule: str = "cosine",
        warmup: float = 0.03,
    ) -> None:
        super().__init__()
        if schedule not in SCHEDULES:
            raise InputError(f"unknown task.schedule={schedule}; choose from {', '.join(SCHEDULES)}")
        self.model = model
        self.make_optimizer, self.schedule, self.warmup = optimizer, schedule, warmup

    def picture(self, batch: Any) -> Image | None:
        """The model's predictions drawn on a validation batch, for a task that has images."""
        return None

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        """Weight decay acts on matrices and kernels only. `warmup` is a share of all steps."""
        trained = [p for p in self.parameters() if p.requires_grad]
        optimizer = self.make_optimizer(
            [
                {"params": [p for p in trained if p.ndim > 1], "name": "lr/weights"},
                {"params": [p for p in trained if p.ndim <= 1], "name": "lr/biases", "weight_decay": 0.0},
            ]
        )
        steps = max(1.0, float(self.trainer.estimated_stepping_batches))

        def factor(step: int) -> float:
            decay = (1 + math.cos(math.pi * min(1, step / steps))) / 2 if self.schedule == "cosine" else 1
            return min(1, (step + 1) / (self.warmup * steps + 1)) * (0.01 + 0.99 * decay)

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
