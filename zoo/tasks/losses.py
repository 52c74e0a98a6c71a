"""The loss nodes that tasks share: `box_loss`, `class_loss` and `embedding_loss`."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.errors import InputError, first_line
from zoo.layers.ditac import DiTAC
from zoo.validation import check_number

BoxLoss = Callable[[Tensor, Tensor], Tensor]
"""Predicted and true `(..., 4)` corners to a `(...)` loss, as torchvision's IoU losses are."""
ClassLoss = Callable[[Tensor, Tensor], Tensor]
"""Log-probabilities and target probabilities to a loss of the same shape, which is summed over classes."""
EmbeddingLoss = Callable[[Tensor, Tensor], Tensor]
"""`(batch, width)` unit vectors and `(batch,)` identities, each of which appears twice or more, to a mean."""

ROUGHNESS_WEIGHT = 0.1


def check_box_loss(loss: BoxLoss) -> BoxLoss:
    """Try `loss` on two boxes, since a function's wrong settings would show only in the first step."""
    boxes = torch.tensor([[0.0, 0, 1, 1], [0, 0, 2, 1]])
    try:
        shape = loss(boxes, boxes.flip(0)).shape
    except TypeError as error:
        raise InputError(f"bad box_loss settings: {first_line(error)}") from None
    if shape != (2,):
        raise InputError("box_loss must give one value for each box, without a reduction")
    return loss


def iou_loss(predicted: Tensor, truth: Tensor, power: float = 1.0) -> Tensor:
    """`1 - IoU ** power`. YOLOX squares it."""
    low = torch.maximum(predicted[..., :2], truth[..., :2])
    high = torch.minimum(predicted[..., 2:], truth[..., 2:])
    shared = (high - low).clamp(min=0).prod(-1)
    first, second = ((box[..., 2:] - box[..., :2]).clamp(min=0).prod(-1) for box in (predicted, truth))
    return 1 - (shared / (first + second - shared + 1e-9)) ** check_number("box_loss.power", power, 1)


def l1_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """The mean absolute error of the corners."""
    return (predicted - truth).abs().mean(-1)


def cross_entropy(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    """`-target · log p`."""
    return -targets * log_probabilities


class FocalLoss:
    """Cross-entropy times `(1 - p) ** gamma`, which discounts easy examples (Lin et al., 2017)."""

    def __init__(self, gamma: float = 2.0) -> None:
        self.gamma = check_number("class_loss.gamma", gamma, 0)

    def __call__(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        # Clamped, since a power below 1 has no finite gradient at 0.
        error = (-log_probabilities.expm1()).clamp(min=1e-12)
        return error**self.gamma * cross_entropy(log_probabilities, targets)


def binary(loss: ClassLoss, logits: Tensor, targets: Tensor) -> Tensor:
    """`loss` for each of `logits` as a choice between two classes."""
    logits = logits.float()
    return loss(F.logsigmoid(logits), targets) + loss(F.logsigmoid(-logits), 1 - targets)


class ContrastiveLoss:
    """The supervised contrastive loss (Khosla et al., 2020)."""

    def __init__(self, temperature: float = 0.1) -> None:
        self.temperature = check_number("embedding_loss.temperature", temperature, 1e-3, 10)

    def __call__(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        itself = torch.eye(len(embeddings), dtype=torch.bool, device=embeddings.device)
        logits = (embeddings @ embeddings.T / self.temperature).float().masked_fill(itself, -1e4)
        same = (identities[:, None] == identities) & ~itself
        return -((logits.log_softmax(1) * same).sum(1) / same.sum(1)).mean()


class TripletLoss:
    """The batch-hard triplet loss (Hermans et al., 2017), on cosine distances."""

    def __init__(self, margin: float = 0.3) -> None:
        self.margin = check_number("embedding_loss.margin", margin, 0, 2)

    def __call__(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        distances, same = 1 - (embeddings @ embeddings.T).float(), identities[:, None] == identities
        positive = distances.masked_fill(~same, 0).amax(1)
        negative = distances.masked_fill(same, torch.inf).amin(1)
        return (positive - negative + self.margin).relu().mean()


def roughness(model: nn.Module) -> dict[str, Tensor]:
    """The sum of the smoothness priors of `model`'s DiTAC layers, as a loss term; none without DiTAC."""
    priors = [layer.roughness() for layer in model.modules() if isinstance(layer, DiTAC)]
    return {"roughness": torch.stack(priors).sum()} if priors else {}
