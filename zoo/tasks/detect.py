"""`task=detect`: training a detector, with a moving average of its weights, scored by mAP."""

import copy
import math
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.detection.cells import decode, suppress
from zoo.detection.resizing import pad_to_multiple
from zoo.errors import InputError
from zoo.metrics.detection import AveragePrecision
from zoo.structures.boxes import Image, centres, from_corners, to_corners
from zoo.structures.detections import Detections
from zoo.tasks.base import Task
from zoo.tasks.detect_loss import yolox_losses
from zoo.viz.drawing import AMBER, GREEN, draw_box

if TYPE_CHECKING:
    from zoo.datamodules.detect.images import LabelledImage

DRAWN_SCORE = 0.25


class DetectTask(Task):
    """`learner` takes the gradients. `model` follows it with the decay `ema`, and is validated and saved."""

    name = "detect"
    monitor = "val/ap50"
    model: Any

    def __init__(self, model: nn.Module, ema: float, **options: Any) -> None:
        super().__init__(model.to(memory_format=torch.channels_last), **options)
        if not 0 <= ema < 1:
            raise InputError(f"task.ema must be at least 0 and below 1, not {ema}")
        self.learner: Any = copy.deepcopy(model)
        self.model.requires_grad_(False)
        self.ema = ema
        self._validated: list[tuple[Any, ...]] = []

    def losses(self, batch: Sequence["LabelledImage"]) -> dict[str, Tensor]:
        """The terms of `learner`'s loss."""
        raise NotImplementedError

    def detect(self, image: Image) -> Detections:
        """What `model` finds in a whole image."""
        raise NotImplementedError

    def tensor(self, images: Sequence[Image]) -> Tensor:
        """`(batch, 3, height, width)` on the task's device, padded for the network."""
        padded = [pad_to_multiple(image, self.model.settings()["multiple"]) for image in images]
        return torch.from_numpy(np.stack(padded)).to(self.device).permute(0, 3, 1, 2)

    def training_step(self, batch: Sequence["LabelledImage"], index: int) -> Tensor:
        losses = self.losses(batch)
        total = torch.stack(list(losses.values())).sum()
        self.log("train/loss", total, prog_bar=True, batch_size=len(batch))
        self.log_dict({f"train/{name}": loss for name, loss in losses.items()}, batch_size=len(batch))
        return total

    def on_fit_start(self) -> None:
        states = zip(self.model.state_dict().values(), self.learner.state_dict().values(), strict=True)
        pairs = [pair for pair in states if pair[0].is_floating_point()]
        self._averaged, self._learned = map(list, zip(*pairs, strict=True))

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        # The decay rises from 0, or a short run's average would still be mostly its random start.
        decay = min(self.ema, self.global_step / (self.global_step + 9))
        torch._foreach_lerp_(self._averaged, self._learned, 1 - decay)

    def validation_step(self, batch: Sequence["LabelledImage"], index: int) -> None:
        for picture in batch:
            found = self.detect(picture.image)
            truth = (picture.boxes, picture.classes, picture.ignored)
            self._validated.append((found.boxes, found.scores, found.classes, *truth))

    def on_validation_epoch_end(self) -> None:
        # AP is not a mean over images, so every rank scores all ranks' images.
        ranks = [self._validated] * self.trainer.world_size
        if len(ranks) > 1:
            torch.distributed.all_gather_object(ranks, self._validated)
        metric, self._validated = AveragePrecision(self.model.names), []
        for picture in chain.from_iterable(ranks):
            metric.add(*picture)
        result = metric.compute()
        values = {"ap50": result.ap50, "ap": result.ap}
        values |= {f"ap50_{name}": scores.ap50 for name, scores in result.classes.items()}
        for name, value in values.items():
            self.log(
                f"val/{name}", 0.0 if math.isnan(value) else value, prog_bar=name == "ap50", sync_dist=True
            )

    def picture(self, batch: Sequence["LabelledImage"]) -> Image:
        """Labels in green, and detections in amber."""
        image, found = batch[0].image.copy(), self.detect(batch[0].image)
        for box in batch[0].boxes:
            draw_box(image, box, GREEN)
        found = found[found.scores >= DRAWN_SCORE]
        for box, score, kind in zip(found.boxes, found.scores, found.classes, strict=True):
            draw_box(image, box, AMBER, f"{self.model.names[kind]} {score:.2f}")
        return image


class YoloxTask(DetectTask):
    """The last `l1_epochs` add an L1 loss on the raw box outputs."""

    def __init__(self, l1_epochs: int, nms: float, **options: Any) -> None:
        super().__init__(**options)
        self.l1_epochs, self.nms = l1_epochs, nms

    def losses(self, batch: Sequence["LabelledImage"]) -> dict[str, Tensor]:
        images = self.tensor([picture.image for picture in batch])
        rows = [
            np.column_stack([np.full(len(p.boxes), index), p.classes, centres(p.boxes), p.boxes[:, 2:]])
            for index, p in enumerate(batch)
        ]
        cells = self.learner(images)
        l1 = 0 < (self.trainer.max_epochs or 0) - self.l1_epochs <= self.current_epoch
        with torch.autocast(self.device.type, enabled=False):
            targets = torch.from_numpy(np.concatenate(rows)).to(cells)
            return yolox_losses(cells, targets, images.shape[2:], self.model.strides, l1)

    def detect(self, image: Image) -> Detections:
        images = self.tensor([image])
        cells = self.model(images)[0]
        cells = torch.cat([cells[:, :4], cells[:, 4:].sigmoid()], 1).cpu().numpy()
        return suppress(decode(cells, images.shape[2:], self.model.strides, 0.01), self.nms, 100)


class FasterRcnnTask(DetectTask):
    """torchvision's own four losses."""

    def losses(self, batch: Sequence["LabelledImage"]) -> dict[str, Tensor]:
        corners = [torch.from_numpy(to_corners(p.boxes)).float().to(self.device) for p in batch]
        classes = [torch.from_numpy(p.classes).to(self.device) for p in batch]
        return self.learner.losses(self.tensor([picture.image for picture in batch]), corners, classes)

    def detect(self, image: Image) -> Detections:
        corners, scores, classes = (output.cpu() for output in self.model(self.tensor([image])))
        return Detections(from_corners(corners.double().numpy()), scores.double().numpy(), classes.numpy())
