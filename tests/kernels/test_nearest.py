"""The merging of neighbours, given exact bounds, so that a run that drops a row shows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from sklearn_stability._kernels._nearest import in_float32, merge_dense, merge_dense_mutually

CASES = {"seed": st.integers(0, 999), "d": st.integers(1, 20), "count": st.integers(1, 20)}


def integer_rows(seed, n, d):
    """Their squared distances are exact in float32, and often tie."""
    return np.random.default_rng(seed).integers(-9, 10, (n, d)).astype(float)


def empty_lists(n, count):
    return np.full((n, count), np.inf), np.full((n, count), -1, dtype=np.intp)


def assert_nearest(best, best_ids, table):
    order = np.argsort(table, axis=1, kind="stable")[:, : best.shape[1]]
    assert_array_equal(best_ids, order)
    assert_array_equal(best, np.take_along_axis(table, order, axis=1))


@given(n=st.integers(20, 150), **CASES)
def test_queries_get_their_nearest_rows(seed, n, d, count):
    rows, queries = integer_rows(seed, n, d), integer_rows(seed + 1, 7, d)
    table, lists = cdist(queries, rows, "sqeuclidean"), empty_lists(7, count)
    ids = np.arange(n, dtype=np.intp)
    merge_dense(np.float32(table), np.zeros(7), 1.0, queries, rows, ids, *lists)
    assert_nearest(*lists, table)


@given(n=st.integers(20, 100), **CASES)
def test_two_runs_get_their_nearest_rows_in_each_other(seed, n, d, count):
    rows, (best, best_ids) = integer_rows(seed, 40 + n, d), empty_lists(40 + n, count)
    table = cdist(rows[:40], rows[40:], "sqeuclidean")
    ids, limits = np.arange(40 + n, dtype=np.intp), np.full(40 + n, np.inf, dtype=np.float32)
    merge_dense_mutually(np.float32(table), 1.0, rows, ids, 0, 40, best, best_ids, limits)
    assert_nearest(best[:40], best_ids[:40] - 40, table)
    assert_nearest(best[40:], best_ids[40:], table.T)


def test_rows_in_float32_are_centred_scaled_and_clipped():
    rows, norms = in_float32(np.array([[7.0, 10], [1e300, -1e300]]), np.array([1.0, 2]), 2, 100)
    assert_array_equal(rows, [[3, 4, 1], [100, -100, 1]])
    assert_array_equal(norms, [25, 20_000])
