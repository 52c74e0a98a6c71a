"""Checkpoints between validations: at an interval, and on a stop signal."""

import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from zoo.callbacks.save_model import SaveModel
from zoo.training.run_folder import LAST
from zoo.validation import check_number

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class SaveProgress(Checkpoint):
    """Writes `last.ckpt` every `minutes`, and on Ctrl-C or termination. A second signal stops at once.

    A signal waits for the end of the step, since halfway through an update the weights are inconsistent.
    Lightning runs a `Checkpoint` after the other callbacks, so an EMA includes the step that is saved.
    """

    def __init__(self, minutes: float = 10.0) -> None:
        self.minutes = check_number("callbacks.progress.minutes", minutes, 0, 10**6)
        self._received: int | None = None
        self._handlers: dict[int, Any] = {}

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        self._saved_at = time.monotonic()
        if threading.current_thread() is threading.main_thread():
            handled = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
            self._handlers = {number: signal.signal(number, self._defer) for number in handled}

    def _defer(self, number: int, _: object) -> None:
        self._received = number
        self._restore()

    def _restore(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def on_train_batch_end(self, trainer: Trainer, task: LightningModule, *batch: Any) -> None:
        is_last = trainer.is_last_batch or 0 <= trainer.max_steps <= trainer.global_step
        if is_last or trainer.fit_loop._should_accumulate():
            return  # the epoch's end saves; and accumulated gradients are in no checkpoint
        is_due = time.monotonic() - self._saved_at >= 60 * self.minutes
        if self._on_any_rank(trainer, is_due or self._received is not None):
            self._save(trainer, task)
            self._stop_if_signalled(trainer)

    def on_train_epoch_start(self, trainer: Trainer, task: LightningModule) -> None:
        self._stop_if_signalled(trainer)

    def on_save_checkpoint(self, trainer: Trainer, task: LightningModule, checkpoint: dict[str, Any]) -> None:
        self._saved_at = time.monotonic()

    def on_train_end(self, trainer: Trainer, task: LightningModule) -> None:
        self._restore()
        self._stop_if_signalled(trainer)  # or a sweep would continue with its next job

    def on_exception(self, trainer: Trainer, task: LightningModule, exception: BaseException) -> None:
        self._restore()
        # A signal to the whole process group also ends the loader's workers, and the next batch never comes.
        workers_died = isinstance(exception, RuntimeError) and "DataLoader worker" in str(exception)
        if self._received is not None and workers_died and trainer.world_size == 1:
            self._save(trainer, task)
            self._stop_if_signalled(trainer)

    def _save(self, trainer: Trainer, task: LightningModule) -> None:
        trainer.save_checkpoint(Path(trainer.default_root_dir, LAST), weights_only=False)
        for callback in trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, SaveModel):
                callback.save_unvalidated(trainer, task)
        for logger in trainer.loggers:
            logger.save()

    def _stop_if_signalled(self, trainer: Trainer) -> None:
        if self._on_any_rank(trainer, self._received is not None):
            if trainer.is_global_zero:
                folder = trainer.default_root_dir
                print(f"Stopped after step {trainer.global_step}; resume={folder} continues", file=sys.stderr)
            raise SystemExit(128 + (self._received or signal.SIGINT))

    @staticmethod
    def _on_any_rank(trainer: Trainer, decision: bool) -> bool:
        return trainer.strategy.reduce_boolean_decision(decision, all=False)
