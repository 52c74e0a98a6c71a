"""YOLOX's loss, with SimOTA's assignment of cells to objects (Ge et al., 2021, section 2.1)."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert

from zoo.detection.cells import MAX_LOG_SIZE, grid
from zoo.tasks.losses import BoxLoss, ClassLoss, binary, cross_entropy, iou_loss

SQUARED_IOU = partial(iou_loss, power=2)
IOU_COST = 3.0
BOX_WEIGHT = 5.0
TOP_K = 10
"""An object gets as many cells as the IoUs of its `TOP_K` best candidates sum to."""


def centred_iou(a: Tensor, b: Tensor) -> Tensor:
    """The IoU of `(..., 4)` boxes given as centre and size."""
    low = torch.maximum(a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2)
    high = torch.minimum(a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2)
    shared = (high - low).clamp(min=0).prod(-1)
    return shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared + 1e-9)


def _boxes(cells: Tensor, anchors: Tensor) -> Tensor:
    centre, size = cells[..., :2] + anchors[..., :2], cells[..., 2:4].clamp(max=MAX_LOG_SIZE).exp()
    return torch.cat([centre, size], -1) * anchors[..., 2:]


def _candidates(centres: Tensor, shape: Sequence[int], strides: Sequence[int]) -> tuple[Tensor, Tensor]:
    """`(objects, 9 · levels)`: the 3×3 cells around each centre on each level, and which of them exist."""
    steps = torch.arange(-1, 2, device=centres.device)
    around = torch.cartesian_prod(steps, steps)
    indices, inside, start = [], [], 0
    for stride in strides:
        rows, columns = shape[0] // stride, shape[1] // stride
        x, y = ((centres / stride).floor().long()[:, None] + around).unbind(-1)
        inside.append((x >= 0) & (x < columns) & (y >= 0) & (y < rows))
        indices.append((start + y * columns + x) * inside[-1])
        start += rows * columns
    return torch.cat(indices, 1), torch.cat(inside, 1)


@torch.no_grad()
def simota(
    cells: Tensor, targets: Tensor, shape: Sequence[int], strides: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """The positive cells of a batch, as each one's row in `targets` and its index in its image.

    `targets` is `(objects, 6)`: image, class, centre and size. Only the cells near an object get a cost,
    so memory grows with the objects and not with objects × cells.
    """
    anchors = torch.from_numpy(grid(shape[0], shape[1], tuple(strides))).to(cells)
    image_index, classes = targets[:, :2].long().unbind(1)
    index, inside = _candidates(targets[:, 2:4], shape, strides)
    near = cells[image_index[:, None], index]
    overlap = centred_iou(_boxes(near, anchors[index]), targets[:, None, 2:]) * inside
    probability = (near[..., 4:5].sigmoid() * near[..., 5:].sigmoid()).sqrt().nan_to_num()
    one_hot = F.one_hot(classes, probability.shape[-1]).to(probability)[:, None].expand_as(probability)
    cost = (
        F.binary_cross_entropy(probability, one_hot, reduction="none").sum(-1)
        - IOU_COST * (overlap + 1e-8).log()
    )
    cost = cost.masked_fill(~inside, torch.inf)
    dynamic_k = overlap.topk(min(TOP_K, overlap.shape[1])).values.sum(1, keepdim=True).floor().clamp(min=1)
    objects, slots = ((cost.argsort(1).argsort(1) < dynamic_k) & inside).nonzero(as_tuple=True)
    # A cell that several objects select goes to the one with the lowest cost.
    by_cost = cost[objects, slots].argsort(stable=True)
    objects, chosen = objects[by_cost], index[objects, slots][by_cost]
    keys, order = (image_index[objects] * cells.shape[1] + chosen).sort(stable=True)
    first = order[keys.diff(prepend=keys.new_full((1,), -1)) != 0]
    return objects[first], chosen[first]


def _ignored_cells(regions: Tensor, anchors: Tensor, batch: int) -> Tensor:
    """`(batch, cells)`: whether each cell's centre lies in one of its image's `regions`."""
    centres = (anchors[:, :2] + 0.5) * anchors[:, 2:]
    low, high = regions[:, None, 1:3], regions[:, None, 3:]
    inside = ((centres >= low) & (centres < high)).all(-1).to(anchors)
    return anchors.new_zeros(batch, len(anchors)).index_add_(0, regions[:, 0].long(), inside) > 0


def yolox_losses(
    cells: Tensor,
    targets: Tensor,
    shape: Sequence[int],
    strides: Sequence[int],
    l1: bool = False,
    box_loss: BoxLoss = SQUARED_IOU,
    class_loss: ClassLoss = cross_entropy,
    ignored: Tensor | None = None,
) -> dict[str, Tensor]:
    """The terms of the loss, each per positive cell. `cells` is `(batch, cells, 5 + classes)` logits.

    `box_loss` gets corners in units of each cell's stride. `ignored` is `(regions, 5)`: image and corners.
    A cell whose centre lies in one has no objectness loss, unless it is assigned to an object.
    """
    objects, index = simota(cells, targets, shape, strides)
    image_index, classes = targets[objects, :2].long().unbind(1)
    all_anchors = torch.from_numpy(grid(shape[0], shape[1], tuple(strides))).to(cells)
    anchors = all_anchors[index]
    positive, boxes = cells[image_index, index], targets[objects, 2:]
    predicted = _boxes(positive, anchors)
    overlap = centred_iou(predicted, boxes)
    corners = (box_convert(box / anchors[:, 2:], "cxcywh", "xyxy") for box in (predicted, boxes))
    present = torch.zeros_like(cells[..., 4])
    present[image_index, index] = 1
    objectness = binary(class_loss, cells[..., 4], present)
    if ignored is not None:
        objectness = objectness.masked_fill(
            _ignored_cells(ignored, all_anchors, len(cells)) & (present == 0), 0
        )
    quality = F.one_hot(classes, cells.shape[2] - 5) * overlap.detach()[:, None]
    losses = {
        "box": BOX_WEIGHT * box_loss(*corners).sum(),
        "objectness": objectness.sum(),
        "class": binary(class_loss, positive[:, 5:], quality).sum(),
    }
    if l1:
        scaled = boxes / anchors[:, 2:]
        raw = torch.cat([scaled[:, :2] - anchors[:, :2], (scaled[:, 2:] + 1e-8).log()], 1)
        losses["l1"] = (positive[:, :4] - raw).abs().sum()
    return {name: loss / max(1, len(objects)) for name, loss in losses.items()}
