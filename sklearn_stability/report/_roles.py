"""The part that each column plays: it makes the clusters, is set aside, or is left out."""

from collections.abc import Collection
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..preprocessing._columns import as_table, column_names
from ..preprocessing._encoder import TableEncoder
from ..utils._labels import aligned, named_columns
from ..utils._typing import Array, Estimator, Table
from ..utils._warnings import listed


def split_table(
    X: Table, model: Any, outcomes: Any, covariates: Any
) -> tuple[Table, Any, Any, dict[Any, str]]:
    """The columns to cluster, the values of the other two, and the role of each one set aside."""
    table = X if sparse.issparse(X) else as_table(X)
    n_rows, names = table.shape[0], list(getattr(table, "columns", []))
    table, set_aside, values = nw.to_native(table, pass_through=True), dict[Any, str](), []
    for argument, given in ("outcomes", outcomes), ("covariates", covariates):
        if (own := _as_names(given, n_rows)) is not None:
            if lacking := [repr(name) for name in own if name not in names]:
                raise ValueError(
                    f"{argument} must name columns of a frame, or have a value for each of the "
                    f"{n_rows:,} rows. X has no column {listed(lacking)}."
                )
            given = _with_columns(X, own) if own else None
            set_aside |= dict.fromkeys(own, argument)
        values.append(given)
    outcomes, covariates = values
    if covariates is not None:
        covariates = aligned(covariates, X, "covariates")
        named_columns(covariates, "covariates", n_rows)  # refuses a wrong length before the search
    # Labels that are also a column of X would always be separated, and be named after themselves.
    labels = nw.from_native(model, series_only=True, pass_through=True)
    if isinstance(labels, nw.Series) and labels.name in names:
        set_aside[labels.name] = "labels"
    if set_aside and len(set_aside) == len(names):
        raise ValueError(f"No column is left to make clusters, without {listed(set_aside)}.")
    return _without(table, set_aside), outcomes, covariates, set_aside


def like(table: Table, X_new: Table, set_aside: Collection[Any]) -> Table:
    """New rows with the columns of the table, in its order. Others are for the calls to refuse."""
    if not hasattr(X_new, "columns"):
        return X_new
    names = list(getattr(table, "columns", []))
    if names and set(names) <= set(X_new.columns):
        return _with_columns(X_new, names)
    return _without(X_new, set_aside)


def column_roles(
    table: Table, steps: list[Estimator], set_aside: dict[Any, str]
) -> tuple[dict[str, Array], Table]:
    """What was done to each column of X, and the table without those that the user left out."""
    names = column_names(as_table(table) if hasattr(table, "columns") else table)
    columns = {"column": np.fromiter(names, object), "treatment": np.full(len(names), "", object)}
    if steps and isinstance(steps[0], TableEncoder):
        columns, steps = dict(steps[0].columns_), steps[1:]
        if hasattr(table, "columns"):
            table = _without(table, set(columns["column"][columns["kind"] == "ignored"]))
    later = [type(step).__name__ for step in steps]
    is_used = columns.get("n_outputs", np.ones(len(names))) > 0
    treatments = [
        ", then ".join([own] * bool(own) + later * bool(used)) or "used as it is"
        for own, used in zip(columns["treatment"], is_used, strict=True)
    ]
    # A fitted encoder passes over the columns that it has not seen.
    known = set(columns["column"])
    others = {name: "not used by the model" for name in names if name not in known}
    others |= {name: f"set aside for the {role}" for name, role in set_aside.items()}
    roles = {
        "column": np.fromiter([*columns["column"], *others], object),
        "treatment": np.array([*treatments, *others.values()], dtype=object),
    }
    for name, blank in ("kind", ""), ("gaps", np.nan), ("weight", np.nan):
        if name in columns:
            roles[name] = np.append(columns[name], np.full(len(others), blank))
    return roles, table


def _as_names(given: Any, n_rows: int) -> list[Any] | None:
    """The names in an argument, or None if it holds values."""
    if isinstance(given, str | int):
        return [given]
    is_list = isinstance(given, list | tuple) or nw.dependencies.is_pandas_index(given)
    return list(dict.fromkeys(given)) if is_list and len(given) != n_rows else None


def _with_columns(X: Table, names: list[Any]) -> Table:
    frame = nw.from_native(X, eager_only=True)
    places = {name: place for place, name in enumerate(frame.columns)}
    return frame[:, [places[name] for name in names]].to_native()


def _without(X: Table, names: Collection[Any]) -> Table:
    return _with_columns(X, [name for name in X.columns if name not in names]) if names else X
