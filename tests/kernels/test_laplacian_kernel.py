import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_stability.cluster.spectral._matrix_checks import degrees_if_fit
from sklearn_stability.cluster.spectral.graph._laplacian import assemble


def stored_as(matrix, index_type):
    if index_type is None:
        return matrix
    matrix = sparse.csr_matrix(matrix)
    matrix.indices = matrix.indices.astype(index_type)
    matrix.indptr = matrix.indptr.astype(index_type)
    return matrix


@pytest.mark.parametrize("n", [1, 2, 9, 37])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("index_type", [None, np.int32, np.int64])
def test_matches_numpy(n, dtype, index_type):
    rng = np.random.default_rng(n)
    matrix = (rng.random((n, n)) * (rng.random((n, n)) < 0.3)).astype(dtype)
    diagonal, divisor, factor = rng.uniform(1, 2, (3, n))
    stored = stored_as(matrix, index_type)

    result = assemble(stored, diagonal, divisor, factor)
    assert result.dtype == dtype
    if index_type is not None:
        assert result.has_canonical_format
        result = result.toarray()
    expected = np.diag(diagonal) - matrix / divisor[:, None] * factor
    assert_allclose(result, expected, atol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [1, 8, 21, 150])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("index_type", [None, np.int32, np.int64])
def test_the_survey_sums_degrees_and_finds_a_fault_anywhere(n, dtype, index_type):
    rng = np.random.default_rng(n)
    matrix = (rng.random((n, n)) * (rng.random((n, n)) < 0.3)).astype(dtype)
    matrix += matrix.T
    degrees = degrees_if_fit(stored_as(matrix, index_type))
    assert_allclose(degrees, matrix.sum(axis=1, dtype=float), rtol=1e-14)
    for row, column in [(0, n - 1), (n - 1, n - 1), *rng.integers(n, size=(12, 2))]:
        for value in (-1, np.nan, np.inf):
            faulty = matrix.copy()
            faulty[row, column] = faulty[column, row] = value
            assert degrees_if_fit(stored_as(faulty, index_type)) is None
        faulty = matrix.copy()
        faulty[row, column] += 0.01
        assert (degrees_if_fit(stored_as(faulty, index_type)) is None) == (row != column)
