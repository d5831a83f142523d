"""Spreading out equal values, so that the steps between them do not pass for valleys."""

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..utils._filled import steps_between
from ..utils._typing import Array, Matrix

# Only the columns that vary most are spread. A margin that mixes more shows no lattice anyway.
MAX_COLUMNS = 50
# A gap this many times its wider neighbour is a real one. The root of counts reaches 2.4.
REAL_GAP = 3.0
# In standard deviations. Spread over its whole step, a rare flag would drown the other columns.
WIDEST_CELL = 4.0
# A value is a heap if it holds this share of the rows (0.05 to 0.1), and far more than the next.
HEAPED = 0.05
# Fewer rows than this are no peak to the test.
FEWEST_HEAPED = 10


def dither(X: Matrix, rng: np.random.Generator) -> tuple[Array, Array]:
    """The discrete or heaped columns, and offsets that spread each value evenly over its cell."""
    columns = np.arange(X.shape[1])
    if len(columns) > MAX_COLUMNS:
        variances = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else X.var(axis=0)
        columns = np.sort(np.argsort(-variances, kind="stable")[:MAX_COLUMNS])
    values = X[:, columns].toarray() if sparse.issparse(X) else X[:, columns]
    # A wider table is tested on its components, in which no one column's heap shows.
    heap = max(int(len(values) * (HEAPED if len(columns) == X.shape[1] else 1)), FEWEST_HEAPED)
    ordered = np.sort(values, axis=0)
    steps = steps_between(ordered)
    levels = np.pad(np.cumsum(steps > 0, axis=0), [(1, 0), (0, 0)])
    n_gaps = np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    is_spread = (n_gaps < len(values) / 2) | (levels[heap:] == levels[:-heap]).any(axis=0)
    found = np.flatnonzero(is_spread & (levels[-1] > 0))
    offsets = rng.random((len(found), len(values)))
    for at, offset in zip(found, offsets, strict=True):
        level = levels[ordered[:, at].searchsorted(values[:, at]), at]
        below, above = _cells(ordered[:, at], levels[:, at], steps[steps[:, at] > 0, at], heap)
        offset[:] = offset * (below + above)[level] - below[level]
    return columns[found], offsets.T


def _cells(ordered: Array, levels: Array, steps: Array, heap: int) -> Array:
    """How far each distinct value's cell reaches down and up: halfway to the next value.

    A heap, such as a spending of 0, is a peak that any dip among the other values would set apart.
    So it reaches as far as those typically lie from it, unless a real gap parts them.
    """
    gaps, widest = steps, WIDEST_CELL * ordered.std() / 2
    if len(gaps) > 1:
        beside = np.pad(gaps, 1)
        gaps = np.minimum(gaps, REAL_GAP * np.maximum(beside[:-2], beside[2:]))
    halves = np.pad(np.minimum(gaps / 2, widest), 1, mode="edge")
    cells, sizes = np.array([halves[:-1], halves[1:]]), np.pad(np.bincount(levels), 1)
    is_heap = sizes[1:-1] > np.maximum(REAL_GAP * np.maximum(sizes[:-2], sizes[2:]), heap)
    for level in np.flatnonzero(is_heap):
        distances = np.abs(ordered[levels != level] - ordered[levels.searchsorted(level)])
        gap, reach = np.quantile(distances, [0.01, 0.5])  # a stray or two close no gap
        if reach > REAL_GAP * gap:
            cells[:, level] = min(reach, widest)
    return cells
