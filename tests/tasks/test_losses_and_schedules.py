import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.optim import lr_scheduler
from torchvision.ops import box_iou, sigmoid_focal_loss

from zoo.config import build, compose, nodes
from zoo.tasks.base import Task
from zoo.tasks.losses import FocalLoss, TripletLoss, binary, cross_entropy, iou_loss

seeds = st.integers(0, 2**32 - 1)


def boxes(count):
    corner = torch.rand(count, 2)
    return torch.cat([corner, corner + 0.1 + torch.rand(count, 2)], 1)


@given(seeds)
def test_binary_losses_are_torchs(seed):
    torch.manual_seed(seed)
    logits, soft = 10 * torch.randn(20), torch.rand(20)
    expected = F.binary_cross_entropy_with_logits(logits, soft, reduction="none")
    torch.testing.assert_close(binary(cross_entropy, logits, soft), expected)
    expected = sigmoid_focal_loss(logits, soft.round(), alpha=-1, gamma=1.5)
    torch.testing.assert_close(binary(FocalLoss(1.5), logits, soft.round()), expected)


def test_the_focal_loss_has_a_finite_gradient_when_it_is_certain():
    logits = torch.tensor([-200.0, 200.0], requires_grad=True)
    binary(FocalLoss(0.5), logits, torch.ones(2)).sum().backward()
    assert logits.grad.isfinite().all()


@given(seeds)
def test_the_iou_loss_is_torchvisions_iou(seed):
    torch.manual_seed(seed)
    first, second = boxes(9), boxes(9)
    torch.testing.assert_close(iou_loss(first, second, 2), 1 - box_iou(first, second).diagonal() ** 2)


@pytest.mark.parametrize("name", nodes()["box_loss"])
def test_a_box_loss_gives_a_value_for_each_box_and_zero_for_the_truth(name):
    loss, truth = build(compose("train", [f"box_loss={name}"]).box_loss), boxes(6).view(2, 3, 4)
    torch.testing.assert_close(loss(truth, truth), torch.zeros(2, 3), rtol=0, atol=1e-4)
    assert (loss(truth + 0.05, truth) > 0.01).all()


@given(seeds)
def test_the_triplet_loss_takes_each_anchors_hardest_triplet(seed):
    torch.manual_seed(seed)
    vectors, identities = F.normalize(torch.randn(9, 4)), torch.arange(9) % 3
    worst = [
        max(
            max(0, float(a @ vectors[n] - a @ vectors[p]) + 0.3)
            for p in range(9)
            for n in range(9)
            if p != i and identities[p] == identities[i] != identities[n]
        )
        for i, a in enumerate(vectors)
    ]
    assert float(TripletLoss(0.3)(vectors, identities)) == pytest.approx(np.mean(worst), abs=1e-5)


def curve(make_scheduler):
    task = Task(torch.nn.Linear(1, 1), lambda groups: torch.optim.SGD(groups, lr=1), make_scheduler)
    optimizer, rates = task.build_optimizer(), []
    scheduler = task.build_scheduler(optimizer, 20)
    for _ in range(20):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return rates


@pytest.mark.parametrize(
    ("overrides", "oracle"),
    [
        ("scheduler.warmup=0", lambda o: lr_scheduler.CosineAnnealingLR(o, 20, 0.01)),
        ("scheduler=linear scheduler.warmup=0", lambda o: lr_scheduler.LinearLR(o, 1, 0.01, 20)),
        ("scheduler=step scheduler.warmup=0", lambda o: lr_scheduler.MultiStepLR(o, [16])),
        ("scheduler=constant scheduler.warmup=0.2", lambda o: lr_scheduler.LinearLR(o, 0.2, 1, 4)),
        (
            "scheduler._target_=torch.optim.lr_scheduler.OneCycleLR +scheduler.max_lr=2",
            lambda o: lr_scheduler.OneCycleLR(o, 2, 20),
        ),
    ],
)
def test_a_scheduler_node_gives_torchs_curve(overrides, oracle):
    assert curve(build(compose("train", overrides.split()).scheduler)) == pytest.approx(curve(oracle))
