"""Comparing labelings: matching their clusters, switched mass, and numbering by size."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ._typing import Array
from ._validation import check_sample_weight


def switched_mass(
    labels_a: ArrayLike, labels_b: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Share of rows that change cluster, under the best matching of labels.

    Parameters
    ----------
    labels_a : array-like of shape (n_samples,)
        One labeling. Labels may be any numbers or strings; -1 is a label like any other.
    labels_b : array-like of shape (n_samples,)
        Another labeling of the same rows, with any number of clusters.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weight of each row. None weighs all rows equally.

    Returns
    -------
    float
        A distance in [0, 1), which is 0 when the two partitions are the same.

    Notes
    -----
    The cost is one sort of each labeling, plus at most O(k^3) to match k labels.

    Examples
    --------
    >>> from sklearn_stability import switched_mass
    >>> switched_mass([0, 0, 1, 1], ["b", "b", "b", "a"])
    0.25
    """
    a, b = encode_labels(labels_a, "labels_a"), encode_labels(labels_b, "labels_b")
    if len(a) != len(b):
        raise ValueError(f"labels_a and labels_b differ in length: {len(a)} and {len(b)}.")
    weight = check_sample_weight(sample_weight, len(a))
    weight = weight / weight.max()
    table = sparse.csr_matrix((weight, (a, b)))
    # Each row gets a spare column, so a full matching exists. Adding 1 keeps edges non-zero.
    table.data += 1
    padded = sparse.hstack([table, sparse.identity(table.shape[0])], format="csr")
    partner = min_weight_full_bipartite_matching(padded, maximize=True)[1]
    return float(weight[partner[a] != b].sum() / weight.sum())


def match_tables(tables: Array) -> tuple[Array, Array]:
    """For each row of each square table, its column under the best matching, and that cell."""
    partners = tables.argmax(axis=2)
    # Where no two rows want the same column, nothing is left to solve.
    for at in np.flatnonzero(~np.diff(np.sort(partners), axis=1).all(axis=1)):
        partners[at] = linear_sum_assignment(tables[at], maximize=True)[1]
    return partners, np.take_along_axis(tables, partners[:, :, None], axis=2)[:, :, 0]


def order_by_size(labels: Array, n_clusters: int, weight: Array | None = None) -> Array:
    """Cluster ids by falling size, and by first row among equals.

    `np.argsort(order)[labels]` renumbers the labels, and `centres[order]` follows them.
    """
    first_row = np.full(n_clusters, len(labels))
    np.minimum.at(first_row, labels, np.arange(len(labels)))
    return np.lexsort((first_row, -np.bincount(labels, weight, minlength=n_clusters)))


def encode_labels(labels: ArrayLike, name: str) -> Array:
    """Any numbers or strings as 0, 1, ..., in their sorted order."""
    values = np.asarray(labels)
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"{name} must be 1-D and not empty; got shape {values.shape}.")
    try:
        distinct, codes = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"{name} has missing labels, or mixes types: {error}.") from error
    if (distinct != distinct).any():
        raise ValueError(f"{name} contains NaN, which is not a label.")
    return codes.astype(np.int32)


def encode_clusters(labels: Array) -> Array:
    """A clusterer's labels as 0, 1, ..., with negative ones, which mean noise, as -1."""
    distinct, codes = np.unique(labels, return_inverse=True)
    n_negative = np.count_nonzero(distinct < 0) if distinct.dtype.kind in "if" else 0
    return np.maximum(codes - n_negative, -1).astype(np.int32)


def by_size(labels: Array, weight: Array | None = None) -> Array:
    """The same clusters, numbered by falling size. Noise stays -1."""
    is_member = labels >= 0
    weight = None if weight is None else weight[is_member]
    order = order_by_size(labels[is_member], int(labels.max()) + 1, weight)
    return np.append(np.argsort(order), -1).astype(labels.dtype)[labels]


def cut_tree(children: Array, k: int) -> Array:
    """For each leaf, the top of its branch once the last k - 1 mergers are undone."""
    n_leaves = len(children) + 1
    top = np.arange(2 * n_leaves - k)
    top[children[: n_leaves - k]] = top[n_leaves:, None]
    while (top != top[top]).any():
        top = top[top]
    return top[:n_leaves]


def adjusted_rand_index(rows: Any, columns: Any, cells: Any, weight: Array) -> Array:
    """From a table's sums of squares: of its rows' totals, its columns' totals, and its cells.

    Unlike scikit-learn's, it takes a `weight` for each row of the data, and many tables at once.
    """
    rows, columns, cells = (squares - weight @ weight for squares in (rows, columns, cells))
    chance = rows * columns / max(weight.sum() ** 2 - weight @ weight, 1e-300)
    room = (rows + columns) / 2 - chance
    return np.where(room > 0, (cells - chance) / np.where(room > 0, room, 1), 0)
