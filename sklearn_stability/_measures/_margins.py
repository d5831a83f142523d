"""Margins for a clusterer that gives only labels."""

from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from .._data._working_set import WorkingSet, at_most
from .._typing import Array

# Distances to a cluster are taken from at most this many fitted rows in all.
MAX_LANDMARK_ROWS = 2000
ROWS_FOR_SPACING = 200
# The distances of this many rows stay in the cache.
ROWS_PER_CHUNK = 128


def distance_scores(
    rows: WorkingSet, seen: Array, unseen: Array, seed: int, labels: Array, k_values: Array
) -> Array:
    """Scores for a clusterer that gives only labels: minus a soft distance to each cluster.

    Along it a cut through one cluster shows no valley, and a gap of any shape shows one. `labels`
    has one row for each k, and the result is stacked, in shape (sum(k_values), n_unseen).
    """
    if not len(unseen):
        return np.empty((k_values.sum(), 0))
    landmarks = at_most(np.unique(seen), MAX_LANDMARK_ROWS, seed)
    # Landmarks on which all fits agree form a cell, and are summed once for all of them.
    landmarks = landmarks[np.lexsort(labels[:, landmarks])]
    cells = np.flatnonzero(np.append(True, np.diff(labels[:, landmarks]).any(axis=0)))
    distances_of = partial(rows.geometry.smoothed.distances, others=landmarks)

    def members(some: Array) -> Array:
        fits = zip(labels[:, some], k_values, strict=True)
        return np.concatenate([fit == np.arange(k)[:, None] for fit, k in fits])

    width = _spacing(distances_of(at_most(unseen, ROWS_FOR_SPACING, seed)))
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
        return rows.without_lattice(scores, labels, k_values, seen, unseen)
    return scores


def _spacing(distances: Array) -> float:
    """The typical distance from a row to the nearest landmark that is not its copy."""
    # Products leave rounding where rows are equal.
    apart = distances > 1e-6 * np.median(distances[::16])
    spacings = distances.min(axis=1, where=apart, initial=np.inf)
    return float(np.median(spacings)) if np.isfinite(spacings).all() else 1.0
