"""Affinities: among the nodes of a graph, and from new rows to those nodes.

A graph is a Bunch of plain values: `affinity`, `n_neighbors` and `kernel_params` say how rows are
linked, and `nodes` holds the rows (None for precomputed input).
"""

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from .._neighbors import nearest_neighbors
from .._typing import Array, Matrix
from .._validation import check_memory
from ._kernel_matrix import kernel_block, kernel_matrix
from ._rows import row_lists

PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
NEIGHBOR_GRAPHS = ("self_tuning", "nearest_neighbors", "precomputed_nearest_neighbors")

# The constants of the self-tuning affinity. doc/spectral.rst gives the reason for each.
SHARPNESS = 3.0
WEAKEST_LINK = 1e-6
# Lengths are clipped to this many typical widths, or its inverse, so that no product overflows.
LENGTH_RANGE = 1e30
BYTES_PER_EDGE = 80


def link_nodes(graph: Bunch, X: Matrix, n_threads: int) -> Matrix:
    """The symmetric affinity among the nodes X. Adds to `graph` what `link_rows` will need."""
    n_nodes = X.shape[0]
    if graph.affinity == "precomputed":
        return X
    if graph.affinity not in NEIGHBOR_GRAPHS:
        return kernel_matrix(X, graph.affinity, graph.kernel_params, n_threads)
    check_memory(
        BYTES_PER_EDGE * n_nodes * min(graph.n_neighbors, n_nodes),
        f"A graph of {n_nodes:,} rows with n_neighbors={graph.n_neighbors}",
        "Lower n_neighbors, or set n_landmarks=1000.",
    )
    if graph.affinity == "precomputed_nearest_neighbors":
        directed = _smallest_entries(X, graph.n_neighbors)
    elif n_nodes == 1:
        graph.unit, graph.widths, graph.reach = 1.0, np.ones(1), np.zeros(1)
        directed = sparse.identity(1, format="csr")
    elif graph.affinity == "nearest_neighbors":  # as in scikit-learn, a row is its own neighbour
        others = min(graph.n_neighbors, n_nodes) - 1
        distances, indices = nearest_neighbors(X, others, n_threads=n_threads)
        graph.reach = distances[:, -1].copy()
        indices = np.column_stack([np.arange(n_nodes), indices])
        directed = row_lists(np.ones(indices.shape), indices, n_nodes)
    else:
        others = min(graph.n_neighbors, n_nodes - 1)
        distances, indices = nearest_neighbors(X, others, n_threads=n_threads)
        graph.reach = distances[:, -1].copy()
        graph.unit = float(np.clip(np.median(graph.reach), 1e-300, 1e300))
        lengths = _in_units(distances, graph.unit)
        graph.widths = lengths.mean(axis=1)
        directed = row_lists(_self_tuned(lengths, graph.widths[indices]), indices, n_nodes)
    # Transposing sorts the indices, and sorted matrices add faster and give a sorted sum.
    incoming = directed.T.tocsr()
    affinity = incoming + incoming.T.tocsr()
    affinity.data /= 2
    return affinity


def link_rows(graph: Bunch, X: Matrix, n_threads: int) -> Matrix:
    """The affinity of each new row to each node, of shape (n_rows, n_nodes)."""
    if graph.affinity == "precomputed":
        return X
    if graph.affinity == "precomputed_nearest_neighbors":
        return _smallest_entries(X, graph.n_neighbors)
    if graph.affinity not in NEIGHBOR_GRAPHS:
        return kernel_block(X, graph.nodes, graph.affinity, graph.kernel_params)
    n_nodes = graph.nodes.shape[0]
    distances, indices = nearest_neighbors(
        graph.nodes, min(graph.n_neighbors, n_nodes), X, n_threads=n_threads
    )
    # As among the nodes, a link that the other end would not return counts half.
    weights = np.where(distances <= graph.reach[indices], 1.0, 0.5)
    if graph.affinity == "self_tuning":
        weights *= _self_tuned(_in_units(distances, graph.unit), graph.widths[indices])
    return row_lists(weights, indices, n_nodes)


def _in_units(distances: Array, unit: float) -> Array:
    with np.errstate(over="ignore"):
        return np.clip(distances / unit, 1 / LENGTH_RANGE, LENGTH_RANGE)


def _self_tuned(lengths: Array, other_widths: Array) -> Array:
    area = lengths.mean(axis=1, keepdims=True) * other_widths
    return np.exp(np.maximum(-SHARPNESS * lengths**2 / area, np.log(WEAKEST_LINK))) / area


def _smallest_entries(distances: Matrix, count: int) -> Matrix:
    """Ones at each row's `count` smallest stored distances, or at all if it has fewer."""
    if not sparse.issparse(distances):
        columns = np.array([np.argsort(row, kind="stable")[:count].copy() for row in distances])
        return row_lists(np.ones(columns.shape), columns, distances.shape[1])
    rows = np.repeat(np.arange(distances.shape[0]), np.diff(distances.indptr))
    nearest_first = np.lexsort((distances.data, rows))
    kept = nearest_first[np.arange(len(rows)) - distances.indptr[rows] < count]
    entries = np.ones(len(kept)), (rows[kept], distances.indices[kept])
    return sparse.csr_matrix(entries, shape=distances.shape)
