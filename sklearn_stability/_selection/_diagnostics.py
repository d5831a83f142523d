"""What the resamples say about each row and cluster, carried from the pool to all rows."""

from collections.abc import Callable

import numpy as np

from .._agreement import encode_clusters, order_by_size
from .._centroids._divergences import SquaredEuclidean
from .._centroids._points import Points
from .._kernels._kmeans import label_path
from .._typing import Array, Matrix
from ._comparison import compare_with
from ._pool import Pool, cluster_means
from ._search import Search

# Takes the labels that a fit of k clusters gave to the pool, and returns those of all rows.
Extension = Callable[[Array, int], Array]


def extend_by_centres(X: Matrix, rows: Array, pool: Pool) -> Extension:
    """For k-means, whose centres are its clusters' means. `rows` are the pool's rows in X."""
    points = Points(X, SquaredEuclidean())
    everyone, kept = points.rows(), points.X[rows[pool.kept]]

    def extend(labels: Array, k: int) -> Array:
        centres = cluster_means(kept, labels[pool.kept], k, pool.weight[pool.kept])
        extended = label_path(everyone, centres, [k])[0]
        extended[rows] = labels
        return extended

    return extend


def extend_by_nearest(nearest: Array) -> Extension:
    """For any estimator: each row is labelled as the row of the pool that `nearest` names."""
    return lambda labels, k: labels[nearest]


def stability_of(
    labels: Array, k: int, search: Search, rows: Array, pool: Pool, extend: Extension
) -> tuple[Array, Array]:
    """How well the resamples' fits at k return each final cluster, and keep each row in it."""
    if k == 1:
        return np.ones(1), np.ones(len(labels))
    codes = np.minimum(encode_clusters(labels), k - 1)
    fits, kept = search.labels_at(k, search.evidence.usable[k]), pool.kept
    returned, names = compare_with(codes[rows[kept]], fits[:, kept], k, pool.weight[kept])
    votes = np.zeros(len(labels), dtype=np.int32)
    for fit, name in zip(fits, names.astype(np.int32), strict=True):
        votes += extend(fit, k) == name[codes]
    return returned.mean(axis=0), votes / len(fits)


def candidate_labels(search: Search, n_rows: int, extend: Extension) -> Array:
    """For each candidate, the labels of its most typical fit, numbered by falling size."""
    k_values = search.table["k"]
    result = np.zeros((len(k_values), n_rows), dtype=np.min_scalar_type(-k_values[-1]))
    for position, k in enumerate(k_values.tolist()):
        if k > 1:
            labels = search.labels_at(k, search.evidence.most_typical[k])
            names = np.append(np.argsort(order_by_size(labels[labels >= 0], k)), -1)
            result[position] = names.astype(result.dtype)[extend(labels, k)]
    return result
