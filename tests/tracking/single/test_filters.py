"""The correlation filters against dense linear algebra, and against loops over pixels."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from zoo.scenes.painting import ground
from zoo.tracking.single.filters import csrdcf, kcf
from zoo.tracking.single.filters.correlation import ideal_response, peak
from zoo.tracking.single.filters.features import gradients
from zoo.tracking.single.filters.reliability import Segmentation
from zoo.tracking.single.filters.scale import ScaleFilter

seeds = st.integers(0, 2**32 - 1)


def shifts(maps):
    """Row `(dy, dx)` is `maps`, read from that offset on."""
    side = maps.shape[-1]
    return np.array([np.roll(maps, (-dy, -dx), (-2, -1)).ravel() for dy in range(side) for dx in range(side)])


@given(seeds)
def test_admm_reaches_the_ridge_filter_within_its_mask(seed):
    rng, side = np.random.default_rng(seed), 8
    maps, mask, ideal = (
        rng.normal(0, 0.5, (2, side, side)),
        rng.random((side, side)) < 0.3,
        ideal_response(side, 1),
    )
    found = fft.irfft2(csrdcf.masked_filter(fft.rfft2(maps), ideal, mask, 400), (side, side))
    for channel, learned in zip(maps, found, strict=True):
        design = shifts(channel)[:, mask.ravel()]
        wanted = design.T @ fft.irfft2(ideal, (side, side)).ravel()
        exact = np.linalg.solve(design.T @ design + csrdcf.RIDGE * np.eye(mask.sum()), wanted)
        np.testing.assert_allclose(learned[mask], exact, atol=1e-5)
        np.testing.assert_allclose(learned[~mask], 0, atol=1e-9)


@given(seeds, st.sampled_from([5, 6]))
def test_the_gaussian_correlation_is_the_kernel_at_every_shift(seed, side):
    x, z = np.random.default_rng(seed).normal(0, 0.3, (2, 3, side, side))
    exact = np.exp(-np.square(shifts(z) - x.ravel()).mean(axis=1) / kcf.BANDWIDTH**2)
    found = fft.irfft2(kcf.gaussian_correlation(fft.rfft2(x), fft.rfft2(z)), (side, side))
    np.testing.assert_allclose(found.ravel(), exact, atol=1e-9)


@given(st.floats(-7, 7), st.floats(-7, 7))
def test_a_peak_is_found_between_cells_and_across_the_seam(dy, dx):
    y, x = ((np.arange(16) - shift + 8) % 16 - 8 for shift in (dy, dx))
    np.testing.assert_allclose(peak(np.exp(-(y[:, None] ** 2 + x**2) / 6))[0], (dy, dx), atol=0.03)


def test_gradients_agree_with_a_plain_numpy_hog():
    image = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
    padded = np.pad(image.astype(float), ((1, 1), (1, 1), (0, 0)), "edge")
    slopes = (padded[1:-1, 2:] - padded[1:-1, :-2]) + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    slope = np.take_along_axis(slopes, (slopes.real**2 + slopes.imag**2).argmax(2)[..., None], 2)[..., 0]
    votes = np.eye(18)[np.round(np.angle(slope) * 9 / np.pi).astype(int) % 18] * np.abs(slope)[..., None]
    down, across = (
        np.maximum(1 - np.abs((np.arange(n) + 0.5) / 4 - (np.arange(-1, n // 4 + 1)[:, None] + 0.5)), 0)
        for n in image.shape[:2]
    )
    cells = np.einsum("ry,cx,yxd->drc", down, across, votes)
    energy = np.square(cells[:9] + cells[9:]).sum(0)
    norms = np.sqrt(np.lib.stride_tricks.sliding_window_view(energy, (2, 2)).sum((2, 3)) + 100)
    around = [norms[y : y + 4, x : x + 6] for y in (0, 1) for x in (0, 1)]
    exact = sum(np.minimum(cells[:, 1:-1, 1:-1] / norm, 0.2) for norm in around) / 2
    np.testing.assert_allclose(gradients(image), exact, atol=1e-5)


def test_a_channel_with_a_second_peak_is_less_distinct():
    responses = np.zeros((4, 8, 8), np.float32)
    responses[:3, 0, 0], responses[:3, 7, 0] = 1, 0.9  # a neighbour across the seam is no second peak
    responses[1:3, 4, 4] = 0.25, 0.8
    assert csrdcf.distinctness(responses).tolist() == [1, 0.75, 0.5, 0.5]


def test_the_mask_leaves_out_the_background_within_the_box():
    window = np.full((192, 192, 3), (40, 140, 60), np.uint8)
    window[56:136, 68:124] = (200, 30, 30)
    mask = Segmentation(0.04).mask(window, np.array([96, 80]) / 192, 48)
    assert mask[15:33, 18:30].all()
    assert mask[14:34, 12:15].mean() < 0.2 and not mask[:12].any()


@pytest.mark.parametrize("growth", [0.9, 1, 1.05, 1.12])
def test_the_scale_filter_measures_a_zoom(growth):
    image, box = ground(np.random.default_rng(1), 300, 300), np.array([110.0, 110, 80, 80])
    zoomed = cv2.warpAffine(image, cv2.getRotationMatrix2D((149.5, 149.5), 0, growth), (300, 300))
    assert ScaleFilter(image, box).growth(zoomed, box) == pytest.approx(growth, abs=0.03)
