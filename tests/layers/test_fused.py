"""Each fused CPU kernel gives the outputs and gradients of PyTorch's operations in float64."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.layers import SS2D, Attention, DiTAC, DWConv, fused
from zoo.models.template.matching import Matching

sides, seeds = st.integers(1, 9), st.integers(0, 2**32 - 1)
pytestmark = pytest.mark.slow  # they compile


@pytest.fixture(autouse=True, scope="module")
def on_any_number_of_threads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fused, "MAX_THREADS", torch.get_num_threads())
        yield


def agree(layer, *inputs, constant=()):
    assert fused.can_fuse(inputs[0]) and not fused.can_fuse(inputs[0].double())
    results = []
    for dtype in (torch.float32, torch.float64):
        own, values = (
            copy.deepcopy(layer).to(dtype),
            [x.to(dtype, copy=True).requires_grad_() for x in inputs],
        )
        y = own(*values, *(x.to(dtype) for x in constant))
        y = y[0] if isinstance(y, tuple) else y
        given = torch.randn(y.shape, generator=torch.Generator().manual_seed(0)).to(y)
        results.append([y, *torch.autograd.grad(y, [*values, *own.parameters()], given)])
    for found, expected in zip(*results, strict=True):
        assert (found - expected).norm() <= 1e-4 * expected.norm() + 1e-5


def test_exp():
    x = np.linspace(-60, 0, 3001, dtype=np.float32)
    np.testing.assert_allclose([fused.exp(value) for value in x], np.exp(x.astype(float)), rtol=5e-6)


@given(seeds, sides, sides, st.integers(1, 40), st.integers(1, 3), st.sampled_from([1, 10]))
def test_the_scan_of_four_paths(seed, height, width, channels, states, scale):
    torch.manual_seed(seed)
    agree(SS2D(channels, states), scale * torch.randn(2, height, width, channels))


@given(seeds, sides, sides, st.integers(1, 20), st.integers(1, 5), st.booleans())
def test_the_depthwise_convolution(seed, height, width, channels, dilation, bias):
    torch.manual_seed(seed)
    agree(DWConv(channels, dilation, bias), torch.randn(2, channels, height, width))


@settings(max_examples=8)
@given(seeds, st.sampled_from([0, 0.2]))
def test_ditac(seed, speed):
    torch.manual_seed(seed)
    layer = DiTAC(cells=7, resolution=5)
    layer.load_state_dict({"velocity": speed * torch.randn(6)})
    agree(layer, 3 * torch.randn(3, 50).T)


@given(seeds, st.booleans(), st.sampled_from([1, 100]))
def test_attention(seed, shrink, bias_scale):
    torch.manual_seed(seed)
    layer = Attention(8, 64, (4, 2), torch.nn.Tanh, shrink)
    layer.bias.data = bias_scale * (torch.randn_like(layer.bias) - 2)
    agree(layer, torch.randn(2, 20, 8))


@pytest.mark.parametrize("chunk", [1, 2**18])
def test_matching(chunk, monkeypatch):
    monkeypatch.setattr("zoo.layers.attention_cpu.CHUNK_LOGITS", chunk)
    torch.manual_seed(0)
    search, template = (torch.nn.functional.normalize(torch.randn(2, n, 8), dim=2) for n in (100, 64))
    agree(Matching(8), search, template, constant=[torch.tensor([[20.0, 30], [40, 12]])])


@pytest.mark.parametrize(
    ("layer", "shape"), [(DiTAC(), (5,)), (SS2D(4), (1, 2, 2, 4)), (Attention(8, grids=(2, 2)), (1, 8, 8))]
)
def test_a_nan_stays_a_nan(layer, shape):
    assert layer(torch.full(shape, torch.nan)).isnan().all()
