"""Each row's score for each cluster, from labels alone. A margin is the gap between two scores."""

from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from .._data._members import Members
from .._data._subsets import at_most
from .._data._working_set import WorkingSet
from .._typing import Array

# Distances to a cluster are taken from at most this many fitted rows in all.
MAX_LANDMARK_ROWS = 2000
# The distances of this many rows stay in the cache, and their median is precise enough.
ROWS_PER_CHUNK = 128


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
