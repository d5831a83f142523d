"""How much of a row was measured, and not filled in, in the columns that part the clusters.

Arithmetic erases the mark of a filled value, so each stage of a pipeline is looked at.
"""

from itertools import accumulate, takewhile

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ..resampling._geometry import Members
from ..utils._filled import filled_cells
from ..utils._pipelines import preprocessing_of, transform_through
from ..utils._typing import Array, Estimator, Table


def stages_of(model: Estimator, X: Table) -> list[Table]:
    """X, and what each step that can take new rows makes of it. The last are the features."""
    steps = takewhile(lambda named: hasattr(named[1], "transform"), preprocessing_of(model))
    return list(accumulate(steps, lambda X, step: transform_through([step], X), initial=X))


def as_floats(X: Table) -> Array | None:
    """The values of a stage that could hold marks."""
    if sparse.issparse(X) or len(getattr(X, "shape", ())) != 2:
        return None
    values = np.asarray(X)
    return values if values.dtype == np.float64 else None


def telling_columns(X: Table, labels: Array) -> Array | None:
    """Each column's share of the variance between the clusters. One cluster needs all alike."""
    if (values := as_floats(X)) is None:
        return None
    sizes = np.bincount(labels[labels >= 0], minlength=1)
    members = Members(labels, np.arange(len(labels)), np.ones(len(labels)), np.array([len(sizes)]))
    with np.errstate(all="ignore"):
        means = members.means(values)
        between = sizes @ np.square(means - sizes @ means / sizes.sum())
    is_usable = np.count_nonzero(sizes) > 1 and 0 < between.sum() < np.inf
    return between / between.sum() if is_usable else None


def known_share(stages: list[Table], telling: list[Array | None]) -> Array:
    """For each row, the least share at any stage. `telling` weighs the columns of each."""
    known = np.ones(stages[0].shape[0] if hasattr(stages[0], "shape") else len(stages[0]))
    for values, weights in zip(map(as_floats, stages), telling, strict=True):
        if values is not None:
            known[np.isnan(values).all(axis=1)] = 0  # whichever imputer comes next
            if (is_filled := filled_cells(values)) is not None:
                known = np.minimum(known, np.average(~is_filled, axis=1, weights=weights))
    return known


def without_filling(model: Estimator, X: Table, seed: int) -> Table:
    """The features, with each filled value replaced by one that was measured in another row of X.

    A filling carries the fitted table's clusters into these rows. Such values carry nothing.
    """
    rng = np.random.default_rng(seed)

    def redrawn(X: Table) -> Table:
        values = as_floats(X)
        if values is None or (is_filled := filled_cells(values)) is None:
            return X
        values = values.copy()
        for column, is_gap in zip(values.T, is_filled.T, strict=True):
            donors = [column.mean()] if is_gap.all() else column[~is_gap]
            column[is_gap] = rng.choice(donors, is_gap.sum())
        if isinstance(X, np.ndarray):
            return values
        frame = nw.from_native(X)
        columns = dict(zip(frame.columns, values.T, strict=True))
        return nw.from_dict(columns, backend=frame.implementation).to_native()

    for step in preprocessing_of(model):
        X = transform_through([step], redrawn(X))
    return redrawn(X)
