"""Connected components, and the exact eigenvectors of eigenvalue 0 that they give."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from ...._kernels._node_groups import dense_components
from ....utils._labels import by_size
from ....utils._neighbors import nearest_neighbors
from ....utils._typing import Array, Matrix

# A dense kernel is seldom exactly 0. An edge below this share of both degrees is lost in rounding.
NEGLIGIBLE_EDGE = 1e-14
# A component counts as isolated if it has one node, or is below both of these.
ISOLATED_NODES, ISOLATED_SHARE = 10, 0.01
# Gaps are measured between this many of the largest components, on about this many of their nodes.
MEASURED_COMPONENTS, MEASURED_NODES = 100, 2000


def find_components(affinity: Matrix, degrees: Array, mass: Array) -> Array:
    """Each node's component, numbered by falling mass. A sparse affinity must store no zeros."""
    if sparse.issparse(affinity):
        if len(breadth_first_order(affinity, 0, return_predecessors=False)) == len(mass):
            return np.zeros(len(mass), dtype=np.intp)  # the common case, at a third of the cost
        # In a symmetric graph the strong components are the components, and need no transpose.
        components = connected_components(affinity, connection="strong")[1]
    else:
        components = dense_components(affinity, NEGLIGIBLE_EDGE * degrees / mass.max())
    return by_size(components, mass)


def find_isolated(components: Array, mass: Array) -> Array:
    """The nodes of components too small to deserve a cluster, such as isolated nodes."""
    n_nodes, share = np.bincount(components), np.bincount(components, mass) / mass.sum()
    return ((n_nodes == 1) | ((n_nodes < ISOLATED_NODES) & (share < ISOLATED_SHARE)))[components]


def null_vectors(
    components: Array, mass: Array, volume: Array, nodes: Matrix | None, count: int
) -> Array:
    """Up to `count` vectors, constant on each component and orthonormal under `volume`.

    Any basis of the null space is valid, so this one is chosen to be useful. Groups of components
    join their nearest group, the small and close ones first, and each vector after the constant
    one undoes one join, last first. The first k vectors therefore tell exactly k groups apart.
    """
    n_groups = min(components.max() + 1, max(MEASURED_COMPONENTS, count))
    groups = _absorb_small(components, n_groups, nodes)
    sizes, volumes = np.bincount(groups, mass) / mass.sum(), np.bincount(groups, volume)
    # Without coordinates all gaps tie, and a group joins the smallest other one.
    gaps = np.ones((n_groups, n_groups)) if nodes is None else _gaps(groups, n_groups, nodes)
    np.fill_diagonal(gaps, np.inf)
    owner = np.arange(n_groups)
    basis = np.zeros((n_groups, n_groups))
    basis[:, 0] = volumes.sum() ** -0.5
    for column in range(n_groups - 1, 0, -1):
        alive = np.unique(owner)
        # Size counts twice, or a few far outliers would outlast a real cluster.
        small = alive[(sizes[alive] ** 2 * gaps[np.ix_(alive, alive)].min(axis=1)).argmin()]
        others = alive[alive != small]
        near = others[np.lexsort((sizes[others], gaps[small, others]))[0]]
        inside, outside = volumes[owner == small].sum(), volumes[owner == near].sum()
        basis[owner == small, column] = np.sqrt(outside / (inside + outside)) / np.sqrt(inside)
        basis[owner == near, column] = -np.sqrt(inside / (inside + outside)) / np.sqrt(outside)
        owner[owner == small] = near
        sizes[near] += sizes[small]
        gaps[near] = gaps[:, near] = np.minimum(gaps[near], gaps[small])
        gaps[near, near] = np.inf
    return basis[:, :count][groups]


def _absorb_small(components: Array, n_groups: int, nodes: Matrix | None) -> Array:
    """Join each component after the first `n_groups` to the nearest of those."""
    large = components < n_groups
    if large.all() or nodes is None:
        return np.minimum(components, n_groups - 1)
    one_of_each = np.unique(components, return_index=True)[1][n_groups:]
    nearest = nearest_neighbors(nodes[large], 1, nodes[one_of_each])[1][:, 0]
    return np.concatenate([np.arange(n_groups), components[large][nearest]])[components]


def _gaps(groups: Array, n_groups: int, nodes: Matrix) -> Array:
    """The shortest distance between each two groups, on evenly spaced nodes of each."""
    gaps = np.tri(n_groups, k=-1)
    if n_groups > 2:
        members = [np.flatnonzero(groups == group) for group in range(n_groups)]
        members = [ids[:: 1 + len(ids) * n_groups // MEASURED_NODES] for ids in members]
        starts = np.cumsum([0, *map(len, members)])
        measured = nodes[np.concatenate(members)]
        for group in range(1, n_groups):
            start, stop = starts[group : group + 2]
            distances = nearest_neighbors(measured[start:stop], 1, measured[:start])[0][:, 0]
            gaps[group, :group] = np.minimum.reduceat(distances, starts[:group])
    return gaps + gaps.T
