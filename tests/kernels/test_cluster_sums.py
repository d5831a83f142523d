import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import silhouette_score

from sklearn_stability._kernels._cluster_sums import list_members, mean_silhouettes, sum_members
from sklearn_stability.resampling._geometry import Members

SEEDS, K_VALUES = st.integers(0, 999), np.array([1, 3, 6])


@given(SEEDS, st.integers(0, 30), st.sampled_from([1, 5, 32, 75]), st.booleans())
def test_means_are_weighted_averages(seed, n_seen, n_columns, is_sparse):
    rng = np.random.default_rng(seed)
    table, weight = rng.normal(size=(30, n_columns)), rng.uniform(0.1, 2, 30)
    seen, labels = rng.integers(30, size=n_seen), rng.integers(-1, K_VALUES[:, None], (3, n_seen))
    lists = [seen[fit == j] for fit, k in zip(labels, K_VALUES, strict=True) for j in range(k)]
    expected = [weight[rows] @ table[rows] / (weight[rows].sum() or 1) for rows in lists]
    members = Members(labels, seen, weight, K_VALUES)
    assert_allclose(
        members.means(sparse.csr_matrix(table) if is_sparse else table), expected, atol=1e-12
    )


@given(SEEDS, st.integers(2, 5))
def test_silhouettes_equal_scikit_learns_where_root_mean_squares_are_means(seed, k):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.append(np.arange(k), rng.integers(k, size=6))).astype(np.int32)
    between = rng.uniform(1, 3, (k, k))
    distances = (between + between.T)[np.ix_(labels, labels)] * (1 - np.eye(len(labels)))
    squares = np.array([np.square(distances[labels == j]).mean(axis=0) for j in range(k)])
    found = mean_silhouettes(squares, labels[None], np.array([k]), np.ones(len(labels)))
    assert_allclose(found, silhouette_score(distances, labels, metric="precomputed"), atol=1e-12)


def test_indices_out_of_range_are_refused():
    with pytest.raises(ValueError, match="below its k"):
        list_members(np.array([[0, 2]], dtype=np.int32), np.array([2]), np.ones(2))
    with pytest.raises(ValueError, match="Rows must lie"):
        sum_members(np.array([0, 1]), np.array([3]), np.ones(1), np.ones((3, 2)))
