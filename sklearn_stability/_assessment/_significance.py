"""The p-value: how often a table with one mode is cut as well as the given labels cut the data."""

import numpy as np
from scipy.spatial.distance import cdist

from .._data._working_set import VALLEY_TEST
from .._kernels._valleys import measure_boundaries
from .._measures._references import OneMode, kmeans_labels, log_costs
from .._parallel import map_in_threads
from .._typing import Array

# The references must be cut at least as hard as the data was, whatever cut it.
N_STARTS = 3
# More starts, or a slight misfit of the references, gain up to this share of the cost.
SLACK = 0.01


def tightness_p_value(one_mode: OneMode, labels: Array, seeds: Array, n_threads: int) -> float:
    """By the share of the variance that is left within the clusters, which k-means minimises."""
    table, (_, labels) = one_mode.table, np.unique(labels, return_inverse=True)
    sizes = np.bincount(labels)
    if not 1 < len(sizes) < len(labels) or not table.size:
        return 1.0
    sums = (labels == np.arange(len(sizes))[:, None]) @ table
    left = 1 - (np.square(sums).sum(axis=1) / sizes).sum() / np.square(table).sum()

    def left_in_reference(seed: int) -> float:
        reference = one_mode.draw(np.random.default_rng(seed))
        return float(np.exp(log_costs(reference, np.array([len(sizes)]), seed, N_STARTS)[0]))

    found = np.array(map_in_threads(left_in_reference, seeds.tolist(), n_threads))
    return (1 + int(np.sum(found <= left * (1 + SLACK) + 1e-9))) / (1 + len(seeds))


def valley_p_value(one_mode: OneMode, labels: Array, seeds: Array, n_threads: int) -> float:
    """By the depth of the valleys between the clusters, which need not be round for that."""
    _, labels = np.unique(labels, return_inverse=True)
    if not labels.any() or not one_mode.table.size:
        return 1.0

    def depth_in_reference(seed: int) -> float:
        reference = one_mode.draw(np.random.default_rng(seed))
        return _depth(reference, kmeans_labels(reference, int(labels.max()) + 1, seed))

    found = np.array(map_in_threads(depth_in_reference, seeds.tolist(), n_threads))
    return (1 + int(np.sum(found >= _depth(one_mode.table, labels)))) / (1 + len(seeds))


def _depth(table: Array, labels: Array) -> float:
    """The valley z-score of the odd rows, by their distance to each cluster's nearest even row."""
    distances, k = cdist(table[::2], table[1::2]), int(labels.max()) + 1
    far = 2 * distances.max()
    scores = [-distances[labels[::2] == cluster].min(axis=0, initial=far) for cluster in range(k)]
    weight = np.ones(distances.shape[1])
    return float(measure_boundaries(np.array(scores), [k], weight, VALLEY_TEST, True)[0, 1])
