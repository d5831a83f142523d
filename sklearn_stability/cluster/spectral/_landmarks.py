"""Landmarks: a few points that stand in for many rows.

Each row shares a weight of 1 among its nearest landmarks, which gives a sparse matrix Z. Two rows
are similar if they share landmarks. That graph is never formed, because its spectrum is that of
the small graph ``Z.T @ Z`` among the landmarks (Liu, He and Chang, 2010).
"""

import numpy as np
from scipy import sparse

from ...utils._equal_rows import fingerprints, first_of_each, row_lists
from ...utils._neighbors import nearest_neighbors
from ...utils._parallel import slices_of
from ...utils._typing import Array, Matrix
from ._affinities import Affinity, adapted_neighbor_count

LINKS_PER_ROW = 5
SAMPLED_ROWS_PER_LANDMARK = 20
LLOYD_STEPS = 3
# A landmark with fewer of the sampled rows is an outlier, and would become a cluster of its own.
FEWEST_ROWS = 3
ROWS_PER_PRODUCT = 2**14
# Widths count up to this many times the typical one, or its inverse.
WIDTH_RANGE = 1e3


def choose_landmarks(
    X: Matrix,
    weight: Array,
    affinity: Affinity,
    count: int,
    rng: np.random.Generator,
    n_threads: int,
) -> tuple[Matrix, int]:
    """At most `count` distinct points that follow the rows' density, and the links per row."""
    # The smallest of these keys are a weighted sample without replacement.
    candidates = np.flatnonzero(weight)
    with np.errstate(over="ignore"):
        keys = rng.exponential(size=len(candidates)) / (weight[candidates] / weight.max())
    size = min(len(keys), SAMPLED_ROWS_PER_LANDMARK * count)
    chosen = np.argpartition(keys, size - 1)[:size]
    sample = affinity.place(X[candidates[chosen[np.argsort(keys[chosen])]]].astype(np.float64))
    landmarks = sample[first_of_each(fingerprints(sample))[0][:count]]
    if sparse.issparse(X) or not affinity.can_average():  # means of sparse rows would fill in
        # A single row has all of its noise, so in many dimensions it takes more of them to tell
        # where another row belongs. An empty row, which is near to all, is then one among many.
        n_neighbors = adapted_neighbor_count(landmarks, affinity.search, n_threads)
        return landmarks, max(LINKS_PER_ROW, n_neighbors // 2)
    # A few k-means steps space the landmarks evenly, so that chance gaps do not look like cuts.
    for _ in range(LLOYD_STEPS):
        nearest = nearest_neighbors(landmarks, 1, sample, n_threads=n_threads)[1]
        sizes = np.bincount(nearest[:, 0], minlength=len(landmarks))
        shares = row_lists(1 / sizes[nearest], nearest, len(landmarks))
        kept = sizes >= min(FEWEST_ROWS, np.median(sizes[sizes > 0]))
        landmarks = affinity.place((shares.T @ sample)[kept])
    return landmarks, LINKS_PER_ROW


def link_to_landmarks(
    affinity: Affinity, landmarks: Matrix, X: Matrix, n_links: int, n_threads: int
) -> tuple[Matrix, Array]:
    """Z for the rows X, and each row's width, which is 1 unless the affinity tunes itself.

    A row of Z sums to 1, or to 0 if its kernel reaches no landmark.
    """
    count = min(n_links, landmarks.shape[0])
    weights, indices, widths = affinity.link_nearest(X, landmarks, count, n_threads)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return row_lists(weights, indices, landmarks.shape[0]), widths


def link_landmarks(links: Matrix, widths: Array, weight: Array) -> Matrix:
    """The affinity among the landmarks: how much of the rows' weight each two of them share."""
    # Dense regions count for more, as in the exact graph. Landmarks are spread more evenly than
    # rows, so it takes a higher power of the width to say the same.
    with np.errstate(over="ignore"):
        relative = np.clip(widths / np.median(widths), 1 / WIDTH_RANGE, WIDTH_RANGE)
    root = np.sqrt(weight / weight.max()) / relative**2
    shared = sparse.csr_matrix((links.shape[1],) * 2)
    for rows in slices_of(len(weight), ROWS_PER_PRODUCT):
        part = links[rows]
        scaled = part.data * np.repeat(root[rows], np.diff(part.indptr))
        part = sparse.csr_matrix((scaled, part.indices, part.indptr), part.shape)
        shared += part.T.tocsr() @ part
    return shared
