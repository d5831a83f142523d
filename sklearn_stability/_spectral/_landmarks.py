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
from ._affinity import SHARPNESS
from ._kernel_matrix import kernel_block
from ._rows import fingerprints, first_of_each, row_lists

LINKS_PER_ROW = 5
SAMPLED_ROWS_PER_LANDMARK = 20
LLOYD_STEPS = 3
# A landmark with fewer of the sampled rows is an outlier, and would become a cluster of its own.
FEWEST_ROWS = 3
KERNEL_VALUES_PER_BLOCK = 2**20
ROWS_PER_PRODUCT = 2**14
# Widths count up to this many times the typical one, or its inverse.
WIDTH_RANGE = 1e3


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
        landmarks = (shares.T @ sample)[sizes >= min(FEWEST_ROWS, np.median(sizes[sizes > 0]))]
    return landmarks


def link_to_landmarks(graph: Bunch, X: Matrix, n_threads: int) -> tuple[Matrix, Array]:
    """Z for the rows X, and each row's width, which is 1 unless the affinity tunes itself.

    A row of Z sums to 1, or to 0 if its kernel reaches no landmark.
    """
    n_landmarks = graph.nodes.shape[0]
    count, widths = min(LINKS_PER_ROW, n_landmarks), np.ones(X.shape[0])
    if graph.affinity in ("self_tuning", "nearest_neighbors", "rbf"):
        distances, indices = nearest_neighbors(graph.nodes, count, X, n_threads=n_threads)
        np.minimum(distances, np.finfo(float).max / LINKS_PER_ROW, out=distances)
        if graph.affinity == "self_tuning":
            widths = np.maximum(distances.mean(axis=1), np.finfo(float).tiny)
            weights = np.exp(-SHARPNESS * (distances / widths[:, None]) ** 2)
        elif graph.affinity == "rbf":
            weights = _relative_gaussian(distances, graph.kernel_params["gamma"])
        else:
            weights = np.ones(distances.shape)
    else:
        weights, indices = np.empty((X.shape[0], count)), np.empty((X.shape[0], count), np.intp)
        for rows in gen_batches(X.shape[0], max(1, KERNEL_VALUES_PER_BLOCK // n_landmarks)):
            block = kernel_block(X[rows], graph.nodes, graph.affinity, graph.kernel_params)
            indices[rows] = np.argpartition(block, -count, axis=1)[:, -count:]
            weights[rows] = np.take_along_axis(block, indices[rows], axis=1)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return row_lists(weights, indices, n_landmarks), widths


def link_landmarks(links: Matrix, widths: Array, weight: Array) -> Matrix:
    """The affinity among the landmarks: how much of the rows' weight each two of them share."""
    # Dense regions count for more, as in the exact graph. Landmarks are spread more evenly than
    # rows, so it takes a higher power of the width to say the same.
    with np.errstate(over="ignore"):
        relative = np.clip(widths / np.median(widths), 1 / WIDTH_RANGE, WIDTH_RANGE)
    root = np.sqrt(weight / weight.max()) / relative**2
    shared = sparse.csr_matrix((links.shape[1],) * 2)
    for rows in gen_batches(len(weight), ROWS_PER_PRODUCT):
        part = links[rows]
        scaled = part.data * np.repeat(root[rows], np.diff(part.indptr))
        part = sparse.csr_matrix((scaled, part.indices, part.indptr), part.shape)
        shared += part.T.tocsr() @ part
    return shared


def _relative_gaussian(distances: Array, gamma: float) -> Array:
    """The Gaussian kernel over its value at the nearest landmark, so that it cannot all vanish."""
    nearest = distances[:, :1]
    with np.errstate(over="ignore"):
        return np.exp(-gamma * (distances - nearest) * (distances + nearest))
