"""Links from rows to their nearest neighbours, and how many of them a clustering breaks.

Where rows join up, as round a ring, a boundary breaks as many links as any other cut does.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..utils._typing import Array
from ._geometry import N_NEIGHBORS
from ._working_set import WorkingSet

# From one anchor row in each cluster, each member's place among the clusters, and the members: the
# distance of each member to its own anchor.
Reach = Callable[[Array, Array, Array], Array]

# Separated clusters have fewer links between them than this for each link across their middles.
# A cut through one body has about 1. At 0.4 real clusters are lost, and at 1 rings are cut.
SEPARATE_LINKS = 0.6
# A straight cut through a folded cluster crosses it several times, and so breaks too many links.
# Where that could decide, the middle is also sought by walking along the links.
MOST_CROSSINGS = 4


def link_ratios(rows: WorkingSet, labels: Array) -> tuple[float, Array]:
    """The links between clusters for each link across their middles: in all, and for each pair."""
    between, across = _count(rows, labels, rows.geometry.distances_to_own)
    if SEPARATE_LINKS / MOST_CROSSINGS < _ratios(between, across)[1].max() < SEPARATE_LINKS:
        across = np.minimum(across, _count(rows, labels, _along_links(rows, labels))[1])
    return _ratios(between, across)


def _ratios(between: Array, across: Array) -> tuple[float, Array]:
    # A boundary seeks out the chance gaps of a thin body, which hide about half a row's links.
    cautious = between + np.minimum(between, N_NEIGHBORS / 2)
    of_pairs = cautious / np.maximum((across[:, None] + across) / 2, 1)
    return float(between.sum() / max(across.sum(), 1)), of_pairs


def _count(rows: WorkingSet, labels: Array, reach: Reach) -> tuple[Array, Array]:
    k = int(labels.max()) + 1
    halves = _halves(rows, labels, k, reach)
    cells = halves[:, None] * (2 * k + 1) + halves[rows.geometry.neighbors[1]]
    links = np.bincount(cells.ravel(), minlength=(2 * k + 1) ** 2).reshape(2 * k + 1, -1)[:-1, :-1]
    links = (links + links.T).reshape(k, 2, k, 2)
    between = links.sum(axis=(1, 3))
    np.fill_diagonal(between, 0)
    return between, np.diagonal(links[:, 0, :, 1])


def _halves(rows: WorkingSet, labels: Array, k: int, reach: Reach) -> Array:
    """Twice each row's label, plus 1 beyond its cluster's middle. Outliers and noise get 2k."""
    members = np.flatnonzero(rows.counted(labels) & (labels >= 0))
    members = members[np.argsort(labels[members], kind="stable")]
    sizes = np.bincount(labels[members], minlength=k)
    sizes = sizes[sizes > 0]
    starts, own = np.cumsum(sizes) - sizes, np.arange(len(sizes)).repeat(sizes)
    # The middle of a cluster lies between two of its rows that are far apart.
    ends, reaches = starts, []
    for _ in range(3):
        reaches.append(reach(members[ends], own, members))
        farthest = np.flatnonzero(~(reaches[-1] < np.maximum.reduceat(reaches[-1], starts)[own]))
        ends = farthest[np.searchsorted(farthest, starts)]
    halves = np.full(len(labels), 2 * k)
    along = members[np.lexsort((reaches[1] - reaches[2], own))]
    is_far_half = np.arange(len(own)) >= (starts + sizes // 2)[own]
    halves[along] = 2 * labels[along].astype(int) + is_far_half
    return halves


def _along_links(rows: WorkingSet, labels: Array) -> Reach:
    """Distances by the shortest path within each cluster. A row that none reaches gets 0."""
    lengths, neighbors = rows.geometry.neighbors
    row, rank = np.nonzero(labels[neighbors] == labels[:, None])
    graph = sparse.csr_matrix((lengths[row, rank], (row, neighbors[row, rank])), (len(labels),) * 2)
    graph = graph.maximum(graph.T)

    def reach(anchors: Array, own: Array, members: Array) -> Array:
        return np.nan_to_num(dijkstra(graph, indices=anchors, min_only=True)[members], posinf=0)

    return reach
