import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from sklearn_stability._kernels._exponential import exp_in_place
from sklearn_stability._kernels._products import chebyshev_product, symmetric_product

CASES = {"seed": st.integers(0, 999), "n": st.integers(1, 40), "width": st.integers(1, 41)}


def matrix_and_block(seed, n, width):
    rng = np.random.default_rng(seed)
    half = rng.random((n, n)) * (rng.random((n, n)) < 0.3) + np.eye(n)
    return (half + half.T) / n, rng.standard_normal((n, width))


@given(**CASES)
def test_the_dense_product_reads_only_the_lower_triangle(seed, n, width):
    matrix, block = matrix_and_block(seed, n, width)
    assert_allclose(symmetric_product(np.tril(matrix), block), matrix @ block, atol=1e-13)


@given(degree=st.integers(1, 9), **CASES)
def test_the_polynomial_acts_on_each_eigenvalue(seed, n, width, degree):
    matrix, block = matrix_and_block(seed, n, width)
    values, vectors = np.linalg.eigh(matrix)
    expected = vectors * special.eval_chebyt(degree, (1.5 - values) / 1.25) @ vectors.T @ block
    rows = sparse.csr_matrix(matrix)
    found = chebyshev_product(rows.data, rows.indices, rows.indptr, block, 1.5, 1.25, degree)
    assert_allclose(found, expected, atol=1e-12 * abs(expected).max())


def test_shapes_that_do_not_match_are_refused():
    rows, block = sparse.identity(3, format="csr"), np.ones((4, 2))
    with pytest.raises(ValueError, match="4 rows"):
        chebyshev_product(rows.data, rows.indices, rows.indptr, block, 0, 1, 1)
    with pytest.raises(ValueError, match="4 rows"):
        symmetric_product(np.eye(3), block)


def test_the_exponential_is_that_of_numpy_down_to_a_limit():
    values = np.linspace(-700, 700, 100_001)[None]
    expected = np.exp(values)
    exp_in_place(values, -np.inf)
    assert_allclose(values, expected, rtol=1e-15)
    values = np.array([[-np.inf, -1e300, -1e15, -500.1, 0]])
    exp_in_place(values, -500)
    assert_array_equal(values, [[0, 0, 0, 0, 1]])
