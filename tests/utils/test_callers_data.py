"""No entry point changes the caller's data, even around steps that work in place."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_stability as sks

from sample_data import simplex_blobs

QUICK = {"n_resamples": 3, "random_state": 0}


def copy_and_wipe(X):
    kept = np.array(X)
    getattr(X, "iloc", X)[:] = 0
    return kept


class WipingKMeans(KMeans):
    def fit(self, X, y=None):
        return super().fit(copy_and_wipe(X))

    def predict(self, X):
        return super().predict(copy_and_wipe(X))


def chosen(chooser, X):
    labels = chooser.fit(X).predict(X)
    assert chooser.score(X) > 0.5
    return sks.switched_mass(labels, chooser.labels_) == 0 and chooser.n_clusters_ == 2


# Each says whether the two plain clusters were seen, as they would not be in wiped rows.
CALLS = {
    "selector": lambda model, X, y: chosen(
        sks.StabilityKSelector(model, k_values=[1, 2, 3], **QUICK), X
    ),
    "search": lambda model, X, y: chosen(sks.StabilitySearch(model, [{}, {}], **QUICK), X),
    "assessment": lambda model, X, y: (
        sks.assess_clustering(X, y, estimator=model, **QUICK).structure == "separated"
    ),
    "replication": lambda model, X, y: (
        sks.replicate_clusters(X, y, X, estimator=model, random_state=0)
        .clusters["replicates"]
        .all()
    ),
    "instability": lambda model, X, y: sks.estimate_instability(model, X, **QUICK).instability == 0,
    "scorer": lambda model, X, y: sks.stability_scorer(model.fit(X.copy()), X) > 0.9,
}


@pytest.mark.parametrize("call", CALLS)
@settings(max_examples=6)
@given(
    st.sampled_from([np.array, np.asfortranarray, np.float32, pd.DataFrame]),
    st.booleans(),
    st.integers(0, 9),
)
def test_steps_that_work_in_place_get_copies(call, form, in_a_pipeline, seed):
    rows, y = simplex_blobs([50, 40], distance=14, seed=seed)
    X, model = form(rows.copy()), WipingKMeans(2, random_state=0)
    if in_a_pipeline:
        model = make_pipeline(FunctionTransformer(copy_and_wipe), sks.BregmanKMeans(2))
    assert CALLS[call](model, X, y)
    assert_array_equal(X, form(rows))


def test_hdbscan_does_not_overwrite_the_users_distances():
    rows, _ = simplex_blobs([60] * 3)
    distances, model = cdist(rows, rows), HDBSCAN(metric="precomputed", copy=False)
    search = sks.StabilitySearch(model, {"min_cluster_size": [5, 15]}, **QUICK).fit(distances)
    assert search.n_clusters_ == 3
    assert_array_equal(distances, cdist(rows, rows))
