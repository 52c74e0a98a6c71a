"""Training GOTURN, on the template tracker's pairs."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_convert, box_iou, roi_align

from zoo.models.goturn import Goturn
from zoo.structures.boxes import Image, from_corners
from zoo.tasks.base import Task
from zoo.tasks.losses import (
    ROUGHNESS_WEIGHT,
    BoxLoss,
    ClassLoss,
    binary,
    check_box_loss,
    cross_entropy,
    l1_loss,
    roughness,
)
from zoo.viz.drawing import AMBER, GREEN, draw_box

Batch = dict[str, Tensor]
SHIFT, RESIZE, MAX_RESIZE = 1 / 5, 1 / 15, 0.4
"""The paper's motion model: Laplace scales of the shift and of the size change, in units of the box."""
PRESENCE_WEIGHT = 0.05
DRAWN_SAMPLES = 12


class WindowPair(NamedTuple):
    """The network's two inputs, and the true corners as fractions of their side."""

    previous: Tensor
    current: Tensor
    corners: Tensor


def windows(batch: Batch, size: int, context: float, generator: torch.Generator | None = None) -> WindowPair:
    """Crop a batch of pairs as tracking would, if the subject had moved by the paper's motion model."""
    box, side = batch["box"], batch["template"].shape[-1]
    uniform = torch.rand(2, len(box), 4, generator=generator).to(box.device).clamp(min=1e-6)
    noise = uniform[0].log() - uniform[1].log()  # a difference of exponentials is Laplace
    extent = box[:, 2:] * (1 + (RESIZE * noise[:, 2:]).clamp(-MAX_RESIZE, MAX_RESIZE))
    centre = box[:, :2] + box[:, 2:] / 2 + extent * (SHIFT * noise[:, :2]).clamp(-context / 2, context / 2)
    previous_window = torch.cat([torch.full_like(centre, side / 2), context * batch["size"]], dim=1)
    current_window = torch.cat([centre, context * extent], dim=1)
    previous, current = (
        roi_align(batch[name].float(), list(box_convert(area, "cxcywh", "xyxy")[:, None]), size, 1.0, 1, True)
        for name, area in (("template", previous_window), ("search", current_window))
    )
    corners = (box_convert(box, "xywh", "xyxy") - centre.repeat(1, 2)) / current_window[:, 2:].repeat(
        1, 2
    ) + 0.5
    return WindowPair(previous, current, corners)


class GoturnTask(Task):
    """`box_loss` on the corners, L1 in the paper, and `class_loss` on presence, which gives a confidence."""

    name = "goturn"
    monitor = "val/iou"
    batch_format = "template and search pairs"
    model: Goturn

    def __init__(
        self,
        model: Goturn,
        box_loss: BoxLoss = l1_loss,
        class_loss: ClassLoss = cross_entropy,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.box_loss, self.class_loss = check_box_loss(box_loss), class_loss

    def training_step(self, batch: Batch) -> Tensor:
        pair, present = windows(batch, self.model.size, self.model.context), batch["present"].float()
        corners, presence = self.model(pair.previous, pair.current)
        loss = (self.box_loss(corners, pair.corners) * present).sum() / present.sum().clamp(min=1)
        loss = loss + PRESENCE_WEIGHT * binary(self.class_loss, presence, present).mean()
        loss = loss + ROUGHNESS_WEIGHT * sum(roughness(self.model).values())
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def _predict_seeded(self, batch: Batch, seed: int) -> tuple[WindowPair, Tensor, Tensor]:
        pair = windows(batch, self.model.size, self.model.context, torch.Generator().manual_seed(seed))
        corners, presence = self.model(pair.previous, pair.current)
        return pair, corners, presence

    def validation_step(self, batch: Batch, index: int) -> None:
        pair, corners, presence = self._predict_seeded(batch, index)
        overlaps = box_iou(corners, pair.corners).diagonal()[batch["present"]]
        count = max(1, len(overlaps))
        self.log("val/iou", overlaps.sum() / count, batch_size=count, prog_bar=True, sync_dist=True)
        accuracy = ((presence > 0) == batch["present"]).float().mean()
        self.log("val/presence_accuracy", accuracy, batch_size=len(presence), sync_dist=True)

    def draw_predictions(self, batch: Batch) -> Image:
        """Previous windows above current ones, with the truth in green and the prediction in amber."""
        pair, corners, _ = self._predict_seeded(
            {name: value[:DRAWN_SAMPLES] for name, value in batch.items()}, 0
        )
        columns, size = [], self.model.size
        for index, column in enumerate(torch.cat([pair.previous, pair.current], dim=2)):
            image = column.permute(1, 2, 0).byte().cpu().numpy().copy()
            if batch["present"][index]:
                draw_box(image[size:], from_corners(size * pair.corners[index].cpu()), GREEN)
            draw_box(image[size:], from_corners(size * corners[index].cpu()), AMBER)
            columns.append(image)
        return np.hstack(columns)
