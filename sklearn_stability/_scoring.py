"""Scores for grid search that need no true labels."""

from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from ._typing import Estimator, Table


def stability_scorer(estimator: Estimator, X: Table, y: object = None) -> float:
    """Chance-corrected agreement between a fitted model and a clone fitted on X."""
    labels = estimator.predict(X)
    if len(set(labels)) < 2:
        return 0.0
    return float(adjusted_rand_score(labels, clone(estimator).fit_predict(X)))
