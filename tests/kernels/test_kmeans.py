import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from sklearn_stability._kernels._kmeans import divergences, fit_path, label_path, refine
from sklearn_stability._kernels._rows import SIMD_LEVEL, DenseRows
from sklearn_stability.cluster._divergences import SquaredEuclidean
from sklearn_stability.cluster._points import Points

LEVELS = range(SIMD_LEVEL + 1)


def dense_rows(X, level=SIMD_LEVEL, weight=None):
    weight = np.ones(len(X)) if weight is None else weight
    return DenseRows(X, np.arange(len(X)), weight, np.median(X, axis=0).astype(float), 1.0, level)


def numpy_lloyd(X, centres, weight):
    for _ in range(300):
        labels = cdist(X, centres, "sqeuclidean").argmin(axis=1)
        members = (labels == np.arange(len(centres))[:, None]) * weight
        centres = members @ X / members.sum(axis=1, keepdims=True)
    return centres


@pytest.mark.parametrize("level", LEVELS)
@given(seed=st.integers(0, 999), n=st.integers(1, 100), d=st.integers(1, 9), k=st.integers(1, 11))
def test_labels_match_numpy_for_any_shape(level, seed, n, d, k):
    rng = np.random.default_rng(seed)
    X, centres = rng.standard_cauchy((n, d)), rng.standard_cauchy((k, d))
    table = cdist(X, centres, "sqeuclidean")
    assert_array_equal(label_path(dense_rows(X, level), centres, [k])[0], table.argmin(axis=1))
    assert_allclose(divergences(dense_rows(X, level), centres), table.T)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("far", [1e4, 1e9, 1e20, 1e60])
def test_float32_never_decides_what_it_cannot_see(level, far):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([0, 0, far], 200), 1e-3 * rng.standard_normal(200)])
    centres = np.array([[0, -1e-3], [0, 1e-3], [far, -1e-3], [far, 1e-3]])
    labels = label_path(dense_rows(X, level), centres, [4])[0]
    assert_array_equal(labels, 2 * (X[:, 0] > 0) + (X[:, 1] > 0))


@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_matrix])
def test_weighted_iterations_match_numpy(store):
    rng = np.random.default_rng(0)
    X, weight = rng.random((300, 5), dtype=np.float32).astype(float), rng.uniform(0.1, 2, 300)
    points = Points(store(X), SquaredEuclidean())
    centres, _ = refine(points.rows(weight=weight), points.inward(X[:6]), 300, 0.0)
    assert_allclose(points.outward(centres), numpy_lloyd(X, X[:6], weight))


def test_an_outlier_that_changes_cluster_leaves_no_rounding_behind():
    X = np.append(np.random.default_rng(0).standard_normal(100), 1e18)[:, None]
    centres, _ = refine(dense_rows(X), np.array([[-1.0], [1.0]]), 300, 0.0)
    assert_allclose(np.sort(centres.ravel()), [X[:100].mean(), 1e18], rtol=1e-12)


@pytest.mark.parametrize("n_features", [7, 27])  # sums in float64 take whole blocks of eight
def test_every_instruction_set_gives_the_same_path(n_features):
    X = np.random.default_rng(0).standard_normal((500, n_features))
    paths = [fit_path(dense_rows(X, level), range(1, 9), 1, True, 300, 0.0, 1) for level in LEVELS]
    for centres, costs, _ in paths:
        assert_array_equal(centres, paths[0][0])
        assert_array_equal(costs, paths[0][1])


@pytest.mark.parametrize("k_values", [range(1, 9), [2, 7, 20]])
def test_path_costs_are_true_and_as_low_as_three_restarts(k_values):
    X = np.random.default_rng(0).standard_normal((400, 3))
    stacked, costs, _ = fit_path(dense_rows(X), k_values, 1, True, 300, 0.0, 0)
    fits = np.split(stacked, np.cumsum(k_values)[:-1])
    assert_allclose(costs, [cdist(X, fit, "sqeuclidean").min(axis=1).sum() for fit in fits])
    peers = [KMeans(k, n_init=3, random_state=0).fit(X).inertia_ for k in k_values]
    assert np.mean(costs / peers) < 1.01


def test_shared_starts_find_all_of_many_clusters():
    rng = np.random.default_rng(0)
    grid = 7.0 * np.indices((7, 7)).reshape(2, -1).T
    X = np.repeat(grid, 20, axis=0) + rng.standard_normal((980, 2))
    for seed in range(5):
        stacked = fit_path(dense_rows(X), range(1, 54), 1, True, 300, 0.0, seed)[0]
        assert cdist(grid, stacked[sum(range(49)) :][:49]).min(axis=1).max() < 1.5


def test_an_empty_cluster_is_moved_to_the_costliest_row():
    X = np.array([[0.0], [1.0], [10.0]])
    centres, _ = refine(dense_rows(X), np.array([[0.0], [-50.0]]), 300, 0.0)
    assert_allclose(centres.ravel(), [0.5, 10])


def test_arguments_that_would_read_out_of_bounds_are_refused():
    X = np.zeros((4, 2))
    with pytest.raises(ValueError, match="row indices"):
        DenseRows(X, np.array([4]), np.ones(1), np.zeros(2), 1.0)
    with pytest.raises(ValueError, match="2 features"):
        label_path(dense_rows(X), np.zeros((2, 3)), [2])
    with pytest.raises(ValueError, match="rising"):
        fit_path(dense_rows(X), [2, 2], 1, True, 10, 0.0, 0)
