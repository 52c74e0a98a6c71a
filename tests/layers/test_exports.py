import pytest
import torch

import zoo.layers

SHAPES = dict.fromkeys(["KAN", "KANLayer", "MLP", "Attention"], (2, 320, 16)) | {"SS2D": (2, 6, 6, 16)}


@pytest.mark.parametrize("name", sorted(set(zoo.layers.__all__) - {"PyKAN"}))  # an optional dependency
def test_a_layer_builds_from_its_channels_alone(name):
    torch.manual_seed(0)
    layer = zoo.layers.MixPool() if name == "MixPool" else getattr(zoo.layers, name)(16)
    x = torch.randn(SHAPES.get(name, (2, 16, 6, 6)))
    y = layer(x)
    assert y.shape == ((2, 64, 3, 3) if name == "Wavelet2d" else x.shape) and y.isfinite().all()


def test_ditacs_channels_do_not_change_its_range():
    assert (zoo.layers.DiTAC(16).low, zoo.layers.DiTAC(16).high) == (-0.5, 2.0)
    with pytest.raises(zoo.InputError, match="high"):
        zoo.layers.DiTAC(low=1, high=0)
