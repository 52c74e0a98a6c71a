"""The wrong-subject rate and the calibration error."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.classification import binary_calibration_error

from zoo.metrics.trust import Trust

ON, OFF, NONE = [0, 0, 10, 10], [9, 0, 10, 10], [np.nan] * 4


def test_a_case_worked_by_hand():
    labels = np.array([NONE, ON, ON, ON, ON, NONE, NONE, NONE])
    results = np.array([OFF, OFF, ON, OFF, OFF, ON, ON, NONE])
    tracking = np.array([1, 1, 1, 1, 0, 1, 0, 0], bool)
    assert Trust.of(labels, results, tracking, np.full(8, 0.9)).scores() == pytest.approx(
        {"wrong_subject_rate": 2 / 3, "followed_while_absent": 1 / 3, "calibration_error": 0.9 - 1 / 3}
    )
    assert Trust.of(labels, results, tracking, None).scores()["calibration_error"] is None
    assert set(Trust.of(labels[:3], results[:3], np.zeros(3, bool), None).scores().values()) == {None}


@given(st.integers(0, 2**32 - 1), st.integers(2, 60))
def test_the_pooled_calibration_error_is_torchmetrics(seed, frames):
    rng = np.random.default_rng(seed)
    right, confidences = rng.random((2, frames)) < 0.7, rng.random((2, frames))
    parts = [
        Trust.of(np.tile(ON, (frames, 1)), np.where(hits[:, None], ON, OFF), np.ones(frames, bool), values)
        for hits, values in zip(right, confidences, strict=True)
    ]
    expected = binary_calibration_error(torch.tensor(confidences[:, 1:]), torch.tensor(right[:, 1:]), 10)
    assert Trust.total(parts).scores()["calibration_error"] == pytest.approx(float(expected), abs=1e-6)
