"""Scores for grid search that need no true labels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ._dataset import Dataset, make_dataset
from ._distances import PRECOMPUTED
from ._fitting import fit_and_extend, fit_labels
from ._labels import adjusted_rand_index, encode_clusters, encode_labels
from ._pipelines import handed_to, metric_of
from ._typing import Array, Estimator, Matrix, Table
from ._validation import check_sample_weight


def stability_scorer(
    estimator: Estimator, X: Table, y: object = None, sample_weight: ArrayLike | None = None
) -> float:
    """Chance-corrected agreement between a fitted model and a clone fitted on X.

    Pass it as `scoring=` to tune any parameter of any clusterer. Cross-validation then gives it
    rows that the model has not seen, so the two fits are independent.

    Parameters
    ----------
    estimator : fitted clusterer or Pipeline
        One without `predict` cannot label X. Two clones, fitted on the two halves of X and
        extended by nearest neighbours, are then compared instead.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Held-out rows. Precomputed input is refused.
    y : None
        Ignored.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weight of each row in the agreement. The clone is fitted without weights.

    Returns
    -------
    float
        The adjusted Rand index of the two labelings of X: 1 if they agree, about 0 by chance,
        and 0 if either has fewer than two clusters. Rows of noise agree with no other row, and
        the index is multiplied by the share of rows that both put in a cluster.

    Notes
    -----
    It costs one fit on X. Stable does not mean clustered, and a coarse clustering is often as
    stable as the right one, so choose the number of clusters with `StabilityKSelector`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_stability import BregmanKMeans, stability_scorer
    >>> X, _ = make_blobs(200, centers=3, random_state=1)
    >>> model = BregmanKMeans(3, random_state=0).fit(X[:100])
    >>> stability_scorer(model, X[100:])
    1.0
    """
    check_is_fitted(estimator)
    data, weight = held_out_rows(estimator, X, sample_weight)
    if hasattr(estimator, "predict"):
        first = estimator.predict(handed_to(estimator, data.X))
        if len(np.unique(first)) < 2:
            return 0.0
        second = fit_labels(clone(estimator), data)
    else:
        halves = np.array_split(np.random.default_rng(0).permutation(len(data)), 2)
        first, second = (fit_and_extend(clone(estimator), data.take(h), data.X) for h in halves)
    first, second = encode_clusters(first), encode_clusters(second)
    if min(first.max(), second.max()) < 1:
        return 0.0
    clustered = np.average((first >= 0) & (second >= 0), weights=weight)
    table = weighted_table(_noise_apart(first), _noise_apart(second), weight)
    rows, columns, cells = (np.square(mass).sum() for mass in _margins_and_cells(table))
    return float(clustered * adjusted_rand_index(rows, columns, cells, weight))


def _noise_apart(labels: Array) -> Array:
    """Each row of noise as a cluster of its own: two fits do not agree by both giving up."""
    return np.where(labels < 0, -1 - np.arange(len(labels)), labels)


def held_out_rows(
    estimator: Estimator, X: Table, sample_weight: ArrayLike | None
) -> tuple[Dataset, Array]:
    """The rows given to `score` that have a weight, if a clone can be fitted on them."""
    if metric_of(estimator) in PRECOMPUTED:
        raise ValueError(
            "Precomputed input cannot be scored: a score fits a clone on the held-out rows, and "
            "their relations to each other are not in X. Use estimate_instability, or features."
        )
    data = make_dataset(estimator, X)
    weight = check_sample_weight(sample_weight, len(data))
    counted = np.flatnonzero(weight)
    return data if weight.all() else data.take(counted), weight[counted] / weight.max()


def weighted_table(first: Array, second: Array, weight: Array) -> Matrix:
    """The weight of the rows that have each pair of labels."""
    return sparse.csr_matrix((weight, (encode_labels(first, "y"), encode_labels(second, "y"))))


def mutual_information(table: Matrix) -> float:
    """In nats. scikit-learn's own takes only whole counts."""
    rows, columns, joint = (entropy(np.ravel(mass)) for mass in _margins_and_cells(table))
    return max(float(rows + columns - joint), 0.0)


def _margins_and_cells(table: Matrix) -> tuple[Array, Array, Array]:
    return np.asarray(table.sum(axis=1)), np.asarray(table.sum(axis=0)), table.data
