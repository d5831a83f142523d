"""Do my clusters hold in new data?"""

from typing import Any

import numpy as np
from sklearn.utils import indexable

from ..resampling._engine import planned
from ..resampling._families import fitter_for
from ..significance._splits import SIGNIFICANT
from ..utils._dataset import Dataset, make_dataset, naming_columns
from ..utils._distances import finite_rows, placed_rows
from ..utils._labels import read_labels
from ..utils._parallel import serial_blas
from ..utils._pipelines import last_step, transform_through
from ..utils._typing import Array, Estimator, Seed, Table
from ..utils._warnings import held_warnings, warn_once_each
from ._new_rows import KnownClusters, Placed
from ._replication_method import N_RESAMPLES, Method, check_same_columns
from ._replication_result import MANY_UNFAMILIAR, ClusterReplication

# At an overlap of a half, a cluster may have been cut in two or joined with one as large.
FOUND_AGAIN = 0.6
# New rows that lie this share of the way to another cluster are a different group. In halves of
# measured tables, 1 class in 200 moves so far, but 9 in 10 do when other classes take their place.
MOST_MOVED = 0.25
# Fewer new rows than this show nothing about a cluster.
FEWEST_ROWS = 5
# A missing cluster still gets the tails of its neighbours. It counts as missing if it is not set
# apart from a cluster whose share has grown this many times more.
OUTGROWN = 3


@serial_blas()
def replicate_clusters(
    X: Table,
    labels: Any,
    X_new: Table,
    *,
    estimator: Estimator | None = None,
    random_state: Seed = None,
) -> ClusterReplication:
    """Label the rows of a second table, and say which clusters hold there.

    A cluster replicates if a fresh clustering of the new table finds it again, and the verdict of
    :func:`assess_clustering` sets it apart there. The first alone would not do, because the two
    halves of one long cloud come back every time.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows as they were clustered, or whatever `estimator` takes. Precomputed distances are
        refused.
    labels : array-like of shape (n_samples,)
        Strings, categories, numbers or any hashable values, naming at least 2 clusters. Rows with
        -1, -2, -3 or a missing value are noise, and belong to no cluster.
    X_new : {array-like, sparse matrix} of shape (n_new, n_features)
        Other rows, with the same columns in the same units.
    estimator : clusterer or Pipeline, default=None
        What made the labels, fitted or not. A copy of its preprocessing is fitted on X and applied
        to both tables, its distance is used throughout, and it makes the fresh clustering. A
        selector or a search stands for its winner. None takes Euclidean distances, and both
        k-means and spectral clustering.
    random_state : int, RandomState instance or None, default=None
        Seeds the test, and every fit that has no seed of its own.

    Returns
    -------
    ClusterReplication
        The new rows' labels, which of those rows are familiar, and which clusters replicate.

    Notes
    -----
    The clusters are learned, found again and tested on about 8,000 rows of each table at most, or
    4,000 with an `estimator`. The rest takes time in proportion to the rows.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import replicate_clusters
    >>> X, y = make_blobs(600, centers=3, random_state=1)
    >>> X_new = X[300:][y[300:] != 2]
    >>> replication = replicate_clusters(X[:300], y[:300], X_new, random_state=0)
    >>> replication.clusters["replicates"].tolist()
    [True, True, False]
    """
    template = fitter_for(estimator).estimator
    with planned(N_RESAMPLES, "auto", "subsample", None, random_state) as plan:
        with naming_columns(template, X):
            method = Method(estimator, X, plan)
            old = make_dataset(method.fitter.estimator, method.features)
            check_same_columns(X, X_new)
            _, names, codes = read_labels(labels, len(old), X)
            if len(names) == 1:
                raise ValueError(f"labels has one cluster only, {names[0]!r}; 2 are needed.")
            if codes.min() < 0:  # noise may be there for its gaps
                used = np.flatnonzero((codes >= 0) | finite_rows(old.X))
                old, codes = old.take(used), codes[used]
            rows = method.working_set(old, codes)
            known = KnownClusters(rows, codes[rows.rows], len(names))
        with naming_columns(template, X_new):
            features = indexable(transform_through(method.prepare, X_new))[0]
            features, has_place = placed_rows(last_step(rows.estimator), features, least_share=0)
            placed = known.place(features)
        with held_warnings() as held:
            found = _compared(method, old, codes, Dataset(features, False), placed)
    warn_once_each(held)

    new_labels, is_familiar = names[placed.labels], has_place.copy()
    is_familiar[has_place] = placed.is_familiar
    if not has_place.all():
        new_labels = np.full(
            len(has_place), -1, names.dtype if names.dtype.kind in "if" else object
        )
        new_labels[has_place] = names[placed.labels]
    return ClusterReplication(new_labels, is_familiar, {"label": names, **found})


