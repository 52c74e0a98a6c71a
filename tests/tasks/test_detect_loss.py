import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_convert, box_iou, nms

from zoo.detection.cells import decode, suppress
from zoo.structures.boxes import to_corners
from zoo.structures.detections import Detections
from zoo.tasks.detect_loss import simota, yolox_losses

SHAPE, STRIDES = (32, 64), (8, 16)
ANCHORS = [(x, y, s) for s in STRIDES for y in range(SHAPE[0] // s) for x in range(SHAPE[1] // s)]


def plain_simota(cells, targets):
    """The paper's procedure, one object and one cell at a time."""
    owners = {}
    for row, (image, kind, *box) in enumerate(targets.tolist()):
        options = []
        for index, (x, y, stride) in enumerate(ANCHORS):
            if max(abs((x + 0.5) * stride - box[0]), abs((y + 0.5) * stride - box[1])) >= 1.5 * stride:
                continue
            cell = cells[int(image), index]
            predicted = [(cell[0] + x) * stride, (cell[1] + y) * stride, *(cell[2:4].exp() * stride)]
            pair = box_convert(torch.tensor([predicted, box], dtype=torch.float64), "cxcywh", "xyxy")
            overlap = float(box_iou(pair[:1], pair[1:]))
            probabilities = (cell[4].sigmoid() * cell[5:].sigmoid()).sqrt().tolist()
            cost = -sum(math.log(p if k == kind else 1 - p) for k, p in enumerate(probabilities))
            options.append((cost - 3 * math.log(overlap + 1e-8), overlap, index))
        dynamic_k = max(1, int(sum(sorted(overlap for _, overlap, _ in options)[-10:])))
        for cost, _, index in sorted(options)[:dynamic_k]:
            owners[image, index] = min(owners.get((image, index), (math.inf, 0)), (cost, row))
    return {(row, index) for (_, index), (_, row) in owners.items()}


@given(st.integers(0, 10**6), st.integers(0, 8))
def test_simota_agrees_with_the_plain_procedure(seed, count):
    rng = np.random.default_rng(seed)
    cells = torch.tensor(rng.normal(0.5, 0.5, (2, len(ANCHORS), 8)))
    boxes = rng.uniform((0, 0, 3, 3), (64, 32, 30, 30), (count, 4))
    targets = torch.tensor(np.column_stack([rng.integers(0, (2, 3), (count, 2)), boxes]))
    rows, indices = simota(cells, targets, SHAPE, STRIDES)
    assert set(zip(rows.tolist(), indices.tolist(), strict=True)) == plain_simota(cells, targets)


def test_minimising_the_loss_decodes_to_the_labels():
    cells = torch.zeros(1, len(ANCHORS), 7, requires_grad=True)
    targets = torch.tensor([[0, 1, 14, 12, 10, 6], [0, 0, 45, 20, 24, 18.0]])
    optimiser = torch.optim.Adam([cells], 0.1)
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 0.2 * (1 - step / 200)
        optimiser.zero_grad()
        sum(yolox_losses(cells, targets, SHAPE, STRIDES, l1=True).values()).backward()
        optimiser.step()
    output = torch.cat([cells[0, :, :4], cells[0, :, 4:].sigmoid()], 1).detach().numpy()
    found = suppress(decode(output, SHAPE, STRIDES, 0.5), 0.5, 10)
    found = found[np.argsort(found.classes)]
    np.testing.assert_allclose(found.boxes, [[33, 11, 24, 18], [9, 9, 10, 6]], atol=0.3)


def test_a_batch_without_objects_teaches_only_the_background():
    losses = yolox_losses(torch.zeros(2, len(ANCHORS), 6), torch.zeros(0, 6), SHAPE, STRIDES)
    expected = {"box": 0, "objectness": 2 * len(ANCHORS) * math.log(2), "class": 0}
    assert {name: float(loss) for name, loss in losses.items()} == pytest.approx(expected)


@given(st.integers(0, 10**6), st.integers(0, 4))
def test_only_assigned_cells_learn_in_an_ignored_region(seed, count):
    rng = np.random.default_rng(seed)
    cells = torch.tensor(rng.normal(0.5, 0.5, (2, len(ANCHORS), 7)), requires_grad=True)
    targets = torch.tensor([[0, 1, 14, 12, 10, 6], [1, 0, 45, 20, 24, 18.0]], dtype=torch.float64)
    regions = np.column_stack([rng.integers(0, 2, count), to_corners(rng.uniform(0, 40, (count, 4)))])
    plain, masked = (
        torch.autograd.grad(sum(yolox_losses(cells, targets, SHAPE, STRIDES, ignored=one).values()), cells)[0]
        for one in (None, torch.tensor(regions))
    )
    rows, indices = simota(cells, targets, SHAPE, STRIDES)
    assigned = set(zip(targets[rows, 0].tolist(), indices.tolist(), strict=True))
    for image, left, top, right, bottom in regions:
        for index, (x, y, stride) in enumerate(ANCHORS):
            inside = left <= (x + 0.5) * stride < right and top <= (y + 0.5) * stride < bottom
            if inside and (image, index) not in assigned:
                plain[int(image), index] = 0
    torch.testing.assert_close(masked, plain)


@given(st.integers(0, 10**6), st.integers(0, 60), st.floats(0.1, 0.9))
def test_suppression_agrees_with_torchvision(seed, count, overlap):
    rng = np.random.default_rng(seed)
    found = Detections(rng.uniform(5, 40, (count, 4)), rng.random(count), np.zeros(count, int)).ranked()
    kept = nms(torch.tensor(to_corners(found.boxes)), torch.tensor(found.scores), overlap)
    np.testing.assert_array_equal(suppress(found, overlap, 100).scores, found.scores[kept.numpy()])
