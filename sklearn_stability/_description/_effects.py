"""One scale for every kind of column: how often a cluster's rows outrank the others."""

import numpy as np

from .._typing import Array

# A column with gaps must have this many values on each side, or values for half of that side.
MIN_PRESENT = 10


def rank_effects(values: Array, groups: Array, sizes: Array) -> Array:
    """For each cluster, the chance that a row inside exceeds one outside, less the reverse.

    `groups` are the clusters of `values`, with -1 for rows that do not count. `sizes` count all
    rows of each cluster, and those that are not listed have the value 0.
    """
    k, is_counted, is_gap = len(sizes), groups >= 0, np.isnan(values)
    inside = sizes - np.bincount(groups[is_counted & is_gap], minlength=k)
    outside = inside.sum() - inside
    is_listed = is_counted & ~is_gap & (values != 0)
    values, groups = values[is_listed], groups[is_listed]
    distinct, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    # A value's lead is the number of rows below it, less the number above.
    signs, n_zeros = np.sign(distinct), inside.sum() - len(values)
    leads, lead_of_zero = (
        2 * counts.cumsum() - counts - len(values) + n_zeros * signs,
        -signs @ counts,
    )
    totals = np.bincount(groups, (leads - lead_of_zero)[place], k) + inside * lead_of_zero
    needed = np.minimum(MIN_PRESENT, np.array([sizes, sizes.sum() - sizes]) / 2)
    is_known = (inside >= needed[0]) & (outside >= needed[1])
    return np.where(is_known, totals / np.maximum(inside * outside, 1), 0)
