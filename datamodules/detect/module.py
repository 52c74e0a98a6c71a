"""The data modules of `task=detect`."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Subset

from zoo import notices
from zoo.datasets.detection.clip import Clip, class_names
from zoo.datasets.detection.layouts import read_set, read_split
from zoo.errors import InputError

from .images import ClipImages, LabelledImage, Pictures, RenderedImages
from .mosaic import Augmentation, Mosaics

HELD_OUT = 5
"""Without a validation split, one in this many clips or images is kept for it."""
_EXPORTS = ("yolo", "coco", "cvat", "mot")
"""The layouts that labelling tools write, often without splits."""


class DetectionData(LightningDataModule):
    """An epoch is `samples` mosaics, and `val_samples` whole images, evenly spaced. A batch is a list.

    The last `plain_epochs` go without mosaic and mixup, as in YOLOX.
    """

    training: Pictures
    validation: Pictures

    def __init__(
        self,
        names: list[str] | None,
        max_side: int | None,
        batch_size: int,
        samples: int,
        val_samples: int,
        plain_epochs: int,
        workers: int,
        augmentation: dict[str, Any],
    ) -> None:
        super().__init__()
        if min(batch_size, val_samples) < 1 or samples < batch_size:
            raise InputError("data.batch_size and val_samples must be positive, and samples at least a batch")
        self.names, self.max_side = [str(name) for name in names or ()], max_side
        self.batch_size, self.samples, self.val_samples = batch_size, samples, val_samples
        self.plain_epochs, self.workers = plain_epochs, workers
        self.augmentation = Augmentation(**augmentation)

    def train_dataloader(self) -> DataLoader[LabelledImage]:
        epoch, epochs = (self.trainer.current_epoch, self.trainer.max_epochs or 0) if self.trainer else (0, 0)
        plain = 0 < epochs - self.plain_epochs <= epoch
        settings = replace(self.augmentation, mosaic=0, mixup=0) if plain else self.augmentation
        samples = Mosaics(self.training, settings, self.samples, (torch.initial_seed(), epoch))
        return DataLoader(samples, self.batch_size, num_workers=self.workers, collate_fn=list, drop_last=True)

    def val_dataloader(self) -> DataLoader[LabelledImage]:
        count = len(self.validation)
        chosen = np.linspace(0, count - 1, min(count, self.val_samples)).round().astype(int).tolist()
        pictures: Any = self.validation
        return DataLoader(Subset(pictures, chosen), num_workers=self.workers, collate_fn=list)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Images stay NumPy arrays; the task makes the tensors that its network takes."""
        return batch


class RenderedData(DetectionData):
    """Simulated swarms, which need no download."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.validation, self.training = RenderedImages(range(10**4)), RenderedImages(range(10**4, 10**6))


class LabelledData(DetectionData):
    """The splits `train` and `val` of the set at `root`, in one of `zoo.datasets.detection.layouts.LAYOUTS`.

    `names` chooses and orders the classes; by default they are those of the training labels.
    With `val=None`, a fifth of the training split is held out, as it is for an export without a `val`.
    """

    def __init__(self, layout: str, root: str, train: str, val: str | None, **options: Any) -> None:
        super().__init__(**options)
        self.layout, self.root, self.splits = layout, Path(str(root)).expanduser(), (train, val)
        if not self.root.exists():
            raise InputError(f"{self.root}: no such folder; set data.root to the data set's")
        labelled = class_names(self._clips[0])
        if unknown := [name for name in self.names if name not in labelled]:
            raise InputError(f"{self.root / train}: has no class {unknown[0]!r}, only {', '.join(labelled)}")
        self.names = self.names or list(labelled)
        if not any(len(clip.with_names(tuple(self.names)).objects) for clip in self._clips[0]):
            raise InputError(f"{self.root / train}: holds no labelled object to learn from")

    @cached_property
    def _clips(self) -> list[list[Clip]]:
        train, val = (None if split is None else str(split) for split in self.splits)
        exported = self.layout in _EXPORTS
        validation = [] if val is None else read_split(self.root, val, self.layout)
        training = read_split(self.root, str(train), self.layout)
        if not training and exported and train == "train" and not validation:
            if any(read_split(self.root, other, self.layout) for other in ("val", "test")):
                raise InputError(f"{self.root}: has other splits, and none to train on; set data.train")
            training = read_set(self.root, self.layout)
        if not training:
            raise InputError(f"{self.root / str(train)}: no such file, folder or split; set data.train")
        if val is not None and not validation:
            if not (exported and val == "val"):
                raise InputError(f"{self.root / val}: no such file, folder or split; set data.val")
            notices.fallback(
                f"{self.root}: has no validation split, so a fifth of the training split is held out"
            )
        trained = {name.casefold() for name in class_names(training)}
        used = (clip.names[kind] for clip in validation for kind in np.unique(clip.objects.classes))
        if others := sorted({name for name in used if name.casefold() not in trained}):
            notices.warn(
                f"{self.root / str(val)}: classes that training lacks are left out: {', '.join(others)}"
            )
        return [training, validation] if validation else [training]

    def setup(self, stage: str) -> None:
        train, *val = ([clip.with_names(tuple(self.names)) for clip in clips] for clips in self._clips)
        if val:
            self.training, self.validation = (ClipImages(part, self.max_side) for part in (train, val[0]))
        else:
            self.training, self.validation = ClipImages(train, self.max_side).split(HELD_OUT)
