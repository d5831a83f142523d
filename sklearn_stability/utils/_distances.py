"""Distances between rows, whether the user gave features, distances or affinities.

A `Metric` is one of the names below, or a function from two sets of rows to all their distances.
Under the two precomputed names, a matrix of rows holds each row's relation to every reference row.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import pairwise_distances, pairwise_kernels
from sklearn.metrics.pairwise import distance_metrics, kernel_metrics
from sklearn.neighbors import VALID_METRICS
from sklearn.preprocessing import normalize
from sklearn.utils import check_array, gen_batches, get_tags

from ._neighbors import nearest_neighbors
from ._typing import Array, Estimator, Matrix, Table

Metric: TypeAlias = str | Callable[[Matrix, Matrix], Array]

EUCLIDEAN, COSINE = "euclidean", "cosine"
DISTANCES, AFFINITIES = PRECOMPUTED = "precomputed", "precomputed_affinity"
# Paths through a graph use this many of each row's strongest edges.
EDGES_PER_ROW = 30
# Bounds the memory of a search among distances.
ROWS_PER_BATCH = 512
# Metrics and kernels that order rows as a simpler one does. A narrow kernel's own distance would
# put all rows equally far apart.
SIMPLER = {
    **dict.fromkeys(["l2", "sqeuclidean", "rbf", "linear"], EUCLIDEAN),
    "laplacian": "manhattan",
    "chi2": "additive_chi2",
}
# Under these affinities, the `metric` decides.
NEIGHBOR_GRAPHS = ("nearest_neighbors", "self_tuning")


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


def step_metric(step: Estimator) -> Metric:
    """What a step calls `metric`, `affinity` or `kernel`. With none of them, it is Euclidean."""
    name = getattr(step, "metric", None)
    kernel = getattr(step, "affinity", None) or getattr(step, "kernel", None)
    # Tags alone would miss AgglomerativeClustering(metric="precomputed").
    if name == DISTANCES or kernel == "precomputed_nearest_neighbors":
        return DISTANCES
    if kernel == "precomputed" or (
        hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.pairwise
    ):
        return AFFINITIES
    is_kernel = kernel is not None and kernel not in NEIGHBOR_GRAPHS
    name = kernel if is_kernel else name or EUCLIDEAN
    name = SIMPLER.get(name, name) if isinstance(name, str) else name
    params = dict(getattr(step, "kernel_params" if is_kernel else "metric_params", None) or {})
    if name == "minkowski":
        params.setdefault("p", getattr(step, "p", None) or 2)
    if name in (EUCLIDEAN, COSINE) or (name == "minkowski" and params == {"p": 2}):
        return COSINE if name == COSINE else EUCLIDEAN
    if is_kernel and callable(name):
        return partial(kernel_distances, kernel=name, params=params)
    if is_kernel and name in kernel_metrics():
        own = {key: getattr(step, key, None) for key in ("gamma", "degree", "coef0")}
        params |= {key: value for key, value in own.items() if not isinstance(value, str | None)}
        return partial(kernel_distances, kernel=name, params=params)
    # Without a connectivity, linkage calls its metric once, on the whole table.
    if callable(name) and isinstance(step, AgglomerativeClustering) and step.connectivity is None:
        return partial(whole_table_distances, function=name)
    if callable(name) or name in {*distance_metrics(), *VALID_METRICS["brute"]}:
        return partial(named_distances, name=name, params=params)
    return mixed_distances


def in_own_units(step: Estimator, distance: Any) -> Any:
    """A distance under `step_metric`, as the step measures it. Three metrics are its square."""
    name = getattr(step, "metric", None)
    factor = {COSINE: 0.5, "sqeuclidean": 1, "correlation": 1}.get(
        name if isinstance(name, str) else ""
    )
    return distance if factor is None else factor * distance**2


def placed_rows(step: Estimator, X: Table, least_share: float = 0.5) -> tuple[Table, Array]:
    """The rows that have a distance, and their mask. HDBSCAN sets rows with gaps aside as noise.

    If under `least_share` of them have one, the step must have its own way with gaps.
    """
    metric, n_rows = step_metric(step), X.shape[0] if hasattr(X, "shape") else len(X)
    allows_gaps = hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan
    if allows_gaps and metric not in PRECOMPUTED and not _takes_gaps(metric):
        placed = finite_rows(X)
        if not placed.all() and placed.mean() >= least_share:
            return as_features(X, finite=False)[placed], placed
    return X, np.ones(n_rows, dtype=bool)


def finite_rows(X: Table) -> Array:
    """Which rows of a table of numbers have no gap or infinity. In any other table, all."""
    with suppress(ValueError, TypeError), np.errstate(invalid="ignore"):
        return np.isfinite(np.asarray((0 * as_features(X, finite=False)).sum(axis=1)).ravel())
    return np.ones(len(X), dtype=bool)


def comparable_rows(X: Table, metric: Metric) -> tuple[Matrix, Metric]:
    """The rows as `metric` takes them. If it cannot, they are objects under `mixed_distances`."""
    if sparse.issparse(X) and metric is not mixed_distances:
        return as_features(X, metric != DISTANCES), metric
    if metric is not mixed_distances:
        with suppress(ValueError, TypeError):
            return rows_like(np.zeros(0), X, metric), metric
    return rows_like(np.zeros(0, dtype=object), X, metric), mixed_distances


def rows_like(reference: Matrix, X: Table, metric: Metric) -> Matrix:
    """More rows in the form that `comparable_rows` gave to `reference`."""
    if reference.dtype == object:
        values = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=object)
        return values.reshape(len(values), -1)
    if getattr(X, "ndim", 2) > 2:
        X = np.reshape(X, (len(X), -1))
    if metric in PRECOMPUTED:
        return as_precomputed(X, metric)
    return as_features(X, "allow-nan" if _takes_gaps(metric) else True)


def as_precomputed(X: Table, metric: Metric) -> Matrix:
    """Distances or affinities. Infinity may mark a distance that is not known."""
    X = as_features(X, finite=metric != DISTANCES)
    if metric == DISTANCES and np.isnan(X.min()):
        raise ValueError("The precomputed distances contain NaN.")
    return X


def _takes_gaps(metric: Metric) -> bool:
    return isinstance(metric, partial) and metric.keywords.get("name") == "nan_euclidean"


def as_features(X: Table, finite: bool | str = True) -> Matrix:
    """X as a numeric array or CSR matrix."""
    floats = [np.float64, np.float32]
    return check_array(X, "csr", dtype=floats, ensure_all_finite=finite, input_name="X")
