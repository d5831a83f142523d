"""From whatever the user gives as a model to labels, and to what the other calls need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from ..inspection._replication_method import SAME_LABELS
from ..plot._plane import is_matrix
from ..preprocessing._encoder import TableEncoder
from ..selection._base import BaseStabilitySearch
from ..selection._search import StabilitySearch
from ..utils._dataset import columns_at_fault, make_dataset, naming_columns
from ..utils._fitting import fit_labels, predicted
from ..utils._pipelines import (
    last_step,
    preprocessing_of,
    seed_parameters,
    steps_of,
    transform_through,
)
from ..utils._typing import Array, Estimator, Table


@dataclass
class Clustering:
    """`features` are the rows as `clusterer` takes them. Given labels have no model or clusterer.

    `steps` are all that prepare the columns. `is_chosen` says that a selector or a search chose
    these labels on these rows, so that its reasons are about them.
    """

    model: Estimator | None
    labels: Any
    features: Table
    clusterer: Estimator | None
    steps: list[Estimator]
    is_chosen: bool = False

    def to_compare(self, table: Table, X_new: Table) -> tuple[Table, Table]:
        """Both tables, as `replicate_clusters` takes them with this model."""
        if self.model is None and self.steps:
            return self.features, self.steps[0].transform(X_new)
        return table, X_new


def cluster_table(table: Table, model: Any, seed: int) -> Clustering:
    """Nothing that the user gave is changed."""
    if np.isscalar(model):
        raise TypeError(
            f"model must be a clusterer, such as KMeans(3), a pipeline or labels; got {model!r}."
        )
    if model is not None and not hasattr(model, "fit"):
        if is_matrix(table):
            return Clustering(None, model, table, None, [])
        encoder = TableEncoder()
        return Clustering(None, model, encoder.fit_transform(table), None, [encoder])

    model = StabilitySearch() if model is None else model
    searches_pairs = isinstance(model, BaseStabilitySearch) and get_tags(model).input_tags.pairwise
    if searches_pairs or make_dataset(model, table).pairwise:
        raise ValueError(
            "A report describes the clusters by their columns, which precomputed distances lack. "
            "Pass the table itself as X, and the labels as model."
        )
    if _is_fitted(model):
        return _taken_apart(model, table, *_labels_of(model, table))
    model = clone(model)
    if _needs_encoder(model, table):
        model = make_pipeline(TableEncoder(), model)
    settings = model.get_params()
    model.set_params(**{name: seed for name in seed_parameters(model) if settings[name] is None})
    with naming_columns(model, table):
        labels = fit_labels(model, make_dataset(model, table))
    return _taken_apart(model, table, labels, True)


def _is_fitted(model: Estimator) -> bool:
    try:
        check_is_fitted(last_step(model))
    except NotFittedError:
        return False
    return True


def _needs_encoder(model: Estimator, table: Table) -> bool:
    """A user's own clusterer may count on the columns' units, so it gets any numbers unchanged."""
    own = model.estimator if isinstance(model, BaseStabilitySearch) else model
    if is_matrix(table) or isinstance(own, Pipeline):
        return False
    return own is None or not hasattr(table, "columns") or bool(columns_at_fault(table))


def _labels_of(model: Estimator, table: Table) -> tuple[Array, bool]:
    """What a fitted model calls these rows, and whether they are those that it was fitted on."""
    own = np.array(getattr(last_step(model), "labels_", []))
    labels = predicted(model, table, {}) if hasattr(model, "predict") else None
    if len(own) == table.shape[0] and (labels is None or np.mean(labels == own) >= SAME_LABELS):
        return own, True
    if labels is None:
        raise ValueError(
            f"model was fitted on {len(own):,} rows and cannot label others, but X has "
            f"{table.shape[0]:,}. Pass a model that is not fitted."
        )
    return labels, False


def _taken_apart(model: Estimator, table: Table, labels: Array, is_own: bool) -> Clustering:
    """A search gives way to its winner. The steps before it, and any encoder, are applied once."""
    *head, (_, last) = steps_of(model)
    is_search = isinstance(last, BaseStabilitySearch)
    fixed = head if is_search else [one for one in head[:1] if isinstance(one[1], TableEncoder)]
    winner = last.best_estimator_ if is_search else last
    rest = head[len(fixed) :] + ([] if winner is None else steps_of(winner))
    clusterer = None
    if winner is not None:
        clusterer = make_pipeline(*(step for _, step in rest)) if len(rest) > 1 else rest[0][1]
    steps = [step for _, step in fixed + ([] if clusterer is None else preprocessing_of(clusterer))]
    features = transform_through(fixed, table)
    return Clustering(model, labels, features, clusterer, steps, is_search and is_own)