def _compared(
    method: Method, old: Dataset, codes: Array, new: Dataset, placed: Placed
) -> dict[str, Array]:
    """The columns of the result."""
    sizes, (given, _, is_usual, moved) = np.bincount(codes[codes >= 0]), placed
    k = len(sizes)
    new_sizes, n_usual = (np.bincount(some, minlength=k) for some in (given, given[is_usual]))
    growth = (n_usual / len(given)) / (sizes / len(codes))
    joined, unparted, touches_new_kind = _verdict_on_new_table(method, new.X, placed, k)
    # What little a cluster gets may be the fringe of a new kind, or the tail of a neighbour.
    is_fringe = touches_new_kind & (2 * n_usual < new_sizes) & (2 * growth < 1)
    is_outgrown = growth[:, None] * OUTGROWN < growth
    is_present = (n_usual > 0) & ~is_fringe & ~(joined & is_outgrown).any(axis=1)
    is_apart, is_separated = (~(one & ~is_outgrown.T).any(axis=1) for one in (joined, unparted))
    if is_present.sum() == 1:  # with no other left to be set apart from, the old table must do it
        is_apart, is_separated = (~one.any(axis=1) for one in _pairs(method, old.X, codes, k))

    # Pieces of one group, or a new kind that passes for familiar, must not cost another its place.
    n_groups = len(np.unique((joined | np.eye(k, dtype=bool))[is_present], axis=0))
    counts = np.unique([n_groups, is_present.sum(), is_present.sum() + 1])
    usual, overlap = np.flatnonzero(is_usual & ~is_fringe[given]), np.zeros(k)
    is_present &= (n_usual >= FEWEST_ROWS) & ~(is_apart & (moved > MOST_MOVED))
    if is_present.any():
        for own, fresh in method.fresh_clusterings(new.take(usual), given[usual], counts, len(old)):
            overlap = np.maximum(overlap, _best_jaccard(own, fresh, k))
    return {
        "share": sizes / sizes.sum(),
        "new_share": new_sizes / len(given),
        "is_present": is_present,
        "overlap": overlap,
        "is_apart": is_present & is_apart,
        "is_separated": is_present & is_separated,
        "replicates": is_present & is_apart & (overlap >= FOUND_AGAIN),
    }


def _verdict_on_new_table(
    method: Method, X: Table, placed: Placed, k: int
) -> tuple[Array, Array, Array]:
    """As `_pairs`, and which clusters the verdict would join with the unusual rows.

    No row is left out, since that could open a valley. A new kind is a cluster of its own, or it
    would set the nearest one apart from anything. Mere tails and scattered rows would only
    hide the splits below them, so those go back to their nearest clusters.
    """
    given, is_usual = placed.labels, placed.is_usual
    joined, unparted = _pairs(method, X, np.where(is_usual, given, k), k + 1)
    touches = joined[:k, k]
    joined, is_many = joined[:k, :k], np.mean(~is_usual) > MANY_UNFAMILIAR
    if not is_many and unparted[k].any():
        joined, unparted = _pairs(method, X, given, k)
    elif touches.any():  # so many rows could make a cut look tight, so only valleys count
        unparted = _pairs(method, X, given, k)[1]
        joined = joined & unparted
    return joined, unparted[:k, :k], touches


def _pairs(method: Method, X: Table, codes: Array, k: int) -> tuple[Array, Array]:
    """Which two of k clusters the verdict would join, and which two no valley parts."""
    joined, unparted = np.zeros((2, k, k), dtype=bool)
    if np.ptp(codes[codes >= 0]):
        splits = method.assess(X, codes).splits
        for at, sides in enumerate(zip(splits["left"], splits["right"], strict=True)):
            if not splits["is_separated"][at]:
                unparted[np.ix_(*sides)] = True
                joined[np.ix_(*sides)] = splits["p_value"][at] > SIGNIFICANT
    return joined | joined.T, unparted | unparted.T


def _best_jaccard(codes: Array, fresh: Array, k: int) -> Array:
    """For each of k clusters, its Jaccard index with the most similar cluster of `fresh`."""
    both = np.zeros((k, fresh.max() + 2))
    np.add.at(both, (codes, fresh), 1)  # noise, as -1, lands in the last column
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return (both / np.maximum(either, 1))[:, :-1].max(axis=1, initial=0)
