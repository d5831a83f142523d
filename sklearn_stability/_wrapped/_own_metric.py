"""Which distance a clusterer goes by, and its rows in the form that this distance takes."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics.pairwise import distance_metrics, kernel_metrics
from sklearn.neighbors import VALID_METRICS
from sklearn.utils import check_array, get_tags

from .._distances._metrics import (
    AFFINITIES,
    COSINE,
    DISTANCES,
    EUCLIDEAN,
    PRECOMPUTED,
    Metric,
    kernel_distances,
    mixed_distances,
    named_distances,
    whole_table_distances,
)
from .._typing import Array, Estimator, Matrix, Table

# Metrics and kernels that order rows as a simpler one does. A narrow kernel's own distance would
# put all rows equally far apart.
SIMPLER = {
    **dict.fromkeys(["l2", "sqeuclidean", "rbf", "linear"], EUCLIDEAN),
    "laplacian": "manhattan",
    "chi2": "additive_chi2",
}
# Under these affinities, the `metric` decides.
NEIGHBOR_GRAPHS = ("nearest_neighbors", "self_tuning")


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
