"""What the samples' fits say about each row and cluster, carried from the working set to all."""

import numpy as np

from .._data._working_set import WorkingSet
from .._resampling._fitters._base import Extension
from .._typing import Array
from ._instability import compare_with

# Each vote on all rows costs a pass over them.
MAX_VOTES = 20


def cluster_stability(labels: Array, fits: Array, rows: WorkingSet) -> Array:
    """How well `fits` return each cluster of `labels`. Both label the working set."""
    if labels.max() < 0:
        return np.zeros(0)
    # A cluster of outliers alone is judged on them.
    codes = labels.astype(int) + 1
    is_counted = rows.is_kept | (np.bincount(codes, rows.is_kept) == 0)[codes]
    return compare_with(labels, fits, rows.weight * is_counted)[0].mean(axis=0)


def sample_stability(labels: Array, fits: Array, rows: WorkingSet, extend: Extension) -> Array:
    """For each of all rows, the share of `fits` that keep it in its cluster of `labels`."""
    if not labels.any() and not fits.any():
        return np.ones(len(labels))
    fits = fits[np.linspace(0, len(fits) - 1, min(len(fits), MAX_VOTES)).astype(int)]
    own, weight = labels[rows.rows], rows.weight * rows.is_kept
    names = compare_with(np.append(own, labels.max()), *_with_one_more(fits, weight))[1]
    votes = np.zeros(len(labels), dtype=np.int32)
    for fit, name in zip(fits, names.astype(np.int32), strict=True):
        votes += extend(fit) == name[labels]
    return votes / len(fits)


def _with_one_more(fits: Array, weight: Array) -> tuple[Array, Array]:
    """A last row without weight, through which clusters outside the working set get a name."""
    return np.pad(fits, [(0, 0), (0, 1)]), np.append(weight, 0)
