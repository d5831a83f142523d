"""Valleys: how few rows lie on the boundary between two clusters, as a z-score."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .._kernels._cluster_sums import mean_silhouettes
from .._kernels._valleys import measure_boundaries
from ..utils._typing import Array
from ._geometry import Members
from ._samples import at_most
from ._working_set import WorkingSet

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
# Without coordinates, the distances to a cluster are taken from this many rows in all.
MAX_SILHOUETTE_ROWS = 1000
# Columns that repeat each other have no variance across, which whitening would blow up.
WHITENING_RIDGE = 0.01


def boundaries(scores: Array, k_values: Array, weight: Array, is_distance: bool = False) -> Array:
    """The strip mass, valley z-score and modes of stacked fits, from the scores of unseen rows."""
    scores = np.ascontiguousarray(scores)
    return measure_boundaries(scores, k_values, weight, VALLEY_TEST, is_distance)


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


def silhouettes(rows: WorkingSet, labels: Array) -> Array:
    """The silhouette of each fit's labels, with root mean squares in place of mean distances.

    Among coordinates those follow from the clusters' centres, with no distances between rows.
    """
    kept = rows.kept
    members = Members(labels.take(kept, axis=1), kept, rows.weight)
    squares = np.ascontiguousarray(mean_squared_distances(rows, members, kept))
    return mean_silhouettes(squares, members.labels, members.k_values, rows.weight[kept])


def rounded_silhouettes(rows: WorkingSet, labels: Array) -> Array:
    """As `silhouettes`, after whitening by the covariance within each fit's clusters.

    Long clusters then do as well as round ones.
    """
    if rows.geometry.points is None or sparse.issparse(rows.geometry.features):
        return silhouettes(rows, labels)
    table, weight, found = rows.standardised, rows.weight[rows.kept], []
    X, places = table.X[rows.kept], np.arange(len(weight))
    total = X.T * weight @ X / weight.sum() + np.diag(WHITENING_RIDGE + table.rounding)
    for own in labels.take(rows.kept, axis=1):
        members = Members(own, places, weight)
        means, shares = members.means(X), np.bincount(own, weight) / weight.sum()
        whiten = np.linalg.inv(np.linalg.cholesky(total - means.T * shares @ means)).T
        whitened, means = X @ whiten, means @ whiten
        lengths = np.einsum("ij,ij->i", whitened, whitened)
        squares = lengths - 2 * means @ whitened.T + members.means(lengths[:, None])
        squares[members.sizes == 0] = np.inf
        found.append(mean_silhouettes(squares, members.labels, members.k_values, weight)[0])
    return np.array(found)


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
