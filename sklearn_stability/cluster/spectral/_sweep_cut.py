"""The threshold on an eigenvector that gives the least normalized cut (Shi and Malik, 2000)."""

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from ...utils._typing import Array, Matrix

VALUES_PER_BLOCK = 2**20
# Values that differ by less than this share of their range are equal but for rounding.
ROUNDING_SHARE = 1e-12


def best_threshold(values: Array, affinity: Matrix, mass: Array) -> float:
    """Try every threshold between two of the nodes' `values`, in one pass over the links.

    The normalized cut is the weight of the links that cross, over each side's total degree, summed
    over the two sides. A node of mass m counts as m equal rows.
    """
    levels, level_of = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return 0.0
    upward, downward = (mass * part for part in _links_up_and_down(level_of, affinity, mass))
    volumes = np.bincount(level_of, mass * (affinity @ mass))
    below, above = np.cumsum(volumes)[:-1], np.cumsum(volumes[::-1])[::-1][1:]
    # Summing from the lighter end keeps the rounding small beside that side's volume.
    change = np.bincount(level_of, upward - downward)
    crossing = np.where(below < above, np.cumsum(change)[:-1], -np.cumsum(change[::-1])[::-1][1:])
    lighter, heavier = np.minimum(below, above), np.maximum(below, above)
    costs = np.full(len(crossing), np.inf)
    counts = (lighter > 0) & (np.diff(levels) > ROUNDING_SHARE * np.ptp(levels))
    costs[counts] = crossing[counts] / lighter[counts] + crossing[counts] / heavier[counts]
    best = costs.argmin()
    return float(levels[best : best + 2].mean())


def _links_up_and_down(level_of: Array, affinity: Matrix, mass: Array) -> Array:
    """Each node's total link to the nodes of higher levels, and to those of lower levels."""
    n_nodes = len(mass)
    totals = np.empty((2, n_nodes))
    per_row = affinity.nnz // n_nodes + 1 if sparse.issparse(affinity) else n_nodes
    for rows in gen_batches(n_nodes, VALUES_PER_BLOCK // per_row + 1):
        links = sparse.coo_matrix(affinity[rows])
        rise = level_of[links.col] - level_of[rows][links.row]
        for total, counted in zip(totals, (rise > 0, rise < 0), strict=True):
            weights = counted * links.data * mass[links.col]
            total[rows] = np.bincount(links.row, weights, links.shape[0])
    return totals
