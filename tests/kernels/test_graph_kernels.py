import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sklearn_stability import graph_laplacian, switched_mass
from sklearn_stability._kernels._node_groups import aggregate, dense_components
from sklearn_stability.utils._equal_rows import fingerprints, first_of_each


def random_graph(n, density):
    edges = sparse.random(n, n, density, random_state=n)
    return (edges + edges.T).tocsr()


@pytest.mark.parametrize("density", [0, 0.01, 0.03, 0.5])
def test_dense_components_match_scipy(density):
    matrix = random_graph(60, density).toarray()
    negligible = np.linspace(0.1, 0.6, 60)
    expected = connected_components(matrix > np.minimum.outer(negligible, negligible))[1]
    assert switched_mass(dense_components(matrix, negligible), expected) == 0


def test_aggregates_cover_the_graph_with_connected_groups():
    laplacian = graph_laplacian(random_graph(300, 0.01))
    groups = aggregate(laplacian.data, laplacian.indices, laplacian.indptr, 0.25)
    assert_array_equal(np.unique(groups), np.arange(groups.max() + 1))
    assert groups.max() < 150
    inside = laplacian.toarray() * (groups[:, None] == groups)
    assert connected_components(inside != 0)[0] == groups.max() + 1


def test_fingerprints_are_equal_exactly_for_equal_rows():
    X = np.random.default_rng(0).integers(-2, 3, (2000, 4)).astype(float)
    X[::2] *= -1  # makes negative zeros
    prints = fingerprints(X)
    assert_array_equal(prints, fingerprints(X.astype(np.float32)))
    assert_array_equal(prints, fingerprints(sparse.csr_matrix(X)))
    first, position = first_of_each(prints)
    assert_array_equal(first, np.sort(np.unique(X + 0.0, axis=0, return_index=True)[1]))
    assert_array_equal(X[first][position], X)
