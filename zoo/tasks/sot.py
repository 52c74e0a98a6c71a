"""Training the template tracker."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.batchnorm import _BatchNorm
from torchvision.ops import generalized_box_iou_loss

from zoo.errors import InputError
from zoo.models.template import Prediction, TemplateTracker, head, matching
from zoo.structures.boxes import Image, iou
from zoo.tasks.base import Task
from zoo.tasks.losses import (
    ROUGHNESS_WEIGHT,
    BoxLoss,
    ClassLoss,
    check_box_loss,
    cross_entropy,
    l1_loss,
    roughness,
)
from zoo.tasks.teacher import Teacher
from zoo.validation import check_choice, check_number
from zoo.viz.drawing import AMBER, GREEN, WHITE, draw_box

Batch = dict[str, Tensor]
DRAWN_SAMPLES = 8
MASK_CELLS, MASK_ENTROPY_WEIGHT = 4, 3.0
"""The mask's cells along one of the head's, and the weight of its cross entropy against its Dice loss."""
LOSS_WEIGHTS = {
    "place": 1.0,
    "giou": 2.0,
    "l1": 5.0,
    "match": 0.5,
    "roughness": ROUGHNESS_WEIGHT,
    "teacher": 3.0,
    "mask": 0.0,
}


def _corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], dim=-1)


def losses(
    prediction: Prediction,
    box: Tensor,
    present: Tensor,
    search_size: int,
    box_loss: BoxLoss = generalized_box_iou_loss,
    class_loss: ClassLoss = cross_entropy,
    mask: Tensor | None = None,
) -> dict[str, Tensor]:
    """The four terms, unweighted, for `(batch, 4)` true boxes and `(batch,)` flags.

    `place` is the `class_loss`, and `giou` the `box_loss` of corners as fractions of the window.
    `match` takes a `mask` for the subject, where that is not negative, and otherwise the box.
    """
    is_present = present.float()[:, None]
    centre = (box[:, :2] + box[:, 2:] / 2 - search_size / 2)[:, None]
    cells = matching.cell_centres(search_size // head.STRIDE).to(box.device)
    squared_distance = (cells - centre / head.STRIDE).square().sum(-1)
    target = torch.cat([(-2 * squared_distance).softmax(1) * is_present, 1 - is_present], dim=1)
    position = class_loss(prediction.logits.log_softmax(1), target).sum(1).mean()

    # The boxes of the cells around the centre count too, since tracking averages them.
    weights = (-squared_distance).softmax(1) * is_present / is_present.sum().clamp(min=1)
    predicted = _corners(prediction.boxes) / search_size
    truth = _corners(box / search_size)[:, None].expand_as(predicted)
    giou, l1 = ((weights * loss(predicted, truth)).sum() for loss in (box_loss, l1_loss))

    fine = matching.cell_centres(search_size // matching.STRIDE).to(box.device)
    inside = (
        matching.coverage(fine - centre / matching.STRIDE, box[:, None, 2:] / matching.STRIDE)[..., 0]
        * is_present
    )
    if mask is not None:
        covered = F.adaptive_avg_pool2d(mask, search_size // matching.STRIDE).flatten(1)
        inside = torch.where(covered < 0, inside, covered)
    probability = 0.01 + 0.98 * prediction.subject.float().clamp(0, 1)
    foreground = (inside * probability.log()).sum() / inside.sum().clamp(min=1)
    background = ((1 - inside) * (1 - probability).log()).mean()
    return {"place": position, "giou": giou, "l1": l1, "match": -foreground - 3 * background}


def mask_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Binary cross entropy plus Dice loss, over the `(batch, side, side)` masks that are not negative."""
    known, truth = mask[:, 0, 0] >= 0, mask.clamp(min=0)
    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2))
    found = logits.sigmoid()
    dice = 1 - (2 * (found * truth).sum((1, 2)) + 1) / ((found + truth).sum((1, 2)) + 1)
    return ((MASK_ENTROPY_WEIGHT * entropy + dice) * known).sum() / known.sum().clamp(min=1)


def best_boxes(prediction: Prediction) -> tuple[Tensor, Tensor]:
    """The most probable cell's `(batch, 4)` box, and the `(batch,)` probability of the subject's presence."""
    cell = prediction.logits[:, :-1].argmax(1)
    return prediction.boxes[torch.arange(len(cell)), cell], 1 - prediction.logits.softmax(1)[:, -1]


@contextmanager
def _running_statistics(model: nn.Module) -> Iterator[None]:
    """Batch norms act as at inference."""
    norms = [layer for layer in model.modules() if isinstance(layer, _BatchNorm) and layer.training]
    for layer in norms:
        layer.eval()
    yield
    for layer in norms:
        layer.train()


