"""Landmarks: a few points that stand in for many rows.

Each row shares a weight of 1 among its nearest landmarks, which gives a sparse matrix Z. Two rows
are similar if they share landmarks. That graph is never formed, because its spectrum is that of
the small graph ``Z.T @ Z`` among the landmarks (Liu, He and Chang, 2010).
"""

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch, gen_batches

from .._neighbors import nearest_neighbors
from .._typing import Array, Matrix
from ._affinity import SHARPNESS, WEAKEST_LINK
from ._kernel_matrix import kernel_block
from ._rows import fingerprints, first_of_each, row_lists

LINKS_PER_ROW = 5
SAMPLED_ROWS_PER_LANDMARK = 20
LLOYD_STEPS = 3
KERNEL_VALUES_PER_BLOCK = 2**20


def choose_landmarks(
    X: Matrix, weight: Array, count: int, rng: np.random.Generator, n_threads: int
) -> Matrix:
    """At most `count` distinct points that follow the density of the rows."""
    # The smallest of these keys are a weighted sample without replacement.
    candidates = np.flatnonzero(weight)
    with np.errstate(over="ignore"):
        keys = rng.exponential(size=len(candidates)) / (weight[candidates] / weight.max())
    size = min(len(keys), SAMPLED_ROWS_PER_LANDMARK * count)
    chosen = np.argpartition(keys, size - 1)[:size]
    sample = X[candidates[chosen[np.argsort(keys[chosen])]]].astype(np.float64)
    landmarks = sample[first_of_each(fingerprints(sample))[0][:count]]
    if sparse.issparse(X):  # means of sparse rows would fill in
        return landmarks
    # A few k-means steps space the landmarks evenly, so that chance gaps do not look like cuts.
    for _ in range(LLOYD_STEPS):
        nearest = nearest_neighbors(landmarks, 1, sample, n_threads=n_threads)[1]
        sizes = np.bincount(nearest[:, 0], minlength=len(landmarks))
        shares = row_lists(1 / sizes[nearest], nearest, len(landmarks))
        landmarks = (shares.T @ sample)[sizes > 0]
    return landmarks


def link_to_landmarks(graph: Bunch, X: Matrix, n_threads: int) -> Matrix:
    """Z for the rows X. A row sums to 1, or to 0 if its kernel reaches no landmark."""
    n_landmarks = graph.nodes.shape[0]
    count = min(LINKS_PER_ROW, n_landmarks)
    if graph.affinity in ("self_tuning", "nearest_neighbors", "rbf"):
        distances, indices = nearest_neighbors(graph.nodes, count, X, n_threads=n_threads)
        weights = _weigh(graph, np.minimum(distances, np.finfo(float).max / LINKS_PER_ROW))
    else:
        weights, indices = np.empty((X.shape[0], count)), np.empty((X.shape[0], count), np.intp)
        for rows in gen_batches(X.shape[0], max(1, KERNEL_VALUES_PER_BLOCK // n_landmarks)):
            block = kernel_block(X[rows], graph.nodes, graph.affinity, graph.kernel_params)
            indices[rows] = np.argpartition(block, -count, axis=1)[:, -count:]
            weights[rows] = np.take_along_axis(block, indices[rows], axis=1)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return row_lists(weights, indices, n_landmarks)


def _weigh(graph: Bunch, distances: Array) -> Array:
    if graph.affinity == "nearest_neighbors":
        return np.ones(distances.shape)
    if graph.affinity == "rbf":  # relative to the nearest landmark, which cannot underflow
        nearest = distances[:, :1]
        with np.errstate(over="ignore"):
            excess = graph.kernel_params["gamma"] * (distances - nearest) * (distances + nearest)
        return np.exp(-excess)
    widths = np.maximum(distances.mean(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.maximum(np.exp(-SHARPNESS * (distances / widths) ** 2), WEAKEST_LINK)
