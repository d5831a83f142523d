"""Fitting any clusterer on some rows, and labelling other rows with it."""

from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from itertools import takewhile
from typing import Any

import numpy as np

from ._dataset import Dataset
from ._distances import (
    PRECOMPUTED,
    as_precomputed,
    comparable_rows,
    mixed_distances,
    nearest_rows,
    placed_rows,
    rows_like,
    step_metric,
)
from ._pipelines import (
    handed_to,
    last_step,
    metric_of,
    preprocessing_of,
    steps_of,
    transform_through,
)
from ._storage import Record
from ._typing import Array, Estimator, Matrix, Table

# The names that `predict` gives are compared with `labels_` on about this many rows.
ROWS_TO_COMPARE_NAMES = 2000


def fit_labels(model: Estimator, data: Dataset) -> Array:
    """Fit the model, and return its labels for the rows that it saw."""
    if data.tied:
        model.set_params(**handed_to(model, data.tied))
    arguments = [data.X] if data.y is None else [data.X, data.y]
    arguments, params = handed_to(model, (arguments, data.params))
    model.fit(*arguments, **params)
    last = last_step(model)
    if hasattr(last, "labels_"):
        return np.asarray(last.labels_)
    labels = predicted(model, data.X, predict_params(model, data))
    if labels is None:
        raise TypeError(f"{type(last).__name__} is no clusterer: it has no labels_ or predict.")
    return labels


def fit_transform_through(steps: list[tuple[str, Estimator]], data: Dataset) -> Table:
    """Fit steps in turn, each with its own arguments."""
    X = data.X
    for prefix, step in steps:
        X, y, params = handed_to(step, (X, data.y, data.step_params(prefix)))
        if hasattr(step, "fit_transform"):
            X = step.fit_transform(X, y, **params)
        else:
            X = step.fit(handed_to(step, X), y, **params).transform(X)
    return X


def predict_params(model: Estimator, data: Dataset) -> dict[str, Any] | None:
    """The arguments of `fit` that `predict` takes too, or None if there is no `predict`."""
    *head, (prefix, last) = steps_of(model)
    if not hasattr(last, "predict") or not all(hasattr(step, "transform") for _, step in head):
        return None
    known, given = signature(last.predict).parameters, data.step_params(prefix)
    return {name: v for name, v in given.items() if name in known and not data.is_per_row(v)}


def predicted(model: Estimator, X: Table, params: dict[str, Any] | None) -> Array | None:
    """The model's own labels for X, or None if it has no `predict` or one that declines."""
    if params is not None:
        *head, (_, last) = steps_of(model)
        # Several clusterers have a `predict` that refuses precomputed input.
        refusals = [ValueError] * (step_metric(last) in PRECOMPUTED)
        with suppress(NotImplementedError, *refusals):
            return np.asarray(last.predict(handed_to(last, transform_through(head, X)), **params))
    return None


def reference_rows(model: Estimator, X: Table, labels: Array) -> tuple[Matrix | None, Array]:
    """A copy of what `label_as_nearest` needs to know of fitted rows, and those rows' labels."""
    if metric_of(model) in PRECOMPUTED:
        return None, labels
    features, placed = placed_rows(last_step(model), features_of(model, X))
    return comparable_rows(features, metric_of(model))[0].copy(), labels[placed]


def label_as_nearest(model: Estimator, reference: Matrix | None, labels: Array, X: Table) -> Array:
    """For each row of X, the label of the nearest reference row, in the model's own distance."""
    features, metric = features_of(model, X), metric_of(model)
    if reference is None:
        return labels[nearest_rows(None, as_precomputed(features, metric), metric)]
    if reference.dtype == object:
        return labels[
            nearest_rows(reference, rows_like(reference, features, metric), mixed_distances)
        ]
    features, placed = placed_rows(last_step(model), features, least_share=0)
    found = np.full(len(placed), -1)
    if placed.any():
        found[placed] = nearest_rows(reference, rows_like(reference, features, metric), metric)
    return labels[found] if placed.all() else np.append(labels, [-1])[found]


def features_of(model: Estimator, X: Table) -> Table:
    """The rows after the steps that can take new ones. An embedding such as t-SNE cannot."""
    steps = takewhile(lambda named: hasattr(named[1], "transform"), preprocessing_of(model))
    return transform_through(list(steps), X)


@dataclass
class Labeller(Record, kind="labeller"):
    """How a fitted model labels other rows: by its `predict`, or as the nearest fitted row.

    `names` holds the label of each fitted row in the second case. In the first it is None, or
    pairs what `predict` calls each cluster with what `labels_` does.
    """

    params: dict[str, Any] | None
    reference: Matrix | None
    names: Array | None

    @classmethod
    def of(cls, model: Estimator, data: Dataset, labels: Array) -> "Labeller":
        """For a model that gave `labels` to `data`."""
        params, everyone = predict_params(model, data), np.arange(len(data))
        _, firsts = np.unique(labels, return_index=True)
        some = np.union1d(firsts, everyone[:: -(-len(data) // ROWS_TO_COMPARE_NAMES)])
        theirs = predicted(model, data.seen_from(everyone, some), params)
        if theirs is None:
            return cls(None, *reference_rows(model, data.X, labels))
        if np.isin(theirs, labels[firsts]).all():
            return cls(params, None, None)
        pairs, counts = np.unique([theirs, labels[some]], axis=1, return_counts=True)
        return cls(params, None, pairs[:, np.argsort(counts)])

    def label(self, model: Estimator, X: Table, **params: Any) -> Array:
        """The cluster of each row of X, named as in the model's `labels_`."""
        if params and self.params is None:
            kind = type(last_step(model)).__name__
            raise TypeError(f"{kind} has no predict that could take {', '.join(params)}.")
        labels = predicted(model, X, None if self.params is None else self.params | params)
        if labels is None:
            assert self.names is not None
            return label_as_nearest(model, self.reference, self.names, X)
        if self.names is None:
            return labels
        ours = dict(self.names.T.tolist())  # the most frequent pairing comes last, and stands
        return np.array([ours.get(label, -1) for label in labels.tolist()])


def fit_and_extend(model: Estimator, sample: Dataset, X: Table) -> Array:
    """Fit on `sample` and label X: by `predict`, or else as the nearest fitted row."""
    labels = fit_labels(model, sample)
    own = predicted(model, X, predict_params(model, sample))
    if own is not None:
        return own
    return label_as_nearest(model, *reference_rows(model, sample.X, labels), X)
