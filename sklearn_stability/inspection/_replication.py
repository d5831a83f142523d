"""Do my clusters hold in new data?"""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import indexable

from ..resampling._engine import planned
from ..resampling._families import fitter_for
from ..resampling._samples import MAX_BLOCK, check_groups
from ..selection._measured import known_share, stages_of, without_filling
from ..selection._new_rows import KnownClusters, learn_clusters
from ..selection._prototypes import means_by_label
from ..significance._tested_rows import TestedRows
from ..utils._dataset import Dataset, make_dataset, naming_columns
from ..utils._distances import finite_rows
from ..utils._fitting import label_as_nearest
from ..utils._labels import encode_labels, read_labels
from ..utils._parallel import serial_blas
from ..utils._typing import Array, Estimator, Matrix, Seed, Table
from ..utils._warnings import held_warnings, listed, warn, warn_once_each
from ._replication_evidence import compare_tables
from ._replication_method import Labelled, Method
from ._replication_result import ClusterReplication

# The better half of the new rows is tested. But a row needs at least the first of these shares to
# have been measured, and no more than the second.
KNOWN_ENOUGH = (0.5, 0.9)


@serial_blas()
def replicate_clusters(
    X: Table,
    labels: Any,
    X_new: Table,
    *,
    estimator: Estimator | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> ClusterReplication:
    """Label the rows of a second table, and say which clusters hold there.

    A cluster replicates if fresh fits on the new table find it again, and the tests of
    :func:`assess_clustering` show a valley or segments there. The first alone would not do,
    because the two halves of one long cloud come back every time.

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
        What made the labels, fitted or not. Its preprocessing, as fitted on X, and its distance are
        used throughout, and it makes the fresh fits. If its `predict` gives `labels` to X, it also
        labels the new rows. A selector or a search stands for its winner. None takes Euclidean
        distances, and both k-means and spectral clustering.
    groups : array-like of shape (n_new,) or (n_samples + n_new,), default=None
        Rows of one group, such as the cells of one patient, are drawn together and count for less.
        The tests are on `X_new`, so give its groups, or those of X followed by those of `X_new`.
    n_jobs : int, default=None
        The joblib workers that make the fresh fits, and the threads for the tests. It does not
        affect the result.
    random_state : int, RandomState instance or None, default=None
        Seeds the tests, the samples and the fits.

    Returns
    -------
    ClusterReplication
        Each new row's label, confidence and familiarity, and which clusters replicate.

    Notes
    -----
    The clusters are found again and tested on about 8,000 rows at most, or 4,000 with an
    `estimator`. The rest takes time in proportion to the rows.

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
    data = make_dataset(template, X)
    _, names, codes = read_labels(labels, len(data), X)
    if len(names) == 1:
        raise ValueError(f"labels has one cluster only, {names[0]!r}; 2 are needed.")
    _check_same_columns(X, X_new)
    new = Dataset(indexable(X_new)[0], False)
    old_groups, new_groups = _groups_of_both(groups, data, new)
    with planned(MAX_BLOCK, "auto", "subsample", n_jobs, random_state) as plan:
        with naming_columns(template, X), held_warnings():  # making the labels has given them
            old = Labelled(data, codes, old_groups)
            method = Method(estimator, old, plan)
            known, old, reference = _learned(method, old.take(old.drawn(method.size, plan.seed)))
        with naming_columns(template, X_new), held_warnings() as held:
            stages, given = stages_of(method.model, new.X), method.predict(new.X)
            if given is None:
                given = label_as_nearest(
                    fitter_for(method.clusterer).estimator, *reference, stages[-1]
                )
            assigned = known.assign(stages, given)
        warn_once_each(held)
        share, new_share = (_shares(one, len(names)) for one in (codes, given))
        with held_warnings():  # they would be about rows and settings that the user never chose
            evidence = _measured_rows(method, known, Labelled(new, given, new_groups), stages)
            found = compare_tables(method, known, old, evidence, new_share / share)

    new_labels = names[given]
    if given.min() < 0:
        new_labels = new_labels.astype(names.dtype if names.dtype.kind in "if" else object)
        new_labels[given < 0] = -1
    clusters = {"label": names, "share": share, "new_share": new_share, **found}
    return ClusterReplication(new_labels, assigned["is_familiar"], clusters, assigned["confidence"])


def _learned(method: Method, old: Labelled) -> tuple[KnownClusters, Labelled, tuple[Matrix, Array]]:
    """What `assign` needs, the old rows' features, and points whose labels new rows can take."""
    table = old._replace(data=Dataset(stages_of(method.model, old.data.X)[-1], False))
    used = np.flatnonzero((old.codes >= 0) | finite_rows(table.data.X))  # noise may have gaps
    old, table = old.take(used), table.take(used)
    rows = method.working_set(table)
    codes, own = old.codes.copy(), old.codes[rows.rows]
    regions = TestedRows(rows, method.plan.seed).regions(own)
    # A wrong label would stretch its cluster over the one in which the row lies.
    is_wrong = np.isin(own, regions.owners) & (regions.owners[regions.of_rows] != own)
    codes[rows.rows[is_wrong]] = -1
    known = method.own_clusters(old) or learn_clusters(method.model, old.data, rows, codes)
    counted = rows.counted(own) & (own >= 0) & ~is_wrong
    points, labels = rows.geometry.features[counted], own[counted]
    if regions.are_round and rows.geometry.points is not None:
        points, labels = means_by_label(points, labels), np.unique(labels)
    return known, table, (points, labels)


def _measured_rows(
    method: Method, known: KnownClusters, new: Labelled, stages: list[Table]
) -> Labelled:
    """The features of as many new rows as are tested: those with the least filled in."""
    share = known_share(stages, known.telling) * finite_rows(stages[-1])
    new = new.take(np.flatnonzero(share >= np.clip(np.median(share), *KNOWN_ENOUGH)))
    if not len(new.codes):
        return new
    new = new.take(new.drawn(method.size, method.plan.seed))
    return new._replace(data=Dataset(without_filling(method.model, new.data.X, 0), False))


def _shares(codes: Array, k: int) -> Array:
    return np.bincount(codes[codes >= 0], minlength=k) / (np.count_nonzero(codes >= 0) or 1)


def _groups_of_both(groups: Any, old: Dataset, new: Dataset) -> tuple[Array | None, Array | None]:
    if groups is not None and np.shape(groups) == (len(old) + len(new),):
        codes = encode_labels(groups, "groups")
        return codes[: len(old)], codes[len(old) :]
    if groups is not None and len(old) != len(new) and np.shape(groups) == (len(old),):
        warn(
            "groups has an entry for each row of X only, so the rows of X_new count as "
            "independent. If they are not, add their groups after those of X."
        )
        return check_groups(groups, len(old), old.X), None
    return None, check_groups(groups, len(new), new.X)


def _check_same_columns(X: Table, X_new: Table) -> None:
    """By their names if both tables have any, and by their number otherwise."""
    if not hasattr(X_new, "shape") and not isinstance(X_new, list | tuple):
        raise TypeError(f"X_new must be a table of rows, like X; got {type(X_new).__name__}.")
    frames = [nw.from_native(one, eager_only=True, pass_through=True) for one in (X, X_new)]
    if all(isinstance(frame, nw.DataFrame) for frame in frames):
        old, new = (frame.columns for frame in frames)
        faults = [
            f"X_new {verb} {listed(map(repr, names))}"
            for verb, some, others in (("lacks", old, set(new)), ("adds", new, set(old)))
            if (names := [name for name in some if name not in others])
        ]
        if old != new:
            fault = ", and ".join(faults) or "X_new has them in another order"
            raise ValueError(f"X and X_new must have the same columns, but {fault}.")
    shapes = [one.shape if hasattr(one, "shape") else np.shape(one[:1]) for one in (X, X_new)]
    if shapes[0][1:] != shapes[1][1:]:
        old_shape, new_shape = (" x ".join(map(str, shape[1:])) or "no" for shape in shapes)
        raise ValueError(
            f"X and X_new must have the same columns, but X has {old_shape} features and X_new "
            f"has {new_shape}."
        )
    if not shapes[1][0]:
        raise ValueError("X_new has no rows.")
