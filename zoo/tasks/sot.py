"""Training the template tracker."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torchvision.ops import generalized_box_iou_loss

from zoo.layers.ditac import DiTAC
from zoo.models.template import Prediction, TemplateTracker, head, matching
from zoo.structures.boxes import Image, iou
from zoo.tasks.base import Task
from zoo.tasks.teacher import Teacher
from zoo.viz.drawing import AMBER, GREEN, WHITE, draw_box

Batch = dict[str, Tensor]
PICTURED = 8


def _corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], dim=-1)


def losses(prediction: Prediction, box: Tensor, present: Tensor, search_size: int) -> dict[str, Tensor]:
    """The four terms, unweighted, for `(batch, 4)` true boxes and `(batch,)` flags."""
    here = present.float()[:, None]
    middle = (box[:, :2] + box[:, 2:] / 2 - search_size / 2)[:, None]
    cells = matching.cell_centres(search_size // head.STRIDE).to(box.device)
    apart = (cells - middle / head.STRIDE).square().sum(-1)
    target = torch.cat([(-2 * apart).softmax(1) * here, 1 - here], dim=1)
    place = -(target * prediction.logits.log_softmax(1)).sum(1).mean()

    # The boxes of the cells around the centre count too, since tracking averages them.
    weights = (-apart).softmax(1) * here / here.sum().clamp(min=1)
    found = _corners(prediction.boxes)
    truth = _corners(box)[:, None].expand_as(found)
    giou = (weights * generalized_box_iou_loss(found, truth)).sum()
    l1 = (weights * (found - truth).abs().mean(-1)).sum() / search_size

    fine = matching.cell_centres(search_size // matching.STRIDE).to(box.device)
    inside = (
        matching.coverage(fine - middle / matching.STRIDE, box[:, None, 2:] / matching.STRIDE)[..., 0] * here
    )
    chance = 0.01 + 0.98 * prediction.subject.float().clamp(0, 1)
    hits = (inside * chance.log()).sum() / inside.sum().clamp(min=1)
    rejections = ((1 - inside) * (1 - chance).log()).mean()
    return {"place": place, "giou": giou, "l1": l1, "match": -hits - 3 * rejections}


def best_boxes(prediction: Prediction) -> tuple[Tensor, Tensor]:
    """The likeliest cell's `(batch, 4)` box, and the `(batch,)` chance that the subject is there at all."""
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
    """`weights` scales each term of `losses`, DiTAC's `roughness`, and what timm's `teacher` teaches."""

    name = "sot"
    monitor = "val/iou"
    model: TemplateTracker

    def __init__(
        self, model: TemplateTracker, weights: dict[str, float], teacher: str | None = None, **schedule: Any
    ) -> None:
        super().__init__(model, **schedule)
        self.weights = weights
        strides = (matching.STRIDE, head.STRIDE)
        self.teacher = Teacher(teacher, strides, model.backbone.channels) if teacher else None

    def training_step(self, batch: Batch) -> Tensor:
        side, passes = batch["search"].shape[-1], []
        with (
            self.model.backbone.register_forward_hook(lambda _, given, maps: passes.append((*given, maps))),
            # The subject fills more of a small window, whose statistics would mislead the large one.
            nullcontext() if side == self.model.search_size else _running_statistics(self.model),
        ):
            prediction = self.model(batch["template"], batch["size"], batch["search"])
        terms = losses(prediction, batch["box"], batch["present"], side)
        if self.teacher:
            terms["teacher"] = self.teacher(*passes[0])  # the templates: a quarter of the pixels
        priors = (layer.roughness() for layer in self.model.modules() if isinstance(layer, DiTAC))
        terms["roughness"] = sum(priors, terms["place"].new_zeros(()))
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
        right = ((presence > 0.5) == present).float().mean()
        self.log("val/presence_accuracy", right, batch_size=len(present), sync_dist=True)

    def picture(self, batch: Batch) -> Image:
        """Templates above their search images, with the truth in green and the prediction in amber."""
        part = {name: value[:PICTURED] for name, value in batch.items()}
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
