"""What every task shares: a model, an optimiser and its schedule."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import nn

from zoo.structures.boxes import Image
from zoo.validation import check_choice, check_number

SCHEDULES = ("cosine", "constant")
DEFAULT_OPTIMIZER = partial(torch.optim.AdamW, lr=3e-4, weight_decay=0.01)


class Task(LightningModule):
    """Losses and metrics around `model`, the network that is saved.

    A subclass sets `name`, and logs the metric `monitor` in validation; the weights with its highest value
    are saved. `batch_format`, if set, must match the data module's. `optimizer` is called with parameters.
    """

    name: str
    monitor: str
    batch_format: str | None = None

    def __init__(
        self,
        model: nn.Module,
        optimizer: Callable[..., torch.optim.Optimizer] = DEFAULT_OPTIMIZER,
        schedule: str = "cosine",
        warmup: float = 0.03,
    ) -> None:
        super().__init__()
        self.model = model
        self.make_optimizer = optimizer
        self.schedule = check_choice("task.schedule", schedule, SCHEDULES)
        self.warmup = check_number("task.warmup", warmup, 0)

    def draw_predictions(self, batch: Any) -> Image | None:
        """The model's predictions drawn on a validation batch, for a task that has images."""
        return None

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        """Weight decay acts on matrices and kernels only. `warmup` is a fraction of all steps."""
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
