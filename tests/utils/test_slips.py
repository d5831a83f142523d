"""Usual slips get a message that names the cause."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, Birch

import sklearn_stability as sks

from sample_data import simplex_blobs

X, Y = simplex_blobs([40] * 3)
ENTRY_POINTS = [
    lambda X, model: sks.StabilityKSelector(model, k_values=[2, 3], n_resamples=2).fit(X),
    lambda X, model: sks.StabilitySearch(model, {"n_clusters": [3]}, n_resamples=2).fit(X),
    lambda X, model: sks.assess_clustering(X, Y, estimator=model, n_resamples=2),
]


def linkage(metric):
    return AgglomerativeClustering(3, metric=metric, linkage="average")


@pytest.mark.parametrize("call", ENTRY_POINTS)
@pytest.mark.parametrize(
    ("table", "model", "message"),
    [
        (np.exp(-cdist(X, X) / 5), linkage("precomputed"), "looks like similarities"),
        (cdist(X, X), None, "looks like a distance matrix"),
    ],
)
def test_a_matrix_of_the_wrong_kind_draws_a_warning(call, table, model, message):
    with pytest.warns(UserWarning) as caught:  # noqa: PT030  (others may follow from it)
        call(table, model)
    assert any(message in str(one.message) for one in caught)


@pytest.mark.parametrize("call", ENTRY_POINTS)
@pytest.mark.parametrize(
    ("table", "model", "message"),
    [
        (pdist(X), linkage("precomputed"), "squareform"),
        (SimpleNamespace(X=X, obsm={}), None, "adata.obsm"),
        (pd.DataFrame({"age": X[:, 0], "home": "rent"}), None, "'home' has strings.*TableEncoder"),
        (pd.DataFrame({"age": X[:, 0], "pay": np.nan}), None, "'pay' has missing.*TableEncoder"),
    ],
)
def test_what_is_no_table_of_numbers_is_refused(call, table, model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(table, model)


def test_a_row_without_a_cosine_distance_is_named():
    search = sks.StabilitySearch(DBSCAN(metric="cosine"), {"eps": [0.05]}, n_resamples=2)
    with pytest.warns(UserWarning, match="undefined for rows that are all zeros.*positions 7"):
        search.fit(X * (np.arange(120) != 7)[:, None])


def test_a_resolution_among_the_k_is_sent_to_the_search():
    with pytest.raises(TypeError, match="use StabilitySearch"):
        sks.StabilityKSelector(k_values=[0.5, 1.0]).fit(X)


def test_a_clusterers_own_advice_reaches_the_user():
    with pytest.raises(ValueError, match="threshold"):
        sks.StabilityKSelector(Birch(), k_values=[2, 3]).fit(X / 100)
