"""`task=detect`: training a detector, with a moving average of its weights, scored by mAP."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.callbacks.weight_average import WarmupEMA, migrate_version_1
from zoo.detection.cells import decode, suppress
from zoo.detection.resizing import pad_to_multiple
from zoo.metrics.detection import AveragePrecision
from zoo.structures.boxes import Image, centres, fill, from_corners, to_corners
from zoo.structures.detections import Detections
from zoo.tasks.base import Task
from zoo.tasks.detect_loss import SQUARED_IOU, yolox_losses
from zoo.tasks.losses import ROUGHNESS_WEIGHT, BoxLoss, ClassLoss, check_box_loss, cross_entropy, roughness
from zoo.tasks.time_limit import in_last_epochs
from zoo.validation import check_choice, check_integer, check_number
from zoo.viz.drawing import AMBER, GREEN, draw_box

if TYPE_CHECKING:
    from zoo.datamodules.detect.images import LabelledImage

DRAWN_SCORE = 0.25


class DetectTask(Task):
    """A detector's training. An EMA of its weights, with the decay `ema`, is what is validated and saved.

    The weights with the highest `monitor` are kept: `val/ap50`, or `val/ap` where that saturates.
    """

    name = "detect"
    monitor = "val/ap50"
    batch_format = "labelled images"
    model: Any

    def __init__(
        self, model: nn.Module, ema: float = 0.999, monitor: str = "val/ap50", **options: Any
    ) -> None:
        super().__init__(model.to(memory_format=torch.channels_last), **options)
        self.ema = check_number("task.ema", ema, 0, 1)
        self.monitor = check_choice("task.monitor", monitor, ("val/ap50", "val/ap"))
        self._validated: list[tuple[Any, ...]] = []

    def configure_callbacks(self) -> WarmupEMA:
        return WarmupEMA(self.ema)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate_version_1(checkpoint)

    def losses(self, batch: Sequence["LabelledImage"]) -> dict[str, Tensor]:
        """The terms of the loss, which are summed."""
        raise NotImplementedError

    def detect(self, image: Image) -> Detections:
        """The model's detections in a whole image."""
        raise NotImplementedError

    def tensor(self, images: Sequence[Image]) -> Tensor:
        """`(batch, 3, height, width)` on the task's device, padded for the network."""
        padded = [pad_to_multiple(image, self.model.settings()["multiple"]) for image in images]
        return torch.from_numpy(np.stack(padded)).to(self.device).permute(0, 3, 1, 2)

    def training_step(self, batch: Sequence["LabelledImage"], index: int) -> Tensor:
        losses = self.losses(batch)
        losses |= {name: ROUGHNESS_WEIGHT * term for name, term in roughness(self.model).items()}
        total = torch.stack(list(losses.values())).sum()
        self.log("train/loss", total, prog_bar=True, batch_size=len(batch))
        self.log_dict({f"train/{name}": loss for name, loss in losses.items()}, batch_size=len(batch))
        return total

    def validation_step(self, batch: Sequence["LabelledImage"], index: int) -> None:
        for sample in batch:
            detections = self.detect(sample.image)
            truth = (sample.boxes, sample.classes, sample.ignored)
            self._validated.append((detections.boxes, detections.scores, detections.classes, *truth))

    def on_validation_epoch_end(self) -> None:
        # AP is not a mean over images, so every rank scores all ranks' images.
        ranks = [self._validated] * self.trainer.world_size
        if len(ranks) > 1:
            torch.distributed.all_gather_object(ranks, self._validated)
        metric, self._validated = AveragePrecision(self.model.names), []
        for sample in chain.from_iterable(ranks):
            metric.add(*sample)
        result = metric.compute()
        values = {"ap50": result.ap50, "ap": result.ap}
        values |= {f"ap50_{name}": scores.ap50 for name, scores in result.classes.items()}
        for name, value in values.items():
            self.log(
                f"val/{name}", 0.0 if math.isnan(value) else value, prog_bar=name == "ap50", sync_dist=True
            )

    def draw_predictions(self, batch: Sequence["LabelledImage"]) -> Image:
        """Labels in green, and detections in amber."""
        image, detections = batch[0].image.copy(), self.detect(batch[0].image)
        for box in batch[0].boxes:
            draw_box(image, box, GREEN)
        detections = detections[detections.scores >= DRAWN_SCORE]
        for box, score, label in zip(detections.boxes, detections.scores, detections.classes, strict=True):
            draw_box(image, box, AMBER, f"{self.model.names[label]} {score:.2f}")
        return image


class YoloxTask(DetectTask):
    """YOLOX's loss. The last `l1_epochs` add an L1 term; `nms` is validation's IoU threshold."""

    def __init__(
        self,
        model: nn.Module,
        l1_epochs: int = 1,
        nms: float = 0.45,
        box_loss: BoxLoss = SQUARED_IOU,
        class_loss: ClassLoss = cross_entropy,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.box_loss, self.class_loss = check_box_loss(box_loss), class_loss
        self.l1_epochs = check_integer("task.l1_epochs", l1_epochs, 0)
        self.nms = check_number("task.nms", nms, 0, 1)
        self._l1: bool | None = None

    def on_train_epoch_end(self) -> None:
        self._l1 = None

    def losses(self, batch: Sequence["LabelledImage"]) -> dict[str, Tensor]:
        images = self.tensor([sample.image for sample in batch])
        rows = [
            np.column_stack([np.full(len(s.boxes), index), s.classes, centres(s.boxes), s.boxes[:, 2:]])
            for index, s in enumerate(batch)
        ]
        regions = [
            np.column_stack([np.full(len(s.ignored), index), to_corners(s.ignored.boxes)])
            for index, s in enumerate(batch)
        ]
        if self._l1 is None:  # once an epoch, as the data decides on mosaics; a resumed one has no start hook
            self._l1 = in_last_epochs(self.trainer, self.l1_epochs)
        cells = self.model(images)
        with torch.autocast(self.device.type, enabled=False):
            targets, ignored = (torch.from_numpy(np.concatenate(one)).to(cells) for one in (rows, regions))
            shape, strides = images.shape[2:], self.model.strides
            return yolox_losses(
                cells, targets, shape, strides, self._l1, self.box_loss, self.class_loss, ignored
            )

    def detect(self, image: Image) -> Detections:
        images = self.tensor([image])
        cells = self.model(images)[0]
        cells = torch.cat([cells[:, :4], cells[:, 4:].sigmoid()], 1).cpu().numpy()
        return suppress(decode(cells, images.shape[2:], self.model.strides, 0.01), self.nms, 100)


class FasterRcnnTask(DetectTask):
    """torchvision's own four losses. They take no ignored regions, so those are painted over."""

    def losses(self, batch: Sequence["LabelledImage"]) -> dict[str, Tensor]:
        corners = [torch.from_numpy(to_corners(s.boxes)).float().to(self.device) for s in batch]
        classes = [torch.from_numpy(s.classes).to(self.device) for s in batch]
        return self.model.losses(self.tensor([_painted(sample) for sample in batch]), corners, classes)

    def detect(self, image: Image) -> Detections:
        corners, scores, classes = (output.cpu() for output in self.model(self.tensor([image])))
        return Detections(from_corners(corners.double().numpy()), scores.double().numpy(), classes.numpy())


def _painted(sample: "LabelledImage") -> Image:
    fill(image := sample.image.copy(), sample.ignored.boxes, sample.image.mean(axis=(0, 1)))
    return image
