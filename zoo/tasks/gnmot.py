"""Training GNMOT: each graph network learns which edges join an object to itself."""

from typing import Any

import torch
from torch import Tensor

from zoo.models.gnmot import Gnmot
from zoo.tasks.base import Task
from zoo.tasks.losses import ClassLoss, binary, cross_entropy

Batch = dict[str, list[Tensor]]
"""For `motion`, and for `appearance` where there are images: a network's inputs, then the edges' truth."""


class GnmotTask(Task):
    """`class_loss` on the edges. `val/f1` is the mean of the graphs' F1 scores at probability 0.5."""

    name = "gnmot"
    monitor = "val/f1"
    batch_format = "association graphs"
    model: Gnmot

    def __init__(self, model: Gnmot, class_loss: ClassLoss = cross_entropy, **options: Any) -> None:
        super().__init__(model, **options)
        self.class_loss = class_loss

    def _logits(self, batch: Batch) -> dict[str, tuple[Tensor, Tensor]]:
        return {
            name: (getattr(self.model, name)(*part[:-1]).float(), part[-1]) for name, part in batch.items()
        }

    def training_step(self, batch: Batch, index: int) -> Tensor:
        losses = {name: binary(self.class_loss, *pair).mean() for name, pair in self._logits(batch).items()}
        self.log_dict(
            {f"train/{name}_loss": loss for name, loss in losses.items()}, prog_bar=True, batch_size=1
        )
        self.model.saw_pictures |= "appearance" in batch
        # DDP wants a gradient for every weight, also from a batch without images.
        unused = [] if "appearance" in batch else [0 * p.sum() for p in self.model.appearance.parameters()]
        return torch.stack([*losses.values(), *unused]).sum()

    def validation_step(self, batch: Batch, index: int) -> None:
        scores = {
            f"val/{name}_f1": 2 * truth[logits > 0].sum() / (truth.sum() + (logits > 0).sum()).clamp(min=1)
            for name, (logits, truth) in self._logits(batch).items()
        }
        scores[self.monitor] = torch.stack(list(scores.values())).mean()
        self.log_dict(scores, batch_size=1, sync_dist=True)
