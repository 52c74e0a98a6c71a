"""What every task shares: a model, an optimiser and its schedule."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import nn
from torch.optim.lr_scheduler import LRScheduler

from zoo.structures.boxes import Image
from zoo.tasks.parameters import freeze_parameters, frozen_norms, lr_scales, parameter_groups
from zoo.tasks.schedules import Clock, cosine
from zoo.tasks.time_limit import time_limit, time_used

DEFAULT_OPTIMIZER = partial(torch.optim.AdamW, lr=3e-4, weight_decay=0.01)


class Task(LightningModule):
    """Losses and metrics around `model`, the network that is saved.

    A subclass sets `name`, and logs the metric `monitor` in validation; the weights with its highest value
    are saved. `batch_format`, if set, must match the data module's.

    `optimizer` is called with parameter groups. `scheduler` is called with the optimiser, and with
    `total_steps` and `clock` if it takes them; it advances at every step. The other arguments are those of
    `zoo.tasks.parameters`.
    """

    name: str
    monitor: str
    batch_format: str | None = None

    def __init__(
        self,
        model: nn.Module,
        optimizer: Callable[..., torch.optim.Optimizer] = DEFAULT_OPTIMIZER,
        scheduler: Callable[..., LRScheduler] = cosine,
        freeze: str | Sequence[str] = (),
        backbone_lr_scale: float | str = "auto",
        layer_decay: float = 1.0,
    ) -> None:
        super().__init__()
        self.model = model
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        freeze_parameters(model, freeze or ())
        scales = lr_scales(model, backbone_lr_scale, layer_decay)
        self.lr_scales = {f"model.{name}": scale for name, scale in scales.items()}
        self._fix_frozen_statistics()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self._fix_frozen_statistics()
        return self

    def _fix_frozen_statistics(self) -> None:
        for layer in frozen_norms(self.model):
            layer.eval()

    def draw_predictions(self, batch: Any) -> Image | None:
        """The model's predictions drawn on a validation batch, for a task that has images."""
        return None

    def build_optimizer(self) -> torch.optim.Optimizer:
        """The optimiser of the trained parameters, each at its own learning rate."""
        optimizer = self.make_optimizer(parameter_groups(self, self.lr_scales))
        for group in optimizer.param_groups:
            if group["lr_scale"] != 1:
                group["lr"] *= group["lr_scale"]
        return optimizer

    def build_scheduler(
        self, optimizer: torch.optim.Optimizer, total_steps: float, clock: Clock | None = None
    ) -> LRScheduler:
        """The scheduler of a run of `total_steps`, and with a `clock` if it has a time limit."""
        taken = inspect.signature(self.make_scheduler).parameters
        offered = {"total_steps": total_steps, "clock": clock}
        return self.make_scheduler(optimizer, **{key: one for key, one in offered.items() if key in taken})

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        optimizer = self.build_optimizer()
        clock = partial(time_used, self.trainer) if time_limit(self.trainer) else None
        scheduler = self.build_scheduler(optimizer, max(1, self.trainer.estimated_stepping_batches), clock)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
