"""Settings that mean something else on a sample, and conventions that a clusterer has."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AffinityPropagation, AgglomerativeClustering, KMeans
from sklearn.metrics import pairwise_distances

from sklearn_stability import StabilityKSelector, StabilitySearch, assess_clustering, switched_mass
from sklearn_stability.resampling._fitter import settings_for_sample
from sklearn_stability.resampling._working_set import WorkingSet
from sklearn_stability.utils._dataset import make_dataset

from sample_data import simplex_blobs

X, Y = simplex_blobs([100] * 3)
SQUARE = np.random.default_rng(0).random((2000, 2))


def on_a_quarter(model):
    rows = WorkingSet(model, make_dataset(model, SQUARE), None, 2000, 0, 1)
    return settings_for_sample(model, rows, 1 / 4)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (DBSCAN(0.1, min_samples=40), {"min_samples": 10, "eps": 0.1}),
        # In a plane, four times the area has twice the radius.
        (DBSCAN(0.1, min_samples=4), {"min_samples": 4, "eps": 0.2}),
        (DBSCAN(0.1, min_samples=4, metric="manhattan"), {"min_samples": 4, "eps": 0.2}),
        (DBSCAN(0.1, min_samples=4, metric="sqeuclidean"), {"min_samples": 4, "eps": 0.4}),
        (AgglomerativeClustering(None, distance_threshold=8), {"distance_threshold": 4}),
        (
            AgglomerativeClustering(None, distance_threshold=8, linkage="single"),
            {"distance_threshold": 16},
        ),
        (AgglomerativeClustering(None, distance_threshold=8, linkage="complete"), {}),
        (AffinityPropagation(preference=-100), {"preference": -25}),
        (KMeans(), {}),
    ],
)
def test_each_setting_is_corrected_once(model, expected):
    assert on_a_quarter(model) == pytest.approx(expected, rel=0.05)


def test_plain_clusters_are_stable_under_wards_threshold():
    ward = AgglomerativeClustering(None, distance_threshold=80)
    result = assess_clustering(X, ward.fit_predict(X), estimator=ward, random_state=0)
    assert result.clusters["stability"].tolist() == [1, 1, 1]


def test_weights_of_about_one_change_nothing():
    large, _ = simplex_blobs([4000] * 2, distance=6)
    search = StabilitySearch(DBSCAN(min_samples=50), {"eps": [0.3]}, n_resamples=3, random_state=0)
    weights = None, np.random.default_rng(0).uniform(0.999, 1.001, 8000)
    plain, weighted = (search.fit(large, sample_weight=w).results_["stability"] for w in weights)
    assert weighted == pytest.approx(plain, abs=0.05)


def test_linkage_calls_its_metric_on_the_whole_table():
    model = AgglomerativeClustering(metric=pairwise_distances, linkage="average")
    selector = StabilityKSelector(model, k_values=[2, 3, 4], n_resamples=3, random_state=0)
    assert switched_mass(selector.fit(X[:250]).predict(X), Y) == 0


def test_affinity_propagation_takes_negative_similarities():
    similarities = -cdist(X[:150], X[:120], "sqeuclidean")
    model = AffinityPropagation(affinity="precomputed", damping=0.8)
    search = StabilitySearch(model, {"preference": [-500]}, n_resamples=3, random_state=0)
    assert switched_mass(search.fit(similarities[:120]).predict(similarities), Y[:150]) == 0
