"""Distances between rows, whether the user gave features, distances or affinities.

A `Metric` is one of the names below, or a function from two sets of rows to all their distances.
Under the two precomputed names, a matrix of rows holds each row's relation to every reference row.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from sklearn.metrics import pairwise_distances, pairwise_kernels
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from .._typing import Array, Matrix
from ._neighbors import nearest_neighbors

Metric: TypeAlias = str | Callable[[Matrix, Matrix], Array]

EUCLIDEAN, COSINE = "euclidean", "cosine"
DISTANCES, AFFINITIES = PRECOMPUTED = "precomputed", "precomputed_affinity"
# Paths through a graph use this many of each row's strongest edges.
EDGES_PER_ROW = 30
# Bounds the memory of a search among distances.
ROWS_PER_BATCH = 512


def nearest_rows(reference: Matrix | None, rows: Matrix, metric: Metric) -> Array:
    """For each row, the position of the most similar reference row."""
    if callable(metric):
        batches = gen_batches(rows.shape[0], ROWS_PER_BATCH)
        return np.concatenate([metric(rows[some], reference).argmin(axis=1) for some in batches])
    if metric in PRECOMPUTED:
        return np.asarray(_closeness(rows, metric).argmax(axis=1)).ravel()
    if metric == COSINE:
        reference, rows = normalize(reference), normalize(rows)
    return nearest_neighbors(reference, 1, rows)[1][:, 0]


def named_distances(rows: Matrix, others: Matrix, name: Any, params: dict[str, Any]) -> Array:
    """One of scikit-learn's metrics. Those that need the data's spread take that of `others`."""
    if name == "mahalanobis" and "VI" not in params:
        covariance = params["V"] if "V" in params else np.cov(others, rowvar=False)
        params = {"VI": np.linalg.pinv(np.atleast_2d(covariance))}
    elif name == "seuclidean" and "V" not in params:
        params = {"V": np.var(others, axis=0, ddof=1)}
    distances = np.nan_to_num(pairwise_distances(rows, others, name, n_jobs=1, **params))
    # This one is the square of a distance, under which any cloud of rows would look hollow.
    return np.sqrt(np.abs(distances)) if name == "correlation" else distances


def whole_table_distances(rows: Matrix, others: Matrix, function: Any) -> Array:
    """By a function that takes one table, and gives the distances among its rows."""
    if rows is others:
        return np.asarray(function(rows.copy()))
    return np.asarray(function(np.vstack([rows, others])))[: len(rows), len(rows) :]


def kernel_distances(rows: Matrix, others: Matrix, kernel: Any, params: dict[str, Any]) -> Array:
    """Distances in the space whose inner product is the kernel."""

    def products(some: Matrix, more: Matrix) -> Array:
        return pairwise_kernels(some, more, kernel, filter_params=True, n_jobs=1, **params)

    def lengths(some: Matrix) -> Array:
        batches = gen_batches(some.shape[0], 32)
        return np.concatenate([products(some[at], some[at]).diagonal() for at in batches])

    squared = lengths(rows)[:, None] + lengths(others) - 2 * products(rows, others)
    return np.sqrt(np.maximum(squared, 0))


def mixed_distances(rows: Array, others: Array) -> Array:
    """Gower's distance between rows of any objects, which stands in for one that is not known.

    Numbers differ by a share of their range, and all else, missing values too, by 0 or 1.
    """
    total = np.zeros((len(rows), len(others)))
    for own, other in zip(rows.T, others.T, strict=True):
        try:
            a, b = own.astype(float), other.astype(float)
        except (TypeError, ValueError):
            total += np.array(list(map(str, own)))[:, None] != np.array(list(map(str, other)))
            continue
        known = b[np.isfinite(b)]
        reach = np.ptp(known) if len(known) else 0
        total += np.fmin(np.abs(a[:, None] - b) / (reach or 1), 1)
    return total


def distance_matrix(matrix: Matrix, metric: Metric) -> Array:
    """Square precomputed input as dense distances. In a graph these are the shortest paths."""
    if metric == DISTANCES and not sparse.issparse(matrix):
        return _capped(np.maximum(matrix, 0, dtype=np.float64))
    if not sparse.issparse(matrix) and np.median(matrix) < 0:  # minus squared distances, as a rule
        distances = np.sqrt(matrix.max() - matrix, dtype=np.float64)
        np.fill_diagonal(distances, 0)
        return distances
    edges = sparse.coo_matrix(matrix, dtype=np.float64)
    row, column, length = edges.row, edges.col, edges.data
    if metric == AFFINITIES:
        row, column, length = (values[length > 0] for values in (row, column, length))
        # This undoes a Gaussian kernel, and gives the strongest edge the length 1.
        length = np.sqrt(1 + np.log(length.max(initial=1e-300)) - np.log(length))
    order = np.lexsort((length, row))
    rank = np.arange(len(order)) - np.searchsorted(row[order], row[order])
    short = order[rank < EDGES_PER_ROW]
    graph = sparse.csr_matrix((np.abs(length[short]), (row[short], column[short])), matrix.shape)
    return _capped(dijkstra(graph, directed=False))


def _capped(distances: Array) -> Array:
    """An unknown or infinite distance becomes twice the longest known one, in place."""
    is_known = np.isfinite(distances)
    distances[~is_known] = 2 * distances.max(where=is_known, initial=0) or 1
    return distances


def _closeness(rows: Matrix, metric: Metric) -> Matrix:
    if metric == AFFINITIES:
        return rows
    if not sparse.issparse(rows):
        return -rows
    # A distance that is not stored is unknown, so it must lose to all that are.
    closeness = rows.astype(np.float64)
    lengths = _capped(closeness.data)
    closeness.data = 2 - lengths / (lengths.max(initial=0) or 1)
    return closeness
