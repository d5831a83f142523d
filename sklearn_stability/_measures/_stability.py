"""Stability: how well the samples' fits return each cluster, and keep each row in it."""

from collections.abc import Callable

import numpy as np

from .._data._working_set import WorkingSet
from .._typing import Array
from ._instability import compare_with

# Takes labels of the working set, and returns those of all rows.
Extension = Callable[[Array], Array]

# Each vote on all rows costs a pass over them.
MAX_VOTES = 20


def cluster_stability(labels: Array, fits: Array, rows: WorkingSet) -> Array:
    """How well `fits` return each cluster of `labels`. Both label the working set."""
    if labels.max() < 0:
        return np.zeros(0)
    return compare_with(labels, fits, rows.weight * rows.counted(labels))[0].mean(axis=0)


def sample_stability(labels: Array, fits: Array, rows: WorkingSet, extend: Extension) -> Array:
    """For each of all rows, the share of `fits` that keep it in its cluster of `labels`."""
    if not labels.any() and not fits.any():
        return np.ones(len(labels))
    fits = fits[np.linspace(0, len(fits) - 1, min(len(fits), MAX_VOTES)).astype(int)]
    own = labels[rows.rows]
    weight = rows.weight * rows.counted(own)
    names = compare_with(np.append(own, labels.max()), *_with_one_more(fits, weight))[1]
    votes = np.zeros(len(labels), dtype=np.int32)
    for fit, name in zip(fits, names.astype(np.int32), strict=True):
        votes += extend(fit) == name[labels]
    return votes / len(fits)


def rival_support(labels: Array, rival: Array) -> Array:
    """For each row, the overlap of its two clusters, as a share of the smaller one.

    It is 1 where one cluster lies within the other, so finer and coarser rivals cost nothing.
    """
    own, theirs = labels.astype(np.intp) + 1, rival.astype(np.intp) + 1
    shape = own.max() + 1, theirs.max() + 1
    cells = np.ravel_multi_index((own, theirs), shape)
    table = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    smaller = np.minimum.outer(table.sum(axis=1), table.sum(axis=0))
    return (table / np.maximum(smaller, 1)).ravel()[cells]


def _with_one_more(fits: Array, weight: Array) -> tuple[Array, Array]:
    """A last row without weight, through which clusters outside the working set get a name."""
    return np.pad(fits, [(0, 0), (0, 1)]), np.append(weight, 0)
