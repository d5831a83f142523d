"""Usual mistakes in the input, each with a message that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._distances._metrics import AFFINITIES, COSINE, DISTANCES, PRECOMPUTED
from .._typing import Estimator, Table
from .._warnings import listed, warn
from ._own_metric import as_features
from ._pipelines import metric_of, steps_of

USE_THE_ENCODER = "TableEncoder turns such a frame into numbers: put it first in a Pipeline."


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