class SotTask(Task):
    """`weights` scales the terms of `losses`, `mask_loss`, DiTAC's `roughness`, and distillation.

    `teacher` names the timm network to distil.
    Only batches of the `norm_window`, `whole` or `near`, use and update their own batch statistics.
    """

    name = "sot"
    monitor = "val/iou"
    batch_format = "template and search pairs"
    model: TemplateTracker

    def __init__(
        self,
        model: TemplateTracker,
        weights: Mapping[str, float] = LOSS_WEIGHTS,
        teacher: str | None = None,
        box_loss: BoxLoss = generalized_box_iou_loss,
        class_loss: ClassLoss = cross_entropy,
        norm_window: str = "whole",
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.box_loss, self.class_loss = check_box_loss(box_loss), class_loss
        for name in weights.keys() - LOSS_WEIGHTS.keys():
            raise InputError(f"unknown loss term task.weights.{name}; choose from {', '.join(LOSS_WEIGHTS)}")
        self.weights = {
            name: check_number(f"task.weights.{name}", weight, 0)
            for name, weight in {**LOSS_WEIGHTS, **weights}.items()
        }
        sides = {"whole": model.search_size, "near": model.search_size // 2}
        self._norm_side = sides[check_choice("task.norm_window", norm_window, sides)]
        strides = (matching.STRIDE, head.STRIDE)
        self.teacher = Teacher(teacher, strides, model.backbone.channels) if teacher else None
        # Only for training: segmenting the subject teaches the head where its edges are.
        self.segment = (
            nn.Conv2d(model.head.predict.in_channels, MASK_CELLS**2, 3, padding=1)
            if self.weights["mask"]
            else None
        )

    def training_step(self, batch: Batch) -> Tensor:
        side, passes, features = batch["search"].shape[-1], [], []
        with (
            self.model.backbone.register_forward_hook(lambda _, inputs, maps: passes.append((*inputs, maps))),
            self.model.head.predict.register_forward_pre_hook(lambda _, inputs: features.extend(inputs)),
            # The subject fills more of a small window, whose batch statistics do not hold for the large one.
            nullcontext() if side == self._norm_side else _running_statistics(self.model),
        ):
            prediction = self.model(batch["template"], batch["size"], batch["search"])
        mask = batch["mask"] if self.segment else None
        terms = losses(prediction, batch["box"], batch["present"], side, self.box_loss, self.class_loss, mask)
        if self.segment:
            logits = F.pixel_shuffle(self.segment(features[0]), MASK_CELLS)
            terms["mask"] = mask_loss(logits[:, 0].float(), batch["mask"])
        if self.teacher:
            terms["teacher"] = self.teacher(*passes[0])  # the templates: a quarter of the pixels
        terms |= roughness(self.model)
        loss = torch.stack([self.weights[name] * term for name, term in terms.items()]).sum()
        self.log("train/loss", loss, prog_bar=True)
        self.log_dict({f"train/{name}": term for name, term in terms.items()})
        return loss

    def validation_step(self, batch: Batch) -> None:
        boxes, presence = best_boxes(self.model(batch["template"], batch["size"], batch["search"]))
        present = batch["present"]
        overlaps = iou(boxes[present].cpu(), batch["box"][present].cpu())
        # Every rank must log on every batch, also on one with no subject.
        mean = float(overlaps.sum()) / max(1, len(overlaps))
        self.log("val/iou", mean, batch_size=max(1, len(overlaps)), prog_bar=True, sync_dist=True)
        accuracy = ((presence > 0.5) == present).float().mean()
        self.log("val/presence_accuracy", accuracy, batch_size=len(present), sync_dist=True)

    def draw_predictions(self, batch: Batch) -> Image:
        """Templates above their search images, with the truth in green and the prediction in amber."""
        part = {name: value[:DRAWN_SAMPLES] for name, value in batch.items()}
        boxes, presence = best_boxes(self.model(part["template"], part["size"], part["search"]))
        side, small = self.model.search_size, self.model.template_size
        sheet = np.zeros((small + side, len(boxes) * max(side, small), 3), np.uint8)
        for index, column in enumerate(np.hsplit(sheet, len(boxes))):
            template, search = (
                part[key][index].permute(1, 2, 0).cpu().numpy().copy() for key in ("template", "search")
            )
            size = part["size"][index].cpu().numpy()
            draw_box(template, [*(small - size) / 2, *size], WHITE)
            if part["present"][index]:
                draw_box(search, part["box"][index].cpu(), GREEN)
            draw_box(search, boxes[index].cpu(), AMBER, f"{presence[index]:.2f}")
            column[:small, :small], column[small:, :side] = template, search
        return sheet
