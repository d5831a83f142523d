"""Filling each gap from a similar row. One value for all gaps would make a cluster of them."""

import numpy as np
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.utils import gen_batches

from ..utils._typing import Array

# The distances of this many rows to the donors fit in a processor's cache.
ROWS_PER_BATCH = 256


def as_donors(rows: Array) -> Array:
    """Some encoded rows with their own gaps filled, the most central first.

    `KNNImputer` falls back on a column's mean, which for a category is a new value of its own.
    """
    distances = np.nan_to_num(nan_euclidean_distances(rows), nan=1e6)
    distances += 1e-6 * np.random.RandomState(0).rand(*distances.shape)  # ties go to any row
    donors, gaps = rows.copy(), np.isnan(rows)
    for place in np.flatnonzero(gaps.any(axis=0)):
        is_gap = gaps[:, place]
        nearest = np.where(is_gap, np.inf, distances[is_gap]).argmin(axis=1)
        donors[is_gap, place] = rows[nearest, place]
    return donors[np.argsort(np.square(donors).sum(axis=1), kind="stable")]


def fill_gaps(rows: Array, donors: Array) -> None:
    """In place, give each gap the value of the donor that is nearest in the row's other columns."""
    terms = np.vstack([-2 * donors.T, np.square(donors.T)])
    # Far above rounding, so that the first of equally near donors always wins.
    handicap = 1e-9 * np.arange(len(donors))
    with_gaps = np.flatnonzero(np.isnan(rows.sum(axis=1)))
    for batch in gen_batches(len(with_gaps), ROWS_PER_BATCH) if len(with_gaps) else ():
        some = rows[with_gaps[batch]]
        is_known = ~np.isnan(some)
        distances = np.hstack([np.where(is_known, some, 0), is_known]) @ terms
        distances += handicap
        rows[with_gaps[batch]] = np.where(is_known, some, donors[distances.argmin(axis=1)])
