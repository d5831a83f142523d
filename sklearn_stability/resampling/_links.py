"""Links from rows to their nearest neighbours, and how many of them a clustering breaks.

Where rows join up, as round a ring, a boundary breaks as many links as any other cut does.
"""

import numpy as np

from ..utils._typing import Array
from ._working_set import WorkingSet


def link_ratio(rows: WorkingSet, labels: Array) -> float:
    """The links between clusters, for each link across their middles."""
    k = int(labels.max()) + 1
    halves = _halves(rows, labels, k)
    theirs, own = halves[rows.geometry.neighbors[1]], halves[:, None]
    differs = (own ^ theirs)[(own < 2 * k) & (theirs < 2 * k)]
    return 2 * int(np.sum(differs > 1)) / max(int(np.sum(differs == 1)), 1)


def _halves(rows: WorkingSet, labels: Array, k: int) -> Array:
    """Twice each row's label, plus 1 beyond its cluster's middle. Outliers and noise get 2k."""
    members = np.flatnonzero(rows.counted(labels) & (labels >= 0))
    members = members[np.argsort(labels[members], kind="stable")]
    sizes = np.bincount(labels[members], minlength=k)
    sizes = sizes[sizes > 0]
    starts, own = np.cumsum(sizes) - sizes, np.arange(len(sizes)).repeat(sizes)
    # The middle of a cluster lies between two of its rows that are far apart.
    ends, reaches = starts, []
    for _ in range(3):
        reaches.append(rows.geometry.distances_to_own(members[ends], own, members))
        farthest = np.flatnonzero(~(reaches[-1] < np.maximum.reduceat(reaches[-1], starts)[own]))
        ends = farthest[np.searchsorted(farthest, starts)]
    halves = np.full(len(labels), 2 * k)
    along = members[np.lexsort((reaches[1] - reaches[2], own))]
    is_far_half = np.arange(len(own)) >= (starts + sizes // 2)[own]
    halves[along] = 2 * labels[along].astype(int) + is_far_half
    return halves
