"""Telling outliers and background noise from rows that may belong to a cluster."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._typing import Array, Matrix

# A row's radius is the distance to this neighbour, so a tight group one row larger is kept.
RADIUS_RANK = 5
# Tukey's fence on the logarithm of the radii, as a factor on their upper quartile, and its bounds.
FENCE_POWER = 1.5
FENCE_BOUNDS = (1.5, 3.0)


def find_outliers(distances: Array, neighbors: Array) -> Array:
    """Mask of the rows that lie far thinner than most, unless they form a cluster of their own.

    Both arguments have shape (n_rows, n_neighbors), nearest first, without the row itself.
    """
    radius = distances[:, :RADIUS_RANK].max(axis=1, initial=0)
    if not radius.any():
        return np.zeros(len(radius), dtype=bool)
    # Copies have radius 0, which says nothing about the scale of the data.
    lower, upper = np.quantile(radius[radius > 0], [0.25, 0.75])
    factor = np.clip(min(upper / lower, FENCE_BOUNDS[1]) ** FENCE_POWER, *FENCE_BOUNDS)
    thin = np.flatnonzero(radius > factor * upper)
    # Steps between neighbours lead from any row into a group that they never leave. Each row is
    # held to the standard of the densest that it reaches: for noise a dense cluster, and for a row
    # of a thin cluster that cluster itself.
    standard, group = np.full(len(radius), upper), _closed_groups(neighbors)
    standard[thin] = np.inf
    for number in np.unique(group[thin][group[thin] >= 0]):
        standard[group == number] = max(np.quantile(radius[group == number], 0.75), upper)
    while len(thin):
        least = standard[neighbors[thin]].min(axis=1)
        if (least >= standard[thin]).all():
            break
        standard[thin] = np.minimum(least, standard[thin])
    return radius > factor * standard


def neighbor_graph(neighbors: Array) -> Matrix:
    """A link from each row to each of its neighbours."""
    n_rows, count = neighbors.shape
    layout = np.ones(neighbors.size), neighbors.ravel(), np.arange(n_rows + 1) * count
    return sparse.csr_matrix(layout, shape=(n_rows, n_rows))


def _closed_groups(neighbors: Array) -> Array:
    """For each row, the number of its group of mutual reach, or -1 if a step leads out of that."""
    group = connected_components(neighbor_graph(neighbors), connection="strong")[1]
    is_open = np.bincount(group, (group[neighbors] != group[:, None]).any(axis=1)) > 0
    return np.where(is_open[group], -1, group)
