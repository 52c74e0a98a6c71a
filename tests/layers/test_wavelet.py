import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

from zoo.layers.mixers import DWRFEM
from zoo.layers.wavelet import Wavelet2d

sides = st.integers(2, 13)


@given(st.sampled_from(["haar", "db2", "sym4", "bior2.2"]), sides, sides)
def test_transform_and_inverse_are_pywavelets(name, height, width):
    rng = np.random.default_rng(height * width)
    x, layer = rng.normal(size=(2, 3, height, width)), Wavelet2d(3, name)
    low, details = pywt.dwt2(x, name, mode="zero")
    bands = layer(torch.tensor(x).float())
    np.testing.assert_allclose(bands.unflatten(1, (3, 4)), np.stack([low, *details], axis=2), atol=1e-5)

    other = rng.normal(size=(2, 3, 4, *low.shape[2:]))
    expected = pywt.idwt2((other[:, :, 0], tuple(other[:, :, i] for i in (1, 2, 3))), name, mode="zero")
    found = layer.inverse(torch.tensor(other).float().flatten(1, 2), height, width)
    np.testing.assert_allclose(found, expected[..., :height, :width], atol=1e-5)


@pytest.mark.parametrize("name", ["haar", "db2"])
def test_an_orthogonal_transforms_gradient_is_pywavelets_inverse(name):
    torch.manual_seed(0)
    x = torch.randn(1, 1, 8, 6, requires_grad=True)
    bands = Wavelet2d(1, name)(x)
    weights = torch.randn_like(bands)
    (bands * weights).sum().backward()
    low, *details = weights[0].numpy()
    np.testing.assert_allclose(x.grad[0, 0], pywt.idwt2((low, details), name, mode="zero"), atol=1e-5)


def test_dwrfem_keeps_odd_sizes_and_has_the_receptive_field_of_its_widest_dilation():
    torch.manual_seed(0)
    x = torch.randn(4, 16, 31, 29, requires_grad=True)
    y = DWRFEM(16)(x)
    y[:, :, 14, 14].sum().backward()
    rows = x.grad.abs().sum((0, 1, 3)).nonzero()
    assert y.shape == x.shape
    assert (rows.min(), rows.max()) == (14 - 2 * 5, 15 + 2 * 5)
