"""Counts, ratings and rounded values lie on a lattice, whose gaps must not pass for valleys."""

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from .._typing import Array, Matrix

# Only the columns that vary most are spread. A margin that mixes more shows no lattice anyway.
MAX_COLUMNS = 50
# A gap this many times its wider neighbour is a real one. The root of counts reaches 2.4.
REAL_GAP = 3.0
# In standard deviations. Spread over its whole step, a rare flag would drown the other columns.
WIDEST_CELL = 4.0


def dither(X: Matrix, rng: np.random.Generator) -> tuple[Array, Array]:
    """The discrete columns, and offsets that spread each of their values evenly over its cell.

    A value's cell reaches halfway to the next value on each side, so the grid may be uneven.
    """
    columns = np.arange(X.shape[1])
    if len(columns) > MAX_COLUMNS:
        variances = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else X.var(axis=0)
        columns = np.sort(np.argsort(-variances, kind="stable")[:MAX_COLUMNS])
    values = X[:, columns].toarray() if sparse.issparse(X) else X[:, columns]
    n_gaps = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)
    is_discrete = (n_gaps > 0) & (n_gaps < len(values) / 2)
    offsets = rng.random((np.count_nonzero(is_discrete), len(values)))
    for column, offset in zip(values.T[is_discrete], offsets, strict=True):
        levels, level = np.unique(column, return_inverse=True)
        gaps = np.diff(levels)
        if len(gaps) > 1:
            beside = np.pad(gaps, 1)
            gaps = np.minimum(gaps, REAL_GAP * np.maximum(beside[:-2], beside[2:]))
        halves = np.pad(np.minimum(gaps, WIDEST_CELL * column.std()), 1, mode="edge") / 2
        offset[:] = offset * (halves[level] + halves[level + 1]) - halves[level]
    return columns[is_discrete], offsets.T
