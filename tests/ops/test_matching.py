import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from zoo.ops.matching import UNMATCHED, assign, overlapping
from zoo.structures.boxes import iou

sizes = st.integers(0, 40)


@given(st.integers(0, 10_000), sizes, sizes, st.booleans())
def test_assign_reaches_scipys_optimum(seed, height, width, ties):
    rng = np.random.default_rng(seed)
    dense = rng.normal(1, 2, (height, width)) * (rng.random((height, width)) < rng.random())
    dense = dense.round() if ties else dense
    rows, columns = (np.ascontiguousarray(index) for index in np.nonzero(dense))
    taken = assign(rows, columns, dense[rows, columns], height, width)
    taken = taken[taken != UNMATCHED]
    best = dense.clip(0)[linear_sum_assignment(dense.clip(0), maximize=True)].sum()
    assert len(set(columns[taken])) == len(set(rows[taken])) == len(taken)
    assert dense[rows[taken], columns[taken]].sum() == pytest.approx(best)


@given(st.integers(0, 10_000), sizes, sizes)
def test_overlapping_finds_every_pair(seed, first, second):
    rng = np.random.default_rng(seed)
    a, b = (rng.uniform((-50, -50, -2, -2), (100, 100, 40, 40), (n, 4)) for n in (first, second))
    rows, columns, overlaps = overlapping(a, b)
    found = np.zeros((first, second))
    found[rows, columns] = overlaps
    np.testing.assert_allclose(found, iou(a[:, None], b[None]), atol=1e-12)
