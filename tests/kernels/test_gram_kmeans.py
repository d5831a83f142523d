import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from sklearn_stability._kernels._gram_kmeans import fit_gram_path, nearest_by_products

from sample_data import simplex_blobs


def cost(X, labels, weight):
    parts = [(X[labels == j], weight[labels == j]) for j in np.unique(labels)]
    return sum(w @ np.square(x - np.average(x, axis=0, weights=w)).sum(axis=1) for x, w in parts)


@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from([0, 8]))
def test_no_move_of_one_row_lowers_the_cost(seed, n_rows, decimals):
    rng, k_values = np.random.default_rng(seed), [1, 2, 5]
    X, weight = rng.normal(size=(n_rows, 2)).round(decimals), rng.uniform(0.2, 2, n_rows)
    for labels, k in zip(fit_gram_path(X @ X.T, weight, k_values, rng), k_values, strict=True):
        assert set(labels) <= set(range(k))
        moved = (np.where(row, j, labels) for row in np.eye(n_rows) for j in range(k))
        assert cost(X, labels, weight) <= min(cost(X, other, weight) for other in moved) + 1e-9


def test_wide_rows_are_fitted_as_well_as_by_ten_of_scikit_learns_starts():
    X, k_values = simplex_blobs([30] * 6, n_features=500, distance=11)[0], range(2, 10)
    path = fit_gram_path(X @ X.T, np.ones(180), k_values, np.random.default_rng(0))
    for labels, k in zip(path, k_values, strict=True):
        theirs = KMeans(k, n_init=10, random_state=0).fit(X).inertia_
        assert cost(X, labels, np.ones(180)) <= theirs * (1 + 1e-12)  # equal cuts round apart


@pytest.mark.parametrize(("shape", "count"), [((2, 3), 1), ((80, 200), 7), ((30, 4), 29)])
def test_neighbours_from_inner_products_are_scikit_learns(shape, count):
    X = np.random.default_rng(0).normal(size=shape)
    gram = X @ X.T
    gram.flags.writeable = False
    distances, found = nearest_by_products(gram, count)
    expected = NearestNeighbors(n_neighbors=count, algorithm="ball_tree").fit(X).kneighbors()
    assert_allclose(distances, expected[0])
    assert_array_equal(found, expected[1])


def test_a_copy_of_a_row_is_its_neighbour_but_the_row_itself_is_not():
    X = np.array([[1.0, 0], [1, 0], [4, 4]])
    distances, found = nearest_by_products(X @ X.T, 2)
    assert_array_equal(found, [[1, 2], [0, 2], [0, 1]])
    assert_array_equal(distances, [[0, 5], [0, 5], [5, 5]])
    assert nearest_by_products(X @ X.T, 0)[1].shape == (3, 0)


@pytest.mark.parametrize(("shape", "count"), [((3, 3), 3), ((3, 3), -1), ((3, 2), 1)])
def test_neighbours_need_a_square_matrix_with_enough_rows(shape, count):
    with pytest.raises(ValueError, match="square inner products"):
        nearest_by_products(np.ones(shape), count)
