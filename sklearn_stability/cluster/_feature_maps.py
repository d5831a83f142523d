"""Features of a kernel: landmarks and a width for most, and the exact map of the polynomial one."""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse, special
from sklearn.utils.extmath import row_norms

from ..utils._parallel import pieces_of
from ..utils._typing import Array, Matrix
from ..utils._warnings import warn

# Landmarks are added until they reproduce all but this share of the kernel's trace.
RESIDUAL_SHARE = 1e-8
# A row this many times further out than 95% of the rows has no say in the kernel's width.
OUTLIER_FACTOR = 10


def default_gamma(X: Matrix, weight: Array, kernel: str) -> float:
    """One over the summed variances ("rbf") or standard deviations of X, moved to its middle."""
    X, weight = X[weight > 0], weight[weight > 0] / weight.max()
    unit = abs(X).max()
    if unit == 0:
        return 1.0
    with np.errstate(all="ignore"):
        X = X / max(unit, np.finfo(np.float64).tiny)
        reach = row_norms(X)
        weight = weight * (reach <= OUTLIER_FACTOR * (np.quantile(reach, 0.95) or np.inf))
        share = weight / weight.sum()
        squares = X.multiply(X) if sparse.issparse(X) else X * X
        variances = np.maximum(share @ squares - (share @ X) ** 2, 0)
        if not variances.any():
            return 1.0
        spread = variances.sum() * unit**2 if kernel == "rbf" else np.sqrt(variances).sum() * unit
    if not 1e-290 < spread < 1e290:
        raise ValueError(f"No gamma suits values that differ by {unit:g}. Rescale X.")
    return float(1 / spread)


def n_considered(n_landmarks: int) -> int:
    """How many rows are considered as landmarks."""
    return min(5 * n_landmarks, n_landmarks + 1000)


def pivoted_landmarks(
    X: Matrix,
    weight: Array,
    kernel: Callable[[Matrix], Array],
    limit: int,
    rng: np.random.RandomState,
) -> Array:
    """Up to `limit` rows, each drawn in proportion to what the earlier ones leave unexplained.

    This is a randomly pivoted Cholesky factorisation (Chen, Epperly, Tropp and Webber, 2025). It
    leaves far less error than uniform draws, and so less noise between fits, and it stops early
    when the kernel is smooth.
    """
    share = weight / weight.max()
    size = min(n_considered(limit), int(np.count_nonzero(share / share.sum())))
    considered = rng.choice(X.shape[0], size, replace=False, p=share / share.sum())
    gram = kernel(X[considered])
    residual, scale = gram.diagonal().copy(), np.abs(gram).max()
    enough = RESIDUAL_SHARE * np.abs(residual).sum()
    factor, chosen = np.empty((min(limit, size), size)), list[int]()
    while residual.min() >= -1e-4 * scale:
        left = np.maximum(residual, 0)
        if len(chosen) == len(factor) or left.sum() <= enough:
            return considered[chosen or [0]]
        pivot, done = rng.choice(size, p=left / left.sum()), factor[: len(chosen)]
        factor[len(chosen)] = (gram[pivot] - done[:, pivot] @ done) / np.sqrt(left[pivot])
        residual -= factor[len(chosen)] ** 2
        residual[pivot] = 0
        chosen.append(pivot)
    warn("The kernel is not positive semi-definite on X. Negative eigenvalues count as positive.")
    return considered[:limit]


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
        chunks = pieces_of(X.shape[0], share * len(factors))
        return sparse.vstack([expand(X[chunk]) for chunk in chunks], format="csr")
    features = np.empty((len(X), len(factors)))
    for chunk in pieces_of(*features.shape):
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
