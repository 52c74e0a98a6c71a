"""The Mamba backbone on a timm stem, and the options of its preset."""

import pytest
import timm
import torch

from zoo.config import build, compose
from zoo.models.backbones.hybrid import HybridMambaBackbone
from zoo.tasks.sot import MASK_ENTROPY_WEIGHT, mask_loss


@pytest.mark.parametrize("stem", ["mobilenetv4_conv_small", "efficientnet_b0", "resnet18"])
def test_the_stem_gives_timms_maps_and_keeps_no_weight_that_it_does_not_use(stem):
    backbone, images = HybridMambaBackbone((8, 16), stem=stem).eval(), torch.rand(1, 3, 64, 64)
    whole = timm.create_model(stem, features_only=True).eval()
    whole.load_state_dict(backbone.stem.network.state_dict(), strict=False)
    torch.testing.assert_close(backbone.stem(images), whole(images)[2:4])
    maps = backbone(images)
    assert [tuple(one.shape[1:]) for one in maps] == [(32, 8, 8), (64, 4, 4)]
    sum(one.sum() for one in maps).backward()
    assert [name for name, parameter in backbone.named_parameters() if parameter.grad is None] == []


def test_the_mask_loss_by_hand_leaves_out_unknown_masks():
    masks = torch.tensor([[[1.0, 0], [0, 0]], [[-1] * 2] * 2])
    logits = torch.zeros(2, 2, 2, requires_grad=True)
    loss = mask_loss(logits, masks)
    assert loss.item() == pytest.approx(MASK_ENTROPY_WEIGHT * 0.693147 + 1 - (2 * 0.5 + 1) / (2 + 1 + 1))
    loss.backward()
    assert logits.grad[0].all() and not logits.grad[1].any()
    assert mask_loss(logits[1:], masks[1:]) == 0


@pytest.mark.parametrize(
    ("window", "near", "updates"), [("near", 1, True), ("near", 0, False), ("whole", 1, False)]
)
def test_only_the_norm_windows_batches_update_the_statistics(window, near, updates, monkeypatch):
    overrides = [
        f"task.norm_window={window}",
        f"data.near={near}",
        "task.weights.mask=1",
        "data.batch_size=2",
    ]
    config = compose("train", [*overrides, "ffn=none", "+model.fine_skip=true", "+model.head_depth=1"])
    task = build(config.task, model=build(config.model)).train()
    for name in ("log", "log_dict"):
        monkeypatch.setattr(task, name, lambda *arguments, **keywords: None)
    task.training_step(next(iter(build(config.data).train_dataloader()))).backward()
    assert bool(task.model.head.enter[1].num_batches_tracked) == updates
    assert task.segment.weight.grad.any()
