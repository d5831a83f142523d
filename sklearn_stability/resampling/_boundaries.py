"""Valleys: how few rows lie on the boundary between two clusters, as a z-score."""

from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from .._kernels._cluster_sums import mean_silhouettes
from .._kernels._valleys import measure_boundaries, pair_valleys
from ..utils._typing import Array
from ._geometry import Members
from ._samples import at_most
from ._working_set import WorkingSet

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
# Distances to a cluster are taken from at most this many fitted rows in all.
MAX_LANDMARK_ROWS = 2000
# The distances of this many rows stay in the cache, and their median is precise enough.
ROWS_PER_CHUNK = 128
# Clusters are round unless centres miss this many times as many labels as neighbours do, and this
# share more. Less than that is the neighbours' luck along the boundaries.
MISS_FACTOR, MISS_SHARE = 1.5, 0.01
# Without coordinates, the distances to a cluster are taken from this many rows in all.
MAX_SILHOUETTE_ROWS = 1000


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


def centre_scores(
    rows: WorkingSet, labels: Array, seen: Array, scored: Array, k: int
) -> tuple[Array, Array]:
    """As `Geometry.centre_scores`, for the centres that the rows `seen` give to k clusters."""
    members = Members(labels[seen], seen, rows.weight, np.array([k]))
    scores, gains = rows.geometry.centre_scores(members, scored)
    is_empty = members.sizes == 0
    if is_empty.any():  # a cluster without a row here comes last for all
        scores[is_empty] = scores.min(initial=0) - np.ptp(np.append(scores, 0)) - 1
    return scores, gains


def distance_scores(
    rows: WorkingSet, seen: Array, unseen: Array, labels: Array, k_values: Array
) -> Array:
    """Minus a soft distance from the rows `unseen` to each cluster's rows among `seen`.

    Along it a cut through one cluster shows no valley, and a gap of any shape shows one. `labels`
    has one row for each k, and the result is stacked, in shape (sum(k_values), n_unseen).
    """
    if not len(unseen):
        return np.empty((k_values.sum(), 0))
    landmarks = at_most(np.unique(seen), MAX_LANDMARK_ROWS, 0)
    # Landmarks on which all fits agree form a cell, and are summed once for all of them.
    landmarks = landmarks[np.lexsort(labels[:, landmarks])]
    cells = np.flatnonzero(np.append(True, np.diff(labels[:, landmarks]).any(axis=0)))
    distances_of = partial(rows.geometry.smoothed.distances, others=landmarks)

    def members(some: Array) -> Array:
        fits = zip(labels[:, some], k_values, strict=True)
        return np.concatenate([fit == np.arange(k)[:, None] for fit, k in fits])

    width = _spacing(distances_of(at_most(unseen, ROWS_PER_CHUNK, 0)))
    sizes = np.maximum(members(landmarks).sum(axis=1, keepdims=True), 1)
    of_cells = members(landmarks[cells]).astype(float)
    scores = np.empty((len(sizes), len(unseen)))
    for chunk in gen_batches(len(unseen), ROWS_PER_CHUNK):
        exponents = distances_of(unseen[chunk])
        nearest = exponents.min(axis=1)
        exponents -= nearest[:, None]
        exponents *= -1 / width
        kernel = np.exp(np.maximum(exponents, -700, out=exponents), out=exponents)
        means = of_cells @ np.add.reduceat(kernel, cells, axis=1).T / sizes
        scores[:, chunk] = width * np.log(np.maximum(means, 1e-305)) - nearest
    # In many dimensions all rows are far from a wide cluster, even its own. As in the energy
    # distance, half of that is given back.
    own = members(unseen)
    scores -= ((scores * own).sum(axis=1) / np.maximum(own.sum(axis=1), 1))[:, None] / 2
    if rows.geometry.points is None:
        return without_lattice(rows, scores, labels, k_values, seen, unseen)
    return scores


def without_lattice(
    rows: WorkingSet, scores: Array, labels: Array, k_values: Array, seen: Array, unseen: Array
) -> Array:
    """Stacked scores of any kind, as if discrete values were spread over their cells.

    They move as the scores of the clusters' centres do, times the slope between the two.
    """
    if not len(rows.geometry.lattice) or not len(unseen):
        return scores
    members = Members(labels[:, seen], seen, rows.weight, k_values)
    linear, gains = rows.geometry.centre_scores(members, unseen)
    unit, scores = np.abs(linear).max() or 1, scores.copy()
    for end, k in zip(np.cumsum(k_values), k_values, strict=True):
        fit = slice(end - k, end)
        lean = (linear[fit] - linear[fit].mean(axis=0)) / unit
        lean -= lean.mean(axis=1, keepdims=True)
        slope = np.vdot(lean, scores[fit]) / (np.vdot(lean, lean) or 1)
        scores[fit] += slope * (gains[fit] / unit)
    return scores


