"""The data modules of `task=detect`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Subset

from zoo import notices
from zoo.datasets.detection.clip import Clip, check_trainable_name, class_names
from zoo.datasets.detection.layouts import read_set, read_split
from zoo.errors import InputError
from zoo.tasks.time_limit import in_last_epochs
from zoo.validation import check_integer

from .images import ClipImages, ImageSet, LabelledImage, RenderedImages
from .mosaic import Augmentation, Mosaics

HELD_OUT = 5
"""Without a validation split, one in this many clips or images is kept for it."""
_EXPORTS = ("yolo", "coco", "cvat", "mot")
"""The layouts that labelling tools write, often without splits."""


class DetectionData(LightningDataModule):
    """An epoch is `samples` mosaics, and `val_samples` whole images, evenly spaced. A batch is a list.

    The last `plain_epochs` go without mosaic and mixup, as in YOLOX. So does their share of a time limit.
    """

    batch_format = "labelled images"
    training: ImageSet
    validation: ImageSet

    def __init__(
        self,
        names: Sequence[str] | None = None,
        max_side: int | None = None,
        batch_size: int = 8,
        samples: int = 8000,
        val_samples: int = 300,
        plain_epochs: int = 1,
        workers: int = 0,
        augmentation: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.names = [str(name) for name in names or ()]
        self.max_side = None if max_side is None else check_integer("data.max_side", max_side, 1)
        self.batch_size = check_integer("data.batch_size", batch_size, 1)
        self.samples = check_integer("data.samples", samples, self.batch_size)
        self.val_samples = check_integer("data.val_samples", val_samples, 1)
        self.plain_epochs = check_integer("data.plain_epochs", plain_epochs, 0)
        self.workers = check_integer("data.workers", workers, 0)
        self.augmentation = Augmentation(**augmentation or {})

    def train_dataloader(self) -> DataLoader[LabelledImage]:
        epoch = self.trainer.current_epoch if self.trainer else 0
        plain = self.trainer is not None and in_last_epochs(self.trainer, self.plain_epochs)
        settings = replace(self.augmentation, mosaic=0, mixup=0) if plain else self.augmentation
        samples = Mosaics(self.training, settings, self.samples, (torch.initial_seed(), epoch))
        return DataLoader(samples, self.batch_size, num_workers=self.workers, collate_fn=list, drop_last=True)

    def val_dataloader(self) -> DataLoader[LabelledImage]:
        count = len(self.validation)
        chosen = np.linspace(0, count - 1, min(count, self.val_samples)).round().astype(int).tolist()
        images: Any = self.validation
        return DataLoader(Subset(images, chosen), num_workers=self.workers, collate_fn=list)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Images stay NumPy arrays; the task makes the tensors that its network takes."""
        return batch


class RenderedData(DetectionData):
    """Simulated swarms, which need no download."""

    def __init__(
        self,
        names: Sequence[str] | None = ("drone",),
        samples: int = 800,
        val_samples: int = 50,
        **options: Any,
    ) -> None:
        super().__init__(names, samples=samples, val_samples=val_samples, **options)
        self.validation, self.training = RenderedImages(range(10**4)), RenderedImages(range(10**4, 10**6))


class LabelledData(DetectionData):
    """The splits `train` and `val` of the set at `root`, in one of `zoo.datasets.detection.layouts.LAYOUTS`.

    `names` chooses and orders the classes; by default they are those of the training labels.
    With `val=None`, a fifth of the training split is held out, as it is for an export without a `val`.
    """

    def __init__(
        self, layout: str, root: str | Path, train: str = "train", val: str | None = "val", **options: Any
    ) -> None:
        super().__init__(**options)
        self.layout, self.root, self.splits = layout, Path(str(root)).expanduser(), (train, val)
        if not self.root.exists():
            raise InputError(f"{self.root}: no such folder; set data.root to the data set's")
        labelled = class_names(self._clips[0])
        if unknown := [name for name in self.names if name not in labelled]:
            raise InputError(f"{self.root / train}: has no class {unknown[0]!r}, only {', '.join(labelled)}")
        self.names = self.names or list(map(check_trainable_name, labelled))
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
        used = (clip.names[label] for clip in validation for label in np.unique(clip.objects.classes))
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
