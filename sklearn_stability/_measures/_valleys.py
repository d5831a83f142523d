"""Valleys: how few rows lie on the boundary between two clusters, as a z-score."""

import numpy as np

from .._data._working_set import WorkingSet
from .._kernels._valleys import measure_boundaries, pair_valleys
from .._typing import Array
from ._margins import centre_scores, distance_scores
from ._regions import nearest_centres_if_round

# The rows are halved this often. The median z-score then hardly depends on the halves.
N_HALVINGS = 3
# One mode shows a valley with this z-score less than once in a hundred, even to a clusterer that
# looks for gaps. At 2, it does so a few times in a hundred.
MIN_VALLEY_Z = 3.0
VALLEY_TEST = {
    # Two clusters are adjacent if the rows between them are this share of the smaller one.
    "adjacent_share": 0.1,
    # A valley must be below this share of the lower peak, or on many rows any dip would count.
    # At 0.8, overlapping clusters are lost.
    "depth": 0.9,
    # For the quick count of modes, a boundary with a z-score above this parts two of them.
    "mode_z": 1.8,
    # Fewer rows than this leave gaps by chance.
    "min_near_rows": 10.0,
    # In eighths of the way from the boundary to a cluster's mean: how far the valley reaches to
    # each side, and the half-width of the peaks. The last four suit clusters of unequal size.
    "windows": [
        [2, 2, 2],
        [4, 4, 4],
        [6, 6, 2],
        [7, 7, 1],
        [0, 4, 2],
        [4, 0, 2],
        [2, 4, 2],
        [4, 2, 2],
    ],
}


def boundaries(scores: Array, k_values: Array, weight: Array, is_distance: bool = False) -> Array:
    """The strip mass, valley z-score and modes of stacked fits, from the scores of unseen rows."""
    scores = np.ascontiguousarray(scores)
    return measure_boundaries(scores, k_values, weight, VALLEY_TEST, is_distance)


def valleys_between(rows: WorkingSet, regions: Array) -> tuple[Array, Array]:
    """The z-score of each two regions, or infinity if they do not touch; and each one's nearest.

    Each half of the rows is scored by the other half, so no row places its own boundary.
    """
    k, is_counted = int(regions.max()) + 1, rows.counted(regions)
    is_round = nearest_centres_if_round(rows, regions) is not None
    # Beside a thin cluster, leaving out the other outliers would dig a valley.
    has_thin = (is_counted != rows.is_kept).any()
    counted, outliers = np.flatnonzero(is_counted), np.flatnonzero(~is_counted & has_thin)

    def scores_of(unseen: Array, seen: Array) -> Array:
        if is_round:
            return np.add(*centre_scores(rows, regions, seen, unseen, k))
        return distance_scores(rows, seen, unseen, regions[None], np.array([k]))

    rng, found = np.random.default_rng(0), []
    for _ in range(N_HALVINGS):
        first, second = _halved(rng.permutation(counted), regions, rows.groups)
        tested = np.concatenate([first, second, outliers])
        scores = np.hstack([scores_of(first, second), scores_of(tested[len(first) :], first)])
        weight = rows.effective_weight[tested]
        if len(outliers):
            # Only those between the clusters count. Far ones would shift the peaks.
            margin = np.diff(np.partition(scores, -2, axis=0)[-2:], axis=0)[0]
            weight[len(counted) :] *= margin[len(counted) :] < 2 * np.median(margin[: len(counted)])
        found.append(pair_valleys(np.ascontiguousarray(scores), weight, VALLEY_TEST))

    starts = np.searchsorted(np.sort(regions[counted]), np.arange(k))
    in_order = np.argsort(regions[tested[: len(counted)]], kind="stable")
    closeness = np.add.reduceat(scores[:, in_order], starts, axis=1).T
    np.fill_diagonal(closeness, -np.inf)
    z, nearest = np.sort(found, axis=0)[N_HALVINGS // 2], closeness.argmax(axis=1)
    # A region too small to show any boundary has shown no valley.
    unseen = np.flatnonzero(np.isinf(z).all(axis=1))
    z[unseen, nearest[unseen]] = z[nearest[unseen], unseen] = 0
    return z, nearest


def _halved(shuffled: Array, regions: Array, groups: Array | None) -> tuple[Array, Array]:
    """Half of each region. Groups stay whole if they can, since their rows lie side by side."""
    shuffled = shuffled[np.argsort(regions[shuffled], kind="stable")]
    turn, region = np.arange(len(shuffled)), regions[shuffled]
    if groups is not None:
        cells = region * (groups.max() + 1) + groups[shuffled]
        _, starts, cell = np.unique(cells, return_index=True, return_inverse=True)
        is_shared = np.bincount(region[starts]) > 1
        turn = np.where(is_shared[region], starts.argsort().argsort()[cell], turn)
    return shuffled[turn % 2 == 0], shuffled[turn % 2 == 1]