def _spacing(distances: Array) -> float:
    """The typical distance from a row to the nearest landmark that is not its copy."""
    # Products leave rounding where rows are equal.
    apart = distances > 1e-6 * np.median(distances[::16])
    spacings = distances.min(axis=1, where=apart, initial=np.inf)
    return float(np.median(spacings)) if np.isfinite(spacings).all() else 1.0


def regions_of(rows: WorkingSet, labels: Array) -> Array:
    """For each observation, the label in whose region it lies. None is noise, if any has a label.

    A row keeps a label that its neighbours bear out, or, among round clusters, its nearest
    centre. A label has no region if it has one row, or if most of its rows lose it.
    """
    k = int(labels.max()) + 1
    sizes = np.bincount(labels[labels >= 0], minlength=k)
    has_region, regions = sizes > 1, np.zeros(len(labels), dtype=np.intp)
    while has_region.any():
        own = np.where(np.append(has_region, False)[labels], labels, -1)
        regions = neighbors_vote(rows, own, np.arange(len(own)))
        nearest = nearest_centres_if_round(rows, own)
        if nearest is None:
            regions = np.where(own < 0, own, regions)
        else:
            regions = np.where((regions == own) & (own >= 0), own, nearest)
        is_held = 2 * np.bincount(own[(regions == own) & (own >= 0)], minlength=k) >= sizes
        if is_held[has_region].all():
            placed = np.flatnonzero(regions >= 0)
            return regions[placed][rows.geometry.nearest_of(placed)]
        has_region &= is_held
    return np.zeros(len(labels), dtype=np.intp)


def nearest_centres_if_round(rows: WorkingSet, labels: Array) -> Array | None:
    """Each row's nearest centre, or None if the clusters are not round."""
    if rows.geometry.points is None:
        return None
    members = np.flatnonzero(rows.counted(labels) & (labels >= 0))
    scores = centre_scores(rows, labels, members, np.arange(len(rows)), labels.max() + 1)[0]
    nearest = scores.argmax(axis=0)
    excess = np.mean(nearest[members] != labels[members]) - MISS_SHARE
    if excess > 0:
        voted = neighbors_vote(rows, labels, members, own_say=0)
        excess -= MISS_FACTOR * np.mean(voted != labels[members])
    return nearest if excess <= 0 else None


def neighbors_vote(rows: WorkingSet, labels: Array, asked: Array, own_say: float = 1) -> Array:
    """The label that most of each row and its neighbours have. The nearer row settles a tie."""
    voters = np.column_stack([asked, rows.geometry.neighbors[1][asked]])
    votes, say = labels[voters], np.append(own_say, np.ones(voters.shape[1] - 1))
    support = (votes[:, :, None] == votes[:, None, :]) @ say * (votes >= 0) * (say > 0)
    return votes[np.arange(len(asked)), support.argmax(axis=1)].astype(np.intp)


def silhouettes(rows: WorkingSet, labels: Array) -> Array:
    """The silhouette of each fit's labels, with root mean squares in place of mean distances.

    Among coordinates those follow from the clusters' centres, with no distances between rows.
    """
    kept = rows.kept
    members = Members(labels.take(kept, axis=1), kept, rows.weight)
    squares = np.ascontiguousarray(mean_squared_distances(rows, members, kept))
    return mean_silhouettes(squares, members.labels, members.k_values, rows.weight[kept])


def mean_squared_distances(rows: WorkingSet, members: Members, kept: Array) -> Array:
    """From each cluster's members to each row of `kept`, the rows that `members` labels."""
    geometry = rows.geometry
    if geometry.points is None:
        places = at_most(np.arange(len(kept)), MAX_SILHOUETTE_ROWS, 0)
        some, labels = kept[places], members.labels[:, places]
        listed = Members(labels, np.arange(len(some)), rows.weight[some], members.k_values)
        squares = listed.means(np.square(geometry.distances(some, kept)))
    else:
        listed, lengths = members, geometry.spread_lengths
        squares = geometry.products(members, kept)[0]
        squares *= -2
        squares += lengths[kept]
        squares += members.means(lengths[:, None])
    squares[listed.sizes == 0] = np.inf
    return squares


def centre_distances(rows: WorkingSet, labels: Array) -> Array:
    """The distances between the clusters' centres. They too follow from mean squared distances."""
    counted = np.flatnonzero(rows.counted(labels))
    squares = mean_squared_distances(rows, Members(labels[counted], counted, rows.weight), counted)
    squares = np.minimum(squares, squares.max(where=np.isfinite(squares), initial=0))
    places = np.arange(len(counted))
    between = Members(labels[counted], places, rows.weight[counted]).means(squares.T)
    excess = between - between.diagonal()
    return np.sqrt(np.maximum(excess + excess.T, 0) / 2)
