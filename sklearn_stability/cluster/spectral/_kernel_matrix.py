"""Dense matrices of kernel values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from ..._kernels._exponential import exp_in_place
from ...utils._neighbors import middle
from ...utils._parallel import map_in_threads, pieces_of, slices_of
from ...utils._typing import Array, Matrix
from ...utils._validation import check_memory
from ._matrix_checks import check_not_negative, narrowly_indexed
from ._metric import directions_of

Kernel = str | Callable[..., float]

# A tile stays in the cache from the product, through the exponential, to both of its copies.
TILE = 192
# Up to this squared norm, a matrix product gives the exponent to 1e-9.
LARGEST_SAFE_NORM = 1e6
# Smaller exponents give exactly 0, where later products would meet slow subnormals.
SMALLEST_EXPONENT = -500.0


def kernel_matrix(X: Matrix, kernel: Kernel, params: dict[str, Any], n_threads: int) -> Array:
    """The kernel between all rows of X. Only one triangle is computed, and then mirrored."""
    n_rows = X.shape[0]
    check_memory(
        8.0 * n_rows**2,
        f"A dense affinity between {n_rows:,} rows",
        "Set n_landmarks=1000, or use affinity='self_tuning' or 'nearest_neighbors'.",
    )
    matrix = np.empty((n_rows, n_rows))
    between = _kernel_tiles(X, X, kernel, params)

    def fill(rows: slice) -> None:
        for columns in slices_of(rows.stop, TILE):
            tile = between(rows, columns)
            matrix[rows, columns] = tile
            matrix[columns, rows] = (tile + tile.T) / 2 if rows == columns else tile.T

    map_in_threads(fill, slices_of(n_rows, TILE), n_threads)
    if kernel == "rbf":
        np.fill_diagonal(matrix, 1)
    return matrix


def kernel_block(X: Matrix, nodes: Matrix, kernel: Kernel, params: dict[str, Any]) -> Array:
    """The kernel between each row of X and each node."""
    return _kernel_tiles(X, nodes, kernel, params)(slice(None), slice(None))


def _kernel_tiles(
    X: Matrix, nodes: Matrix, kernel: Kernel, params: dict[str, Any]
) -> Callable[[slice, slice], Array]:
    X, nodes = narrowly_indexed(X.astype(np.float64, copy=False)), narrowly_indexed(nodes)
    if kernel == "cosine":
        return _cosine_tiles(directions_of(X), directions_of(nodes))
    if kernel in ("chi2", "additive_chi2"):  # scikit-learn's code refuses read-only arrays
        X, nodes = (np.require(rows, requirements="W") for rows in (X, nodes))
    if kernel == "rbf" and not sparse.issparse(nodes):
        return _gaussian_tiles(X.toarray() if sparse.issparse(X) else X, nodes, params["gamma"])
    if kernel == "rbf":
        return _sparse_gaussian_tiles(sparse.csr_matrix(X), nodes, params["gamma"])

    def between(rows: slice, columns: slice) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            tile = pairwise_kernels(
                X[rows], nodes[columns], metric=kernel, filter_params=True, n_jobs=1, **params
            )
        if not np.isfinite(tile).all():
            raise ValueError(f"affinity={kernel!r} gave NaN or infinity. Scale the features.")
        check_not_negative(tile, f"the values of affinity={kernel!r}")
        return tile

    return between


def _cosine_tiles(X: Matrix, nodes: Matrix) -> Callable[[slice, slice], Array]:
    def between(rows: slice, columns: slice) -> Array:
        # Rows at more than a right angle are as unrelated as rows at a right angle.
        return np.maximum(safe_sparse_dot(X[rows], nodes[columns].T, dense_output=True), 0)

    return between


def _gaussian_tiles(X: Array, nodes: Array, gamma: float) -> Callable[[slice, slice], Array]:
    origin = middle(nodes)
    with np.errstate(over="ignore", invalid="ignore"):
        left, right = ((rows - origin) * gamma**0.5 for rows in (X, nodes))
        left_norms, right_norms = row_norms(left, squared=True), row_norms(right, squared=True)
        left = np.column_stack([2 * left, -left_norms, np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), -right_norms])

    def between(rows: slice, columns: slice) -> Array:
        if max(left_norms[rows].max(), right_norms[columns].max()) <= LARGEST_SAFE_NORM:
            tile = left[rows] @ right[columns].T
        else:
            with np.errstate(over="ignore"):
                squared = cdist(X[rows], nodes[columns], "sqeuclidean")
                tile = -gamma * np.minimum(squared, np.finfo(float).max)
        exp_in_place(tile, SMALLEST_EXPONENT)
        return tile

    return between


def _sparse_gaussian_tiles(
    X: Matrix, nodes: Matrix, gamma: float
) -> Callable[[slice, slice], Array]:
    left_norms, right_norms = row_norms(X, squared=True), row_norms(nodes, squared=True)

    def between(rows: slice, columns: slice) -> Array:
        left, right = X[rows], nodes[columns]
        with np.errstate(over="ignore", invalid="ignore"):
            norms = gamma * (left_norms[rows, None] + right_norms[columns])
            tile = 2 * gamma * (left @ right.T).toarray(order="C") - norms
            # Sparse rows cannot be centred, so pairs in doubt are measured by their differences.
            settled = (norms <= LARGEST_SAFE_NORM) | (tile + 1e-12 * norms < SMALLEST_EXPONENT)
            doubtful = np.argwhere(~settled)
            for pairs in pieces_of(len(doubtful), nodes.nnz / nodes.shape[0]):
                i, j = doubtful[pairs].T
                squared = row_norms(left[i] - right[j], squared=True)
                tile[i, j] = -gamma * np.minimum(squared, np.finfo(float).max)
        exp_in_place(tile, SMALLEST_EXPONENT)
        return tile

    return between
