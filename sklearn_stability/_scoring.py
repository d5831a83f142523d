"""Scores for grid search that need no true labels."""

import numpy as np
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.validation import check_is_fitted

from ._geometry import PRECOMPUTED
from ._refitting import Dataset, fit_and_extend, fit_labels, make_dataset, metric_of
from ._typing import Estimator, Table


def stability_scorer(estimator: Estimator, X: Table, y: object = None) -> float:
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

    Returns
    -------
    float
        The adjusted Rand index of the two labelings of X: 1 if they agree, about 0 by chance,
        and 0 if either has one cluster.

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
    data = held_out_dataset(estimator, X)
    if hasattr(estimator, "predict"):
        first = estimator.predict(X)
        if len(np.unique(first)) < 2:
            return 0.0
        second = fit_labels(clone(estimator), data)
    else:
        halves = np.array_split(np.random.default_rng(0).permutation(len(data)), 2)
        first, second = (fit_and_extend(clone(estimator), data.take(rows), X) for rows in halves)
    if min(len(np.unique(first)), len(np.unique(second))) < 2:
        return 0.0
    return float(adjusted_rand_score(first, second))


def held_out_dataset(estimator: Estimator, X: Table) -> Dataset:
    """The rows given to `score`, if a clone can be fitted on them."""
    if metric_of(estimator) in PRECOMPUTED:
        raise ValueError(
            "Precomputed input cannot be scored: a score fits a clone on the held-out rows, and "
            "their relations to each other are not in X. Use estimate_instability, or features."
        )
    return make_dataset(estimator, X)
