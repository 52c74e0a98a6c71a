import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.ops.crops import BORDER, block_means, crop


@given(st.floats(100, 155), st.floats(100, 155), st.floats(4, 180))
def test_each_pixel_is_sampled_at_its_own_place(x, y, span):
    ramp = np.zeros((256, 256, 3), np.uint8)
    ramp[..., 0], ramp[..., 1] = np.meshgrid(np.arange(256), np.arange(256))
    window, steps = crop(ramp, (x, y), span, 32), (np.arange(32) - 15.5) * span / 32
    np.testing.assert_allclose(window[7, :, 0], x + steps - 0.5, atol=1.1)
    np.testing.assert_allclose(window[:, 7, 1], y + steps - 0.5, atol=1.1)


def test_shrinking_averages_fine_stripes():
    stripes = np.zeros((512, 512, 3), np.uint8)
    stripes[:, ::4] = 200
    assert np.abs(crop(stripes, (256, 256), 256, 32).astype(int) - 50).max() <= 1


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.floats(0.1, 1e5), st.integers(1, 40))
def test_any_window_holds_only_image_and_border(x, y, span, side):
    window = crop(np.full((side, 30, 3), 255, np.uint8), (x, y), span, 16)
    assert window.shape == (16, 16, 3)
    assert (window >= BORDER).all()


@pytest.mark.parametrize("block", [1, 2, 3, 4, 6, 8])
def test_block_means_are_numpys_within_rounding(block):
    image = np.random.default_rng(0).integers(0, 256, (48, 72, 3), np.uint8)
    exact = image.reshape(48 // block, block, 72 // block, block, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(block_means(image, block), exact, atol=1.5)
