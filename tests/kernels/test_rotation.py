import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg

from sklearn_stability._kernels._rotation import best_columns, heaviest_first, pivoted_rotation


def by_lapack(points):
    pivots = linalg.qr(points.T, pivoting=True)[2]
    return linalg.polar(points[pivots[: points.shape[1]]].T)[0]


@given(
    seed=st.integers(0, 999),
    k=st.integers(1, 40),
    extra=st.integers(0, 60),
    unit=st.sampled_from([1, 1e-140, 1e140]),
)
def test_the_rotation_is_that_of_lapack(seed, k, extra, unit):
    points = np.random.default_rng(seed).standard_normal((k + extra, k + 2))[:, :k]
    assert_allclose(pivoted_rotation(points * unit), by_lapack(points), atol=1e-9)


def test_short_rows_are_told_apart_beside_very_long_ones():
    rng = np.random.default_rng(0)
    long_ones = 1e10 * rng.standard_normal((30, 2)) @ rng.standard_normal((2, 5))
    points = np.vstack([long_ones, rng.standard_normal((30, 5))])
    assert_allclose(pivoted_rotation(points), by_lapack(points), atol=1e-4)


def test_rows_that_span_too_little_give_finite_directions():
    assert np.isfinite(pivoted_rotation(np.ones((5, 3)))).all()
    with pytest.raises(ValueError, match="got 2 x 3"):
        pivoted_rotation(np.ones((2, 3)))


@given(seed=st.integers(0, 999), k=st.integers(1, 9))
def test_the_first_of_the_best_columns_wins(seed, k):
    table = np.random.default_rng(seed).integers(-2, 3, (41, k + 1)).astype(float)
    scores, offsets, marks = table[1:, 1:].copy(), table[0, 1:], table[1:, 0]
    expected = (scores + offsets).argmax(axis=1) * (marks != 0)
    assert_array_equal(best_columns(scores, offsets, marks), expected)


def test_clusters_go_by_weight_then_tie_break_then_first_row():
    labels = np.array([5, 3, 1, 0, 0, 2, 1], dtype=np.intp)
    weight = np.array([0, 2, 2, 1, 1, 3, 0.0])
    tie_break = np.array([0, 7, 7, 9, 6, 8, 0.0])
    assert heaviest_first(labels, 6, weight, tie_break) == [2, 0, 3, 1]
