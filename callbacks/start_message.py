"""The line that a training starts with."""

import sys

from lightning import Callback, LightningModule, Trainer


class StartMessage(Callback):
    """Prints `text` on standard error, once the data and the loggers have been accepted."""

    def __init__(self, text: str) -> None:
        self.text = text

    def on_train_start(self, trainer: Trainer, task: LightningModule) -> None:
        if trainer.is_global_zero:
            print(self.text, file=sys.stderr)
