import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_stability.utils._neighbors import nearest_neighbors

# Many rows of few features go to the tree, few rows are all measured, and the rest go to products.
SHAPES = [(600, 2), (40, 2), (150, 2), (700, 19)]
STORAGE = [np.asarray, sparse.csr_matrix]


def assert_exact(found, reference, queries=None):
    distances, indices = found
    table = cdist(reference if queries is None else queries, reference)
    if queries is None:
        np.fill_diagonal(table, np.inf)
    assert_allclose(distances, np.sort(table, axis=1)[:, : distances.shape[1]], rtol=1e-12)
    assert_allclose(distances, np.take_along_axis(table, indices, axis=1), rtol=1e-12)
    assert (np.diff(np.sort(indices, axis=1), axis=1) > 0).all()


@pytest.mark.parametrize("store", STORAGE)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda X: X, id="plain"),
        pytest.param(lambda X: X + 1.7e9, id="offset"),
        pytest.param(lambda X: (1000 * X + 1.7e9).astype(np.float32), id="float32 offset"),
        pytest.param(lambda X: np.vstack([X, X[:3] * 1e30]), id="outliers"),
        pytest.param(lambda X: X + 1e8 * (X[:, :1] > 0), id="far halves"),
        pytest.param(lambda X: np.round(X) * (X > 0), id="ties"),
        pytest.param(lambda X: np.repeat(X[: len(X) // 10], 10, axis=0), id="copies"),
        pytest.param(np.zeros_like, id="all equal"),
    ],
)
@pytest.mark.parametrize("count", [5, 25])
def test_matches_a_full_distance_table(distort, shape, store, count):
    X = distort(np.random.default_rng(0).standard_normal(shape))
    assert_exact(nearest_neighbors(store(X), count), X)
    assert_exact(nearest_neighbors(store(X[10:]), count, store(X[:30])), X[10:], X[:30])


@given(
    seed=st.integers(0, 1000),
    n_rows=st.integers(2, 150),
    n_features=st.integers(1, 20),
    share=st.floats(0, 1),
    stores=st.tuples(st.sampled_from(STORAGE), st.sampled_from(STORAGE)),
)
def test_any_shape_and_storage(seed, n_rows, n_features, share, stores):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n_rows + 7, n_features)) * rng.integers(2, size=n_features)
    k = 1 + int(share * (n_rows - 1))
    assert_exact(nearest_neighbors(stores[0](X[7:]), k, stores[1](X[:7])), X[7:], X[:7])


@pytest.mark.parametrize("store", STORAGE)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_units_whose_squares_do_not_exist(unit, shape, store):
    X = np.random.default_rng(0).standard_normal(shape)
    distances, indices = nearest_neighbors(store(X * unit), 3)
    assert_exact((distances / unit, indices), X)


@pytest.mark.parametrize("n_features", [2, 12])
def test_threads_and_batches_change_nothing(n_features):
    X = np.random.default_rng(0).integers(30, size=(9000, n_features)).astype(float)
    distances, indices = nearest_neighbors(X[:1000], 4, X)
    assert_array_equal(nearest_neighbors(X[:1000], 4, X, n_threads=2)[1], indices)
    assert_array_equal(nearest_neighbors(X[:1000], 4, X[5000:5003])[0], distances[5000:5003])
    assert_array_equal(nearest_neighbors(X[:1000], 4, X[5000:5003])[1], indices[5000:5003])


@pytest.mark.parametrize("store", STORAGE)
@pytest.mark.parametrize("count", [4, 40])
def test_the_first_of_equally_near_rows_wins(count, store):
    X = np.random.default_rng(0).integers(3, size=(2500, 12)).astype(float)
    expected = cdist(X[:50], X, "sqeuclidean").argsort(axis=1, kind="stable")[:, :count]
    assert_array_equal(nearest_neighbors(store(X), count, store(X[:50]))[1], expected)


@pytest.mark.parametrize("count", [5, 40])
def test_rows_of_several_tiles_find_each_other(count):
    X = np.random.default_rng(0).standard_normal((2100, 8))
    assert_exact(nearest_neighbors(X, count, n_threads=2), X)


def test_a_list_that_is_longer_than_a_tile():
    X = np.random.default_rng(0).standard_normal((1300, 8))
    assert_exact(nearest_neighbors(X, 1100, X[:5] + 1), X, X[:5] + 1)


def test_too_many_neighbours():
    with pytest.raises(ValueError, match="3 neighbours among 2 rows"):
        nearest_neighbors(np.eye(3), 3)
