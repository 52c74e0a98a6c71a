import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.detection.resizing import fit


@given(st.integers(120, 240), st.integers(120, 240), st.floats(0.25, 1.5), st.floats(0.4, 0.6))
def test_a_spot_keeps_its_place_at_any_ratio(width, height, ratio, place):
    centre = place * np.array([width, height])
    y, x = np.mgrid[:height, :width] + 0.5
    spot = np.round(255 * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 200)).astype(np.uint8)
    side = round(ratio * max(width, height))
    resized, scale = fit(np.dstack([spot] * 3), side, side, enlarge=True)
    y, x = np.mgrid[: resized.shape[0], : resized.shape[1]] + 0.5
    found = [np.average(axis, weights=resized[..., 0]) for axis in (x, y)]
    assert max(resized.shape) == side and np.multiply(found, scale) == pytest.approx(centre, abs=0.1)


@pytest.mark.parametrize("side", range(60, 240, 7))
def test_a_line_of_one_pixel_is_never_skipped(side):
    for column in range(100, 112):
        image = np.zeros((16, 240, 3), np.uint8)
        image[:, column] = 255
        resized, (step, _) = fit(image, side, side)
        assert 0.7 < resized[0, :, 0].sum() * step / 255 < 1.55
