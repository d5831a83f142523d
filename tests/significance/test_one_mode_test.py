"""The references of the test against one mode."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from sklearn_stability.significance._plain_cloud import _cut_by_kmeans


@pytest.mark.parametrize("shape", [(50, 4), (150, 4), (150, 20)])
def test_a_small_reference_is_cut_as_tightly_as_a_user_would_cut_it(shape):
    """A looser cut would let the user's own clusters of noise beat the references."""
    k_values, ours, theirs = np.array([2, 4, 10]), [], []
    for seed in range(20):
        table = np.random.default_rng(seed).normal(size=shape) / 4
        table -= table.mean(axis=0)
        ours.append(_cut_by_kmeans(table, k_values, seed)[0])
        costs = [KMeans(k, n_init=10, random_state=seed).fit(table).inertia_ for k in k_values]
        theirs.append(np.log(np.divide(costs, np.square(table).sum())))
    shortfall = np.mean(ours, axis=0) - np.mean(theirs, axis=0)
    assert (shortfall < np.std(theirs, axis=0) / 2).all()
