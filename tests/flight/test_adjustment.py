"""The corrections of a view, and their derivatives."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from zoo.flight.cameras import CameraPoses, attitude, unit
from zoo.flight.locating.adjustment import _linearised
from zoo.flight.locating.bearings import Bearings
from zoo.flight.locating.views import PARAMETERS, View

TIMES = np.linspace(3, 17, 15)


@pytest.fixture(params=["fixed", "common clock", "own clock"])
def view(request):
    times = np.arange(2000) / 100
    posed = times[:1] if request.param == "fixed" else times
    rotations = Rotation.from_matrix(attitude(posed / 5, -0.7 + np.sin(posed / 4) / 5, 0.1))
    directions = unit(np.column_stack([np.sin(times / 3) / 3, np.cos(times / 2) / 4, 1 + 0 * times]))
    poses = CameraPoses(posed, posed[:, None] * [1.0, 2, 0.3], rotations)
    return View(times, directions, poses, 1000, shared_clock=request.param == "own clock")


def test_the_derivatives_agree_with_finite_differences(view):
    _, _, by_origin, by_direction = _linearised(view, np.zeros(PARAMETERS), TIMES, 0.002, 0.25)
    for index, step in enumerate(1e-4 * np.eye(PARAMETERS)):
        more, less = view.rays(TIMES, step, 0.25), view.rays(TIMES, -step, 0.25)
        assert by_origin[..., index] == pytest.approx((more[0] - less[0]) / 2e-4, abs=2e-3)
        assert by_direction[..., index] == pytest.approx((more[1] - less[1]) / 2e-4, abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_corrected_view_has_the_rays_that_were_fitted(view, seed):
    correction = np.random.default_rng(seed).normal(0, [0.5, 1e-3, 0.1, 0.1, 0.3, 2, 2, 2, 0.05, 0.05])
    fitted, applied = (
        view.rays(TIMES, correction, 0.25),
        Bearings.of(view.corrected(correction), 0.25, 20).at(TIMES),
    )
    assert applied[0] == pytest.approx(fitted[0], abs=1e-6) and applied[1] == pytest.approx(
        fitted[1], abs=1e-4
    )
