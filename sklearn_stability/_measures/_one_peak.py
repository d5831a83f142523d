"""A column for a reference table, which must not carry the data's clusters over into it."""

import numpy as np
from sklearn import config_context
from sklearn.isotonic import isotonic_regression

from .._typing import Array

# Two signs of several peaks, which even values, the worst case, each show about once in a hundred.
# A wide valley: filling it shifts some value by this many times the root of the rows, in rank.
WIDE_VALLEY = 1.4
# A gap: one step exceeds its fitted size by a factor of this plus the logarithm of the rows.
GAP = 4.6


def with_one_peak(values: Array) -> Array:
    """Sorted values as they are, or with their valleys filled if they plainly have several peaks.

    Under one peak, the steps between values shrink towards it and grow beyond it.
    """
    n, steps, root = len(values), np.diff(values), int(np.sqrt(len(values)))
    if n <= 2 * root:
        return values
    peak = root + int(np.argmin(values[2 * root :] - values[: -2 * root]))
    with config_context(skip_parameter_validation=True):  # it would take longer than the fits
        before = isotonic_regression(steps[:peak], increasing=False)
        fitted = np.append(before, isotonic_regression(steps[peak:]))
    filled = values[0] + np.append(0, fitted.cumsum())
    shift = np.abs(np.interp(values, filled, np.arange(n)) - np.arange(n)).max()
    if shift < WIDE_VALLEY * root and (steps <= (GAP + np.log(n)) * fitted).all():
        return values
    return (filled - filled.mean()) * (values.std() / filled.std())
