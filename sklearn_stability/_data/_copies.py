"""How many independent observations the rows are, given their copies, weights and groups.

Equal rows are first joined, and their weights added, so that repeats and weights are one case.
A weight may then mean many observations of a common value, or one observation that was copied.
The loneliest rows tell which: no two observations meet there, so their weight is that of one.
"""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from .._distances._equal_rows import canonical, fingerprints, first_of_each
from .._distances._metrics import PRECOMPUTED, Metric
from .._typing import Array, Matrix
from ._geometry import Geometry

# With fewer distinct rows than this, each may well be a cluster, and its copies are its members.
MIN_DISTINCT_ROWS = 30
# One observation weighs as much as the heavier of the loneliest quarter of the rows.
LONELY_SHARE, HEAVY_QUANTILE = 0.25, 0.9


def equal_rows(features: Matrix, metric: Metric, apart: list[Array]) -> tuple[Array, Array]:
    """Where each distinct row first occurs, and each row's place in that list.

    Rows with different codes in one of the arrays `apart` are distinct too. The list goes by the
    rows' sums, so no later draw depends on the order in which the rows came.
    """
    first = place = np.arange(features.shape[0])
    if features.dtype == object:
        order = np.lexsort([first, *apart, *features.astype(str).T])
        return order, np.argsort(order)
    prints = fingerprints(features)
    for codes in apart:
        prints = prints * np.uint64(2 * codes.max() + 3) + (codes + 1).astype(np.uint64)
    if not (metric in PRECOMPUTED and sparse.issparse(features)):
        first, place = first_of_each(prints)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.asarray(canonical(features).sum(axis=1, dtype=np.float64)).ravel()
    order = np.lexsort((prints[first], sums[first]))
    return first[order], np.argsort(order)[place]


def observations_in(weight: Array, distinct: Geometry, most: int) -> Array:
    """How many observations each distinct row stands for: at least 1, and about `most` in all."""
    if len(weight) < MIN_DISTINCT_ROWS:
        unit = 1 if (weight % 1 == 0).all() else weight.min()
    elif weight.max() < 2 * weight.min() or not distinct.has_known_distance:
        unit = weight.max()
    else:
        lonely = np.argsort(-distinct.neighbors[0][:, -1], kind="stable")
        unit = np.quantile(weight[lonely[: int(LONELY_SHARE * len(weight))]], HEAVY_QUANTILE)
    return np.maximum(weight / max(unit, weight.sum() / most) + 1e-9, 1).astype(int)


def split_weights(weight: Array, counts: Array) -> Array:
    """Share each weight among its observations. Whole weights stay whole, to stand for repeats."""
    total, parts = weight.repeat(counts), counts.repeat(counts)
    if (weight % 1).any():
        return total / parts
    place = np.arange(len(total)) - (np.cumsum(counts) - counts).repeat(counts)
    return total // parts + (place < total % parts)


def design_effect(X: Matrix, groups: Array) -> float:
    """How many rows are worth one independent row, by the correlation within groups (Kish)."""
    groups = np.unique(groups, return_inverse=True)[1]
    n_rows, sizes = len(groups), np.bincount(groups)
    if not 1 < len(sizes) < n_rows:
        return 1.0
    members = sparse.csr_matrix((np.ones(n_rows), (groups, np.arange(n_rows))))
    squares = row_norms(X, squared=True).sum()
    total = squares - np.square(X.sum(axis=0)).sum() / n_rows
    within = squares - (row_norms(members @ X, squared=True) / sizes).sum()
    if not total > 0:
        return 1.0
    correlation = 1 - (within / (n_rows - len(sizes))) / (total / (n_rows - 1))
    return float(1 + (sizes @ sizes / n_rows - 1) * np.clip(correlation, 0, 1))
