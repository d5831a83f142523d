"""Fitting clones of any clusterer on some rows, and labelling other rows with them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array, get_tags, indexable

from ._geometry import AFFINITIES, DISTANCES, PRECOMPUTED, nearest_rows
from ._typing import Array, Estimator, Matrix, Table
from ._validation import check_sample_weight


@dataclass
class Dataset:
    """X as the user holds it, with everything that must follow its rows."""

    X: Table
    pairwise: bool
    y: Any = None
    params: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return _length(self.X) or 0

    def take(self, rows: Array) -> "Dataset":
        """The data of a fit on these rows."""

        def follow(values: Any) -> Any:
            return _safe_indexing(values, rows) if _length(values) == len(self) else values

        params = {name: follow(values) for name, values in self.params.items()}
        return Dataset(self.seen_from(rows, rows), self.pairwise, follow(self.y), params)

    def seen_from(self, fitted: Array, rows: Array | None = None) -> Table:
        """Some rows, or all, as a model fitted on the rows `fitted` must be given them."""
        X = self.X if rows is None else _safe_indexing(self.X, rows)
        return X[:, fitted] if self.pairwise else X

    def weight(self) -> Array:
        """The sample weights meant for the last step, scaled to at most 1."""
        given = [v for name, v in self.params.items() if name.split("__")[-1] == "sample_weight"]
        weight = check_sample_weight(given[-1] if given else None, len(self))
        return weight / weight.max()


def make_dataset(
    estimator: Estimator, X: Table, y: Any = None, params: dict[str, Any] | None = None
) -> Dataset:
    """Check only what resampling needs. The estimator validates the rest in its own way."""
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise TypeError(f"estimator must be a scikit-learn clusterer instance; got {estimator!r}.")
    pairwise = metric_of(estimator) in PRECOMPUTED
    check_two_dimensional(estimator, X)
    X = as_features(X) if pairwise else indexable(X)[0]
    if pairwise and X.shape[0] != X.shape[1]:
        raise ValueError(f"Precomputed input must be a square matrix; got shape {X.shape}.")
    data = Dataset(X, pairwise, y, dict(params or {}))
    if len(data) < 2:
        raise ValueError(f"Found {len(data)} sample(s), but resampling needs at least 2.")
    return data


def check_two_dimensional(estimator: Estimator, X: Table) -> None:
    """Refuse a flat list of values, unless for a pipeline, which may start from a list of texts."""
    if isinstance(estimator, Pipeline):
        return
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array of rows; got shape {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it has a single feature."
        )


def as_features(X: Table) -> Matrix:
    """X as a finite numeric array or CSR matrix."""
    return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X")


def steps_of(estimator: Estimator, prefix: str = "") -> list[tuple[str, Estimator]]:
    """The steps of a possibly nested pipeline, each with the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return [(prefix, estimator)]
    active = [(name, step) for name, step in estimator.steps if step not in (None, "passthrough")]
    return [found for name, step in active for found in steps_of(step, f"{prefix}{name}__")]


def preprocessing_of(estimator: Estimator) -> list[tuple[str, Estimator]]:
    """The steps that make the clusterer's features, short of any that turn them into a graph."""
    steps = steps_of(estimator)
    for position, (_, step) in enumerate(steps):
        if _own_metric(step) in PRECOMPUTED:
            return steps[: max(position - 1, 0)]
    return steps[:-1]


def metric_of(estimator: Estimator) -> Any:
    """How the rows that come out of `preprocessing_of` are compared."""
    return _own_metric(steps_of(estimator)[len(preprocessing_of(estimator))][1])


def _own_metric(step: Estimator) -> Any:
    # Tags alone would miss AgglomerativeClustering(metric="precomputed").
    metric = getattr(step, "metric", None)
    if metric == DISTANCES or getattr(step, "affinity", None) == "precomputed_nearest_neighbors":
        return DISTANCES
    if hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.pairwise:
        return AFFINITIES
    return "euclidean" if metric in (None, "l2", "minkowski") else metric


def k_parameter(estimator: Estimator, param_name: str | None) -> str:
    """The name under which `set_params` takes the number of clusters."""
    prefix, last = steps_of(estimator)[-1]
    names = ["n_clusters", "n_components"] if param_name is None else [param_name]
    known = estimator.get_params(deep=True)
    for name in [f"{prefix}{name}" for name in names] + names:
        if name in known:
            return name
    raise ValueError(
        f"{type(last).__name__} has no parameter {' or '.join(map(repr, names))}. Set param_name "
        "to the parameter that fixes the number of clusters."
    )


def seed_parameters(estimator: Estimator) -> list[str]:
    """The names of all seeds in the estimator and its parts."""
    return [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]


def seeded_clone(estimator: Estimator, seed: int, **settings: Any) -> Estimator:
    """An unfitted copy, with every seed in it set."""
    seeds = dict.fromkeys(seed_parameters(estimator), int(seed))
    return clone(estimator).set_params(**seeds, **settings)


def fit_labels(model: Estimator, data: Dataset) -> Array:
    """Fit the model, and return its labels for the rows that it saw."""
    model.fit(*([data.X] if data.y is None else [data.X, data.y]), **data.params)
    last = steps_of(model)[-1][1]
    if not hasattr(last, "labels_") and not hasattr(last, "predict"):
        raise TypeError(f"{type(last).__name__} is no clusterer: it has no labels_ or predict.")
    return np.asarray(last.labels_ if hasattr(last, "labels_") else model.predict(data.X))


def transform_through(steps: list[tuple[str, Estimator]], X: Table) -> Table:
    """Apply fitted steps in turn."""
    for _, step in steps:
        X = step.transform(X)
    return X


def fit_transform_through(steps: list[tuple[str, Estimator]], data: Dataset) -> Table:
    """Fit steps in turn, each with the parameters that carry its prefix."""
    X = data.X
    for prefix, step in steps:
        X = step.fit_transform(X, data.y, **params_for(prefix, data))
    return X


def params_for(prefix: str, data: Dataset) -> dict[str, Any]:
    """The fit parameters that carry a step's prefix, without it."""
    return {n.removeprefix(prefix): v for n, v in data.params.items() if n.startswith(prefix)}


def reference_rows(model: Estimator, X: Table) -> Matrix | None:
    """What `nearest_fitted_rows` needs to know of the rows that a model was fitted on."""
    if metric_of(model) in PRECOMPUTED:
        return None
    return as_features(transform_through(preprocessing_of(model), X))


def nearest_fitted_rows(model: Estimator, reference: Matrix | None, X: Table) -> Array:
    """For each row of X, the position of the nearest reference row, in the model's own terms."""
    features = as_features(transform_through(preprocessing_of(model), X))
    return nearest_rows(reference, features, metric_of(model))


def fit_and_extend(model: Estimator, sample: Dataset, X: Table) -> Array:
    """Fit on `sample` and label X: by `predict`, or else as the nearest fitted row."""
    labels = fit_labels(model, sample)
    if hasattr(model, "predict"):
        return np.asarray(model.predict(X))
    return labels[nearest_fitted_rows(model, reference_rows(model, sample.X), X)]


def _length(values: Any) -> int | None:
    """The number of rows, or None for a value that has none."""
    if hasattr(values, "shape"):
        return values.shape[0] if len(values.shape) else None
    return len(values) if isinstance(values, list | tuple) else None
