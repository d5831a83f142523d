"""The user's X, with everything that must follow its rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable

from .._distances._metrics import PRECOMPUTED
from .._typing import Array, Estimator, Table
from .._validation import check_sample_weight
from ._own_metric import as_precomputed
from ._pipelines import metric_of, routes_of, steps_of
from ._slips import check_has_columns, check_values

WEIGHT = "sample_weight"


@dataclass
class Dataset:
    """X as the user holds it, with everything that must follow its rows.

    `params` are the arguments of `fit`. `routes` says which of them each step gets, under which
    name. `tied` are the estimator's own parameters that have an entry for each row, or each pair.
    """

    X: Table
    pairwise: bool
    y: Any = None
    params: dict[str, Any] = field(default_factory=dict)
    routes: dict[str, dict[str, str]] = field(default_factory=dict)
    weight_name: str | None = None
    tied: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return _length(self.X) or 0

    def take(self, rows: Array, weight: Array | None = None) -> "Dataset":
        """The data of a fit on these rows, with other weights if the user gave any."""

        def follow(values: Any) -> Any:
            if _relates_rows(values, self):
                return (values.tocsr() if sparse.issparse(values) else values)[np.ix_(rows, rows)]
            return _safe_indexing(values, rows) if self.is_per_row(values) else values

        params = {name: follow(values) for name, values in self.params.items()}
        if weight is not None and self.weight_name is not None:
            params[self.weight_name] = weight
        tied = {name: follow(matrix) for name, matrix in self.tied.items()}
        X = self.seen_from(rows, rows)
        return replace(self, X=X, y=follow(self.y), params=params, tied=tied)

    def of_step(self, prefix: str, X: Table) -> "Dataset":
        """The data of one step of a pipeline, to which the steps before it hand on X."""
        params, start = self.step_params(prefix), len(prefix)
        tied = {name[start:]: v for name, v in self.tied.items() if name.startswith(prefix)}
        routes, weight_name = {"": {name: name for name in params}}, self.weight_name and WEIGHT
        return Dataset(X, False, self.y, params, routes, weight_name, tied)

    def is_per_row(self, values: Any) -> bool:
        """Whether an argument has one entry for each row."""
        return _length(values) == len(self)

    def seen_from(self, fitted: Array, rows: Array | None = None) -> Table:
        """Some rows, or all, as a model fitted on the rows `fitted` must be given them."""
        X = self.X if rows is None else _safe_indexing(self.X, rows)
        return X[:, fitted] if self.pairwise else X

    def weight(self) -> Array:
        """The weights that the clusterer gets. Those meant for another step do not count."""
        return check_sample_weight(self.params.get(self.weight_name or ""), len(self))

    def step_params(self, prefix: str) -> dict[str, Any]:
        """The arguments of one step's `fit`."""
        return {own: self.params[name] for own, name in self.routes.get(prefix, {}).items()}


def make_dataset(
    estimator: Estimator, X: Table, y: Any = None, params: dict[str, Any] | None = None
) -> Dataset:
    """Check only what resampling needs. The estimator validates the rest in its own way."""
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise TypeError(f"estimator must be a scikit-learn clusterer instance; got {estimator!r}.")
    pairwise = metric_of(estimator) in PRECOMPUTED
    check_has_columns(estimator, X)
    X = as_precomputed(X, metric_of(estimator)) if pairwise else indexable(X)[0]
    if pairwise and X.shape[0] != X.shape[1]:
        raise ValueError(f"Precomputed input must be a square matrix; got shape {X.shape}.")
    params = {name: value for name, value in (params or {}).items() if value is not None}
    routes = routes_of(estimator, {name: name for name in params})
    weight_name = routes[steps_of(estimator)[-1][0]].get(WEIGHT)
    data = Dataset(X, pairwise, y, params, routes, weight_name)
    if len(data) < 2:
        raise ValueError(f"Found {len(data)} sample(s), but resampling needs at least 2.")
    check_values(estimator, X)
    data.tied = {
        name: value
        for name, value in estimator.get_params().items()
        if _relates_rows(value, data) or (name.endswith("preference") and data.is_per_row(value))
    }
    return data


def _relates_rows(values: Any, data: Dataset) -> bool:
    """Beside a square table of features, a dense square matrix may as well relate its columns."""
    square = len(data), len(data)
    is_ambiguous = getattr(data.X, "shape", None) == square and not data.pairwise
    is_matrix = sparse.issparse(values) or (isinstance(values, np.ndarray) and not is_ambiguous)
    return is_matrix and values.shape == square


def _length(values: Any) -> int | None:
    """The number of rows, or None for a value that has none."""
    if hasattr(values, "shape"):
        return values.shape[0] if len(values.shape) else None
    return len(values) if isinstance(values, list | tuple) else None
