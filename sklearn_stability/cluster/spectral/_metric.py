"""The distance behind a neighbour graph.

Under "cosine" the rows are scaled to length 1, where the Euclidean distance is the root of twice
the cosine distance. The Euclidean search therefore serves both. Other metrics use scikit-learn's.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.neighbors import VALID_METRICS, VALID_METRICS_SPARSE, NearestNeighbors
from sklearn.utils.extmath import row_norms

from ...utils._neighbors import nearest_neighbors
from ...utils._parallel import serial_worker
from ...utils._typing import Array, Matrix
from ._matrix_checks import narrowly_indexed

Metric = str | Callable[..., float]

EUCLIDEAN_METRICS = ("euclidean", "l2", "cosine")
# These need further arguments, or input that is refused.
_UNSUITED = {"precomputed", "mahalanobis", "seuclidean", "wminkowski", "nan_euclidean"}
METRICS = tuple(sorted(set(VALID_METRICS["brute"]) - _UNSUITED))
SPARSE_METRICS = tuple(sorted(set(VALID_METRICS_SPARSE["brute"]) - _UNSUITED))


def neighbors_under(
    metric: Metric, reference: Matrix, count: int, queries: Matrix | None, n_threads: int
) -> tuple[Array, Array]:
    """As `nearest_neighbors`. Under "cosine", all rows must come from `directions_of`."""
    if metric in EUCLIDEAN_METRICS:
        return nearest_neighbors(reference, count, queries, n_threads=n_threads)
    if sparse.issparse(queries) and not sparse.issparse(reference):
        queries = queries.toarray()  # type: ignore[union-attr]
    search = NearestNeighbors(n_neighbors=count, metric=metric, n_jobs=1)
    with serial_worker():  # its threads would decide between equal distances
        distances, indices = search.fit(narrowly_indexed(reference)).kneighbors(
            narrowly_indexed(queries)
        )
    if not (np.isfinite(distances).all() and distances.min() >= 0):
        raise ValueError(f"metric={metric!r} gave a distance that is negative, NaN or infinite.")
    return distances.astype(np.float64, copy=False), indices


def directions_of(X: Matrix) -> Matrix:
    """A float64 copy of X with rows of length 1. A row of zeros stays as it is."""
    X = X.astype(np.float64, order="C") if isinstance(X, np.ndarray) else X.astype(np.float64)
    for size_of in largest_magnitudes, row_norms:  # the first keeps the squares within range
        sizes = size_of(X)
        sizes[sizes == 0] = 1
        if sparse.issparse(X):
            X.data /= np.repeat(sizes, np.diff(X.indptr))
        else:
            X /= sizes[:, None]
    return X


def largest_magnitudes(X: Matrix) -> Array:
    """Each row's largest absolute value."""
    if sparse.issparse(X):
        return abs(X).max(axis=1).toarray().ravel()
    return np.maximum(X.max(axis=1), -X.min(axis=1))
