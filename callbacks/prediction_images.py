"""Images of a model's predictions as it learns."""

from pathlib import Path
from typing import Any

import PIL.Image
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger

from zoo.tasks.base import Task


class PredictionImages(Callback):
    """Draws the first validation batch into the run's `pictures` folder, and into W&B."""

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        task: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if batch_idx or trainer.sanity_checking or not trainer.is_global_zero or not isinstance(task, Task):
            return
        with trainer.precision_plugin.forward_context():
            image = task.draw_predictions(batch)
        if image is None:
            return
        path = Path(trainer.default_root_dir, "pictures", f"step_{trainer.global_step:07d}.jpg")
        path.parent.mkdir(exist_ok=True)
        PIL.Image.fromarray(image).save(path, quality=90)
        for logger in trainer.loggers:
            if isinstance(logger, WandbLogger):
                logger.log_image("val/predictions", [str(path)], step=trainer.global_step)
