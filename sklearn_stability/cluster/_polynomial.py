"""The exact feature map of the polynomial kernel."""

import math

import numpy as np
from scipy import sparse, special
from sklearn.utils import gen_batches

from ..utils._typing import Array, Matrix

CELLS_PER_CHUNK = 2**18


def polynomial_size(X: Matrix, degree: int, coef0: float) -> tuple[int, float]:
    """The number of features, and how many values they store for the rows of X."""
    constant = int(coef0 > 0)
    width = math.comb(X.shape[1] + constant + degree - 1, degree)
    filled = np.diff(X.indptr) if sparse.issparse(X) else np.full(X.shape[0], X.shape[1])
    counts, n_rows = np.unique(filled.astype(np.int64), return_counts=True)
    return width, float(n_rows @ special.comb(counts + constant + degree - 1, degree))


def polynomial_features(X: Matrix, degree: int, gamma: float, coef0: float) -> Matrix:
    """Rows whose inner products are ``(gamma * x @ y + coef0) ** degree``. Sparse stays sparse."""
    is_sparse = sparse.issparse(X)
    X = X * np.sqrt(gamma)
    if coef0 > 0:
        blocks = [np.full((X.shape[0], 1), np.sqrt(coef0)), X]
        X = sparse.hstack(blocks, format="csr") if is_sparse else np.hstack(blocks)
    steps, factors = _monomials(X.shape[1], degree)

    def expand(rows: Matrix) -> Matrix:
        product = rows
        for parent, column in steps:
            left, right = product[:, parent], rows[:, column]
            product = left.multiply(right) if is_sparse else left * right
        return product.multiply(factors).tocsr() if is_sparse else product * factors

    if is_sparse:
        share = min(degree * max(np.diff(X.indptr).max(), 1) / X.shape[1], 1)
        chunks = gen_batches(X.shape[0], int(16 * CELLS_PER_CHUNK / (share * len(factors))) + 1)
        return sparse.vstack([expand(X[chunk]) for chunk in chunks], format="csr")
    features = np.empty((len(X), len(factors)))
    for chunk in gen_batches(len(X), CELLS_PER_CHUNK // len(factors) + 1):
        features[chunk] = expand(X[chunk])
    return features


def _monomials(n_columns: int, degree: int) -> tuple[list[tuple[Array, Array]], Array]:
    """How each degree's monomials extend the last's, and the roots of the final coefficients.

    A monomial lists its columns in rising order, so it extends by its last column or a later one.
    """
    steps = []
    last, repeats, coefficients = np.arange(n_columns), np.ones(n_columns), np.ones(n_columns)
    for power in range(2, degree + 1):
        choices = n_columns - last
        parent = np.repeat(np.arange(len(last)), choices)
        advance = np.arange(len(parent)) - (np.cumsum(choices) - choices)[parent]
        last, repeats = last[parent] + advance, np.where(advance, 1, repeats[parent] + 1)
        coefficients = coefficients[parent] * power / repeats
        steps.append((parent, last))
    return steps, np.sqrt(coefficients)
