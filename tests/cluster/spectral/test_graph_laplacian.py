import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph

from sklearn_stability import graph_laplacian

KINDS = ["unnormalized", "symmetric", "random_walk"]


@st.composite
def affinities(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, density = draw(st.integers(1, 25)), draw(st.sampled_from([0.03, 0.1, 0.3, 1.0]))
    upper = np.triu(rng.uniform(0.1, 3, (n, n)) * (rng.random((n, n)) < density))
    return upper + upper.T


@given(affinities())
def test_the_three_laplacians_share_one_eigenproblem(K):
    K = K + np.eye(len(K))
    degrees = K.sum(axis=1)[:, None]
    plain, symmetric, random_walk = (graph_laplacian(K, laplacian=kind) for kind in KINDS)
    values, w = np.linalg.eigh(symmetric)
    v = w / np.sqrt(degrees)
    assert -1e-12 <= values[0] <= values[-1] <= 2 + 1e-12
    assert_allclose(random_walk @ v, values * v, atol=1e-12)
    assert_allclose(plain @ v, values * degrees * v, atol=1e-12)
    assert_allclose(plain.sum(axis=1), 0, atol=1e-12)
    assert_allclose(symmetric @ np.sqrt(degrees), 0, atol=1e-12)


@given(affinities(), st.sampled_from(KINDS))
def test_one_zero_eigenvalue_per_component(K, kind):
    values = np.linalg.eigvals(graph_laplacian(K, laplacian=kind))
    assert np.sum(np.abs(values) < 1e-9) == csgraph.connected_components(K)[0]


@given(affinities(), st.sampled_from(KINDS), st.sampled_from(["csr", "csc", "coo", "lil", "dok"]))
def test_sparse_equals_dense(K, kind, layout):
    result = graph_laplacian(sparse.coo_array(K).asformat(layout), laplacian=kind)
    assert result.format == "csr"
    assert_allclose(result.toarray(), graph_laplacian(K, laplacian=kind), atol=1e-13)


@given(affinities())
def test_equals_scipy_without_self_loops(K):
    np.fill_diagonal(K, 0)
    assert_allclose(graph_laplacian(K), csgraph.laplacian(K, normed=True), atol=1e-13)


def test_repeated_unsorted_entries_add_up_and_stay_untouched():
    K = sparse.csr_matrix(([1.0, 2, 1, 2], [1, 0, 1, 0], [0, 3, 4]))
    assert_allclose(graph_laplacian(K, laplacian="unnormalized").toarray(), [[2, -2], [-2, 2]])
    assert_array_equal(K.indices, [1, 0, 1, 0])


@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix])
def test_an_asymmetric_affinity_is_averaged(store):
    with pytest.warns(UserWarning, match="not symmetric"):
        result = graph_laplacian(store([[0, 4], [0, 0]]), laplacian="unnormalized")
    assert_allclose(sparse.csr_matrix(result).toarray(), [[2, -2], [-2, 2]])


@pytest.mark.parametrize(
    ("affinity", "message"),
    [
        (np.ones((2, 3)), r"square.*\(2, 3\)"),
        ([[1, -2], [-2, 1]], "negative; got -2"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
        (np.full((2, 2), 1e308), "overflow"),
    ],
)
def test_bad_affinities_are_refused(affinity, message):
    with pytest.raises(ValueError, match=message):
        graph_laplacian(affinity)


def test_only_the_result_is_allocated():
    K = np.ones((1000, 1000), dtype=np.float32)
    tracemalloc.start()
    result = graph_laplacian(K)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.dtype == np.float32
    assert peak < 1.2 * K.nbytes
