"""How many neighbours the default graph gives each row.

A thin shape needs few, or links jump from one strand to the next. Data that spreads in many
directions needs many, or a handful of near-copies hangs by a thread and is cut off as a cluster.
"""

from collections.abc import Callable

import numpy as np

from ....utils._equal_rows import fingerprints
from ....utils._typing import Array, Matrix

# Takes distinct nodes, a count, rows and threads. Gives distances and positions of the nearest.
Search = Callable[[Matrix, int, Matrix, int], tuple[Array, Array]]

# Enough to connect a cluster in a plane, and few enough to follow a thin one. 8 does as well, and
# 16 loses 0.015 in ARI on shapes. It is also scikit-learn's default.
PLANE_NEIGHBORS = 10
# The limits: a small table has small clusters, and a large one pays for every link. A factor of 4
# does as well, and 1.5 a little worse. From 40 to 100 neighbours the accuracy is the same.
NEIGHBORS_PER_ROOT, MOST_NEIGHBORS = 2.5, 50
# The median over this many rows gives the dimension to about 5%.
PROBED_ROWS = 256


def adapted_neighbor_count(X: Matrix, search: Search, n_threads: int) -> int:
    """10 neighbours in a plane, and twice as many for each further dimension, within the limits.

    A factor of 1.5 or 4 does as well as 2. Always 10 would lose 0.05 in ARI on measured tables.
    """
    most = min(NEIGHBORS_PER_ROOT * np.sqrt(X.shape[0]), MOST_NEIGHBORS)
    if most <= PLANE_NEIGHBORS:
        return PLANE_NEIGHBORS
    # Each row finds itself first.
    distances = search(X, PLANE_NEIGHBORS + 1, X[_probed_rows(X)], n_threads)[0][:, 1:]
    doublings = np.clip(_local_dimension(distances) - 2, 0, np.log2(most / PLANE_NEIGHBORS))
    return round(PLANE_NEIGHBORS * 2**doublings)


def _probed_rows(X: Matrix) -> Array:
    """Rows from all over the table, the same ones whatever its order and unit."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.asarray(X.sum(axis=1)).ravel()
    return np.lexsort((fingerprints(X), sums))[:: -(-len(sums) // PROBED_ROWS)]


def _local_dimension(distances: Array) -> float:
    """In d dimensions, a ball that holds twice as many rows is 2^(1/d) times as wide."""
    bounds = np.finfo(float)
    logs = np.log2(np.clip(distances, bounds.tiny, bounds.max))
    growth = np.median(logs[:, -1] - logs[:, logs.shape[1] // 2 - 1])
    return 1 / max(float(growth), float(bounds.eps))
