"""An exponential moving average (EMA) of a task's weights."""

from functools import partial
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor


@torch.no_grad()
def _update(averaged: list[Tensor], current: list[Tensor], updates: Tensor, max_decay: float) -> None:
    """Update tensors of one dtype in place. Integer buffers, such as batch counts, are copied."""
    if averaged[0].is_floating_point():
        count = int(updates)
        torch._foreach_lerp_(averaged, current, 1 - min(max_decay, count / (count + 9)))
    else:
        torch._foreach_copy_(averaged, current)


class WarmupEMA(WeightAveraging):
    """Lightning's weight averaging, with the decay `min(decay, n / (n + 9))` after `n` updates.

    Without that warm-up, a short run's average would still be mostly its random initialisation.
    Validation uses the average. A checkpoint has it in `state_dict`, and the raw weights in
    `current_model_state`.
    """

    def __init__(self, decay: float = 0.999) -> None:
        super().__init__(multi_avg_fn=partial(_update, max_decay=decay))
        self._validating = False

    @property
    def averaged_task(self) -> Any:
        """The copy of the task that holds the average, outside a validation epoch."""
        assert self._average_model is not None
        return self._average_model.module

    def on_fit_start(self, trainer: Trainer, task: LightningModule) -> None:
        # Lightning makes the copy before the task is moved to its device and precision.
        assert self._average_model is not None
        self._average_model.to(next(task.parameters()))

    def on_validation_epoch_start(self, trainer: Trainer, task: LightningModule) -> None:
        super().on_validation_epoch_start(trainer, task)
        task.eval()  # again, for layers such as DiTAC that tabulate their weights on entering eval mode
        self._validating = True

    def on_validation_epoch_end(self, trainer: Trainer, task: LightningModule) -> None:
        super().on_validation_epoch_end(trainer, task)
        self._validating = False

    def on_exception(self, trainer: Trainer, task: LightningModule, exception: BaseException) -> None:
        # Validation swaps the two sets of weights, and a checkpoint written now must not.
        if self._validating:
            self.on_validation_epoch_end(trainer, task)


def migrate_version_1(checkpoint: dict[str, Any]) -> None:
    """Convert a detector's `last.ckpt` from the older checkpoint format to `WarmupEMA`'s, in place.

    The older one has the average under `model.` and the raw weights under `learner.`. The optimiser's state
    needs no change, since its parameters are in the same order.
    """
    state, steps = checkpoint["state_dict"], checkpoint["global_step"]
    if raw := [name for name in state if name.startswith("learner.")]:
        checkpoint["current_model_state"] = {
            name.replace("learner.", "model.", 1): state.pop(name) for name in raw
        }
        checkpoint["averaging_state"] = {"n_averaged": torch.tensor(steps)}
        checkpoint["callbacks"][WarmupEMA.__qualname__] = {"latest_update_step": steps}
