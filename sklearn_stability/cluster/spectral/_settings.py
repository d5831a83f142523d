"""Which settings of spectral clustering are valid, which go unread, and what "auto" stands for.

`settings` is any object with the parameters of NormalizedSpectralClustering as attributes.
"""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import kernel_metrics

from ...utils._validation import check_count, check_option, check_real
from ._affinities import (
    FEW_FEATURES,
    MEASURED_GRAPHS,
    NEIGHBOR_GRAPHS,
    PLANE_NEIGHBORS,
    PRECOMPUTED_AFFINITIES,
)
from ._assignment import ASSIGNMENTS
from ._metric import METRICS, SPARSE_METRICS
from ._solvers import EIGEN_SOLVERS
from .graph._laplacian import LAPLACIANS

# The affinities that read each parameter.
READERS = {
    "n_neighbors": NEIGHBOR_GRAPHS,
    "metric": MEASURED_GRAPHS,
    "gamma": ("rbf", "laplacian", "chi2", "poly", "polynomial", "sigmoid"),
    "degree": ("poly", "polynomial"),
    "coef0": ("poly", "polynomial", "sigmoid"),
}
CHI_SQUARED = ("chi2", "additive_chi2")
# n_landmarks="auto" is exact up to these numbers of rows, where a fit takes some seconds.
EXACT_ROWS_KERNEL, EXACT_ROWS_NEIGHBORS, EXACT_ROWS_FEW_FEATURES = 10_000, 50_000, 100_000
AUTO_LANDMARKS, AUTO_LANDMARKS_PER_CLUSTER = 1000, 20


def check_settings(settings: Any, n_clusters: int) -> None:
    check_count(n_clusters, "n_clusters")
    _check_graph(settings, n_clusters)
    check_count(settings.n_init, "n_init")
    check_option(settings.laplacian, "laplacian", LAPLACIANS)
    check_option(settings.assign_labels, "assign_labels", ASSIGNMENTS)
    check_option(settings.eigen_solver, "eigen_solver", EIGEN_SOLVERS)
    if settings.eigen_tol != "auto":
        check_real(settings.eigen_tol, "eigen_tol")
    if settings.n_components is not None:
        check_count(settings.n_components, "n_components")
    if isinstance(settings.threshold, str):
        check_option(settings.threshold, "threshold, if not a number,", ["best"])
    else:
        check_real(settings.threshold, "threshold", -np.inf)
    if settings.assign_labels == "threshold" and n_clusters > 2:
        raise ValueError(
            f"assign_labels='threshold' makes two clusters; got n_clusters={n_clusters}."
        )


def _check_graph(settings: Any, n_clusters: int) -> None:
    affinity = settings.affinity
    if not callable(affinity):
        check_option(affinity, "affinity", (*NEIGHBOR_GRAPHS, "precomputed", *kernel_metrics()))
    if not callable(settings.metric):
        check_option(settings.metric, "metric, if not a function,", METRICS)
    if settings.n_neighbors != "auto":
        # With "nearest_neighbors" a row is its own first neighbour.
        check_count(settings.n_neighbors, "n_neighbors", 1 + (affinity == "nearest_neighbors"))
    check_real(settings.gamma, "gamma")
    check_real(settings.degree, "degree")
    check_real(settings.coef0, "coef0", -np.inf)
    if not isinstance(settings.kernel_params, dict | None):
        raise TypeError(f"kernel_params must be a dict or None; got {settings.kernel_params!r}.")
    if settings.n_landmarks not in ("auto", None):
        check_count(settings.n_landmarks, "n_landmarks", n_clusters)
        if affinity in PRECOMPUTED_AFFINITIES:
            raise ValueError(
                f"n_landmarks={settings.n_landmarks} needs rows of features; got "
                f"affinity={affinity!r}."
            )


def unread_settings(settings: Any, has_landmarks: bool) -> dict[str, str]:
    """Each parameter that a fit does not read, and why."""
    unread = [name for name, readers in READERS.items() if settings.affinity not in readers]
    unread += [] if callable(settings.affinity) else ["kernel_params"]
    reasons = dict.fromkeys(unread, f"with affinity={settings.affinity!r}")
    for name, reader in ("n_init", "kmeans"), ("threshold", "threshold"):
        if settings.assign_labels != reader:
            reasons[name] = f"with assign_labels={settings.assign_labels!r}"
    if has_landmarks:
        reasons.setdefault("n_neighbors", "with landmarks, which n_landmarks=None turns off")
    if settings.n_neighbors == PLANE_NEIGHBORS:  # parameters copied from scikit-learn hold this
        reasons.pop("n_neighbors", None)
    return reasons


def takes_sparse_rows(settings: Any) -> bool:
    if settings.affinity in MEASURED_GRAPHS:
        return callable(settings.metric) or settings.metric in SPARSE_METRICS
    return settings.affinity not in CHI_SQUARED


def refuses_negative_values(settings: Any) -> bool:
    return settings.affinity in (*PRECOMPUTED_AFFINITIES, *CHI_SQUARED)


def landmark_count(settings: Any, shape: tuple[int, int], n_vectors: int) -> int | None:
    """How many landmarks a table of this shape gets, or None for the graph of all rows."""
    if not isinstance(settings.n_landmarks, str):
        return settings.n_landmarks
    limit = EXACT_ROWS_FEW_FEATURES if shape[1] <= FEW_FEATURES else EXACT_ROWS_NEIGHBORS
    if settings.affinity not in NEIGHBOR_GRAPHS:
        limit = EXACT_ROWS_KERNEL
    if settings.affinity in PRECOMPUTED_AFFINITIES or shape[0] <= limit:
        return None
    return max(AUTO_LANDMARKS, AUTO_LANDMARKS_PER_CLUSTER * n_vectors)
