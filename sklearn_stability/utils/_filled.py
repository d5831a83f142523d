"""Telling the values that `TableEncoder` filled in from those that were measured.

A pipeline hands on bare arrays, so the mark travels in the value: as in R's NA, the low 32 bits
are set to one pattern. That moves a value by a millionth of itself at most. The mark outlives
selecting rows and columns, but no arithmetic.
"""

import numpy as np
from scipy import sparse

from ._typing import Array, Matrix

LOW_BITS, MARK = np.uint64(0xFFFF_FFFF), np.uint64(0x6A9F_111D)
# Of a column's range. It is well above what a mark or float32 moves, and below any count's step.
NO_STEP = 1e-4


def mark_filled(values: Array) -> Array:
    """A marked copy of finite values."""
    return (np.asarray(values, np.float64).view(np.uint64) & ~LOW_BITS | MARK).view(np.float64)


def filled_cells(X: Matrix) -> Array | None:
    """The mask of the marked values, or None if there are none."""
    if sparse.issparse(X) or X.dtype != np.float64:
        return None
    is_filled = X.view(np.uint64).astype(np.uint32) == MARK
    return is_filled if is_filled.any() else None


def steps_between(ordered: Array) -> Array:
    """The differences down sorted columns, with 0 where only a mark or rounding parts two values.

    Otherwise each count would have a twin right beside it, and its column no steps to speak of.
    """
    steps, tail = np.diff(ordered, axis=0), len(ordered) // 100  # outliers have no say in the range
    return np.where(steps > NO_STEP * (ordered[-1 - tail] - ordered[tail]), steps, 0)
