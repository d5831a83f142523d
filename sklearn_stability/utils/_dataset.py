"""The user's X with all that must follow its rows, and the usual mistakes in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable

from ._distances import AFFINITIES, COSINE, DISTANCES, PRECOMPUTED, as_features, as_precomputed
from ._pipelines import metric_of, routes_of, steps_of
from ._typing import Array, Estimator, Table
from ._validation import check_sample_weight
from ._warnings import listed, warn

WEIGHT = "sample_weight"
USE_THE_ENCODER = "TableEncoder turns such a frame into numbers: put it first in a Pipeline."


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


def check_has_columns(estimator: Estimator, X: Table) -> None:
    """Refuse what is no table of rows. A pipeline may start from a list of texts."""
    if hasattr(X, "obsm") and hasattr(X, "X"):
        raise TypeError(
            f"X is an {type(X).__name__}. Pass one of its matrices, such as adata.obsm['X_pca']."
        )
    is_pairwise = metric_of(estimator) in PRECOMPUTED
    if isinstance(estimator, Pipeline) and not is_pairwise:
        return
    shape = X.shape if hasattr(X, "shape") else np.asarray(X, dtype=object).shape
    if len(shape) < 2 and not (len(shape) and shape[0] and np.ndim(next(iter(X)))):
        condensed = "Condensed distances, as from pdist, need scipy.spatial.distance.squareform"
        raise ValueError(
            f"Expected a 2D array of rows; got shape {shape}. Reshape your data with "
            f"X.reshape(-1, 1) if it has a single feature. {condensed}"
            + ("." if is_pairwise else ", and a clusterer with metric='precomputed'.")
        )


def check_values(estimator: Estimator, X: Table) -> None:
    """Warn where X is probably not what the estimator takes it for."""
    metric, is_bare = metric_of(estimator), len(steps_of(estimator)) == 1
    if metric == DISTANCES:
        if not sparse.issparse(X) and (X.diagonal() > np.median(X[0])).all():
            warn(
                "X looks like similarities, since its diagonal is large, but the clusterer takes "
                "distances. Convert it first, for example with X.max() - X."
            )
    elif metric != AFFINITIES and _is_distance_matrix(X):
        warn(
            "X looks like a distance matrix: it is symmetric, with zeros on its diagonal. Its rows "
            "are taken as features. For distances, use a clusterer with metric='precomputed'."
        )
    name = metric.keywords.get("name") if isinstance(metric, partial) else metric
    if is_bare and name in (COSINE, "correlation") and not columns_at_fault(X):
        _warn_if_undefined(X, name)


def columns_at_fault(X: Table) -> list[str]:
    """The columns of a frame that are not all finite numbers, each with what it holds."""
    frame, faults = nw.from_native(X, eager_only=True, pass_through=True), []
    for column in frame.iter_columns() if isinstance(frame, nw.DataFrame) else ():
        if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
            examples = column.drop_nulls().head(1).to_list()
            kind = "strings" if examples and isinstance(examples[0], str) else "values"
            faults += [f"{column.name!r} has {kind} such as {value!r}" for value in examples]
            faults += [f"{column.name!r} is empty"] * (not examples)
        elif column.null_count() or not column.cast(nw.Float64).is_finite().all():
            faults.append(f"{column.name!r} has missing values (NaN) or infinity")
    return faults


@contextmanager
def naming_columns(estimator: Estimator, X: Table) -> Iterator[None]:
    """Where the values of a frame are refused, say which columns are at fault."""
    try:
        yield
    except (ValueError, TypeError) as error:
        is_about_values = re.search(r"convert|NaN|infinity|float\(\)|promoted|cast", str(error))
        is_named = USE_THE_ENCODER in str(error) or _takes_text(estimator)
        faults = columns_at_fault(X) if is_about_values and not is_named else []
        if not faults:
            raise
        message = f"Distances need finite numbers, but {listed(faults)}. {USE_THE_ENCODER}"
        raise ValueError(message) from error


def _takes_text(estimator: Estimator) -> bool:
    """Whether the first step is made for text, so that text cannot be the fault."""
    first = steps_of(estimator)[0][1]
    return hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.string


def _is_distance_matrix(X: Table) -> bool:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if sparse.issparse(X) or len(shape) != 2 or not shape[0] == shape[1] > 3:
        return False
    X = np.asarray(X)
    is_hollow = X.dtype.kind == "f" and not X.diagonal().any() and X.any()
    return bool(is_hollow and X.min() >= 0 and np.allclose(X, X.T))


def _warn_if_undefined(X: Table, metric: str) -> None:
    X = as_features(X, finite=False)
    high, low = (
        ends.toarray().ravel() if sparse.issparse(ends) else ends
        for ends in (X.max(axis=1), X.min(axis=1))
    )
    undefined = np.flatnonzero((high == low) & ((low == 0) | (metric != COSINE)))
    if len(undefined):
        kind = "all zeros" if metric == COSINE else "constant"
        warn(
            f"The {metric} distance is undefined for rows that are {kind}, here at positions "
            f"{listed(undefined)}. Drop those rows."
        )
