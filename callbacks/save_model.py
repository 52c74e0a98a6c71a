"""Keeping the best weights, in the form that every command loads."""

import math
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer

from zoo import notices
from zoo.callbacks.weight_average import WarmupEMA
from zoo.hub.checkpoints import RUN_WEIGHTS, ModelInfo
from zoo.models.weights import LIGHTNING_KEY, save_model
from zoo.tasks.base import Task


class SaveModel(Callback):
    """Writes `model.safetensors` whenever the task's `monitor` is at its best: the EMA, if there is one."""

    def __init__(self, info: ModelInfo) -> None:
        self.info = info
        self.best = -math.inf

    def on_train_batch_end(self, trainer: Trainer, task: LightningModule, *batch: Any) -> None:
        # Lightning validates when it is asked to stop, but not when it reaches max_steps.
        if 0 <= trainer.max_steps <= trainer.global_step:
            trainer.should_stop = True

    def on_validation_end(self, trainer: Trainer, task: LightningModule) -> None:
        assert isinstance(task, Task)
        score = float(trainer.callback_metrics.get(task.monitor, math.nan))
        if not trainer.sanity_checking and score >= self.best:
            self.best = score
            self._save(trainer, task)

    def on_train_end(self, trainer: Trainer, task: LightningModule) -> None:
        assert isinstance(task, Task)
        self.save_unvalidated(trainer, task)
        if self.best == -math.inf and task.monitor in trainer.callback_metrics and trainer.is_global_zero:
            notices.warn(
                f"{task.monitor} was NaN at every validation, so the last weights were saved; "
                "check the validation labels, and whether the loss diverged"
            )

    def save_unvalidated(self, trainer: Trainer, task: LightningModule) -> None:
        """Write the current weights, unless a validation has given a score that is not NaN."""
        assert isinstance(task, Task)
        if self.best == -math.inf:
            self._save(trainer, task)

    def _save(self, trainer: Trainer, task: Task) -> None:
        if trainer.is_global_zero:
            callbacks = trainer.callbacks  # type: ignore[attr-defined]
            saved = next((one.averaged_task for one in callbacks if isinstance(one, WarmupEMA)), task)
            save_model(saved.model, self.info, Path(trainer.default_root_dir, RUN_WEIGHTS))

    def on_save_checkpoint(self, trainer: Trainer, task: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint[LIGHTNING_KEY] = self.info.to_metadata()

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best = state["best"]
