"""Means of weights, against PyTorch's own fusion of convolutions and batch norms."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from zoo.errors import InputError
from zoo.layers.conv import ConvNormAct
from zoo.models.detectors.megvii import MegviiYOLOX
from zoo.models.weights import load_model
from zoo.training.averaging import average

TOOL = Path(__file__).parents[2] / "tools" / "average_weights.py"
IMAGES = 255 * torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))


def network(seed, names=("person", "vehicle"), stem=4):
    torch.manual_seed(seed)
    model = MegviiYOLOX(names, stem).eval().requires_grad_(False)
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            for tensor in (norm.weight, norm.bias, norm.running_mean):
                tensor.normal_()
            norm.running_var.uniform_(0.5, 2)
    return model


def fused(model):
    for block in list(model.modules()):
        if isinstance(block, ConvNormAct):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()
    return model.state_dict()


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_each_fused_layer_is_the_weighted_mean_with_classes_matched_by_name(share):
    first, second = network(0), network(1, ("car", "dog", "person"))
    result = fused(average([first, second], [share, 1 - share], {"vehicle": "car"}))
    first, second = fused(first), fused(second)
    for name, value in result.items():
        other = second[name][[2, 0]] if ".classify.2." in name else second[name]
        torch.testing.assert_close(value, share * first[name] + (1 - share) * other, atol=1e-5, rtol=1e-4)


def test_the_mean_of_one_network_trains_as_that_network():
    model = network(0)
    torch.testing.assert_close(average([model, model], [0.5, 0.5]).state_dict(), model.state_dict())


@pytest.mark.parametrize(
    ("other", "shares", "message"),
    [
        ({}, [0.5, 0.6], "add up to 1"),
        ({}, [1.5, -0.5], "at least 0"),
        ({"stem": 8}, [0.5, 0.5], "differ in shape"),
        ({"names": ("person", "car")}, [0.5, 0.5], "no class 'vehicle'"),
    ],
)
def test_what_cannot_be_averaged_is_refused(other, shares, message):
    with pytest.raises(InputError, match=message):
        average([network(0), network(1, **other)], shares)


def test_the_tool_writes_a_checkpoint(tmp_path):
    subprocess.run(
        [sys.executable, TOOL, tmp_path / "mean.safetensors", "aerial=0.25", "aerial=0.75"], check=True
    )
    (mean, info), (aerial, expected) = load_model(tmp_path / "mean.safetensors"), load_model("aerial")
    assert info == expected
    torch.testing.assert_close(mean(IMAGES), aerial(IMAGES), atol=1e-2, rtol=1e-3)
