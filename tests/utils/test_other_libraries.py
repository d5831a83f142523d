"""What works alone works wrapped: other distances, other kinds of table, other backends."""

import subprocess
import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from kmedoids import KMedoids
from kmodes.kmodes import KModes
from kmodes.kprototypes import KPrototypes
from numpy.testing import assert_array_equal, assert_equal
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, Birch, KMeans, SpectralClustering
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import (
    KernelKMeans,
    NormalizedSpectralClustering,
    StabilityKSelector,
    StabilitySearch,
    assess_clustering,
    switched_mass,
)
from sklearn_stability.resampling import _families as _fitters

from sample_data import simplex_blobs

X, Y = simplex_blobs([60, 50, 40], distance=12)
UNEQUAL_LENGTHS = X * np.random.default_rng(0).lognormal(sigma=1.5, size=(150, 1))
IS_TYPICAL = np.random.default_rng(0).random((150, 8)) < 0.9
ANSWERS = pd.DataFrame(
    np.array(["yes", "no", "maybe", "skip"])[np.where(IS_TYPICAL, Y[:, None], 3)]
)
WITH_GAPS = np.where(np.eye(150, 12, dtype=bool), np.nan, np.tile(X, 4))
QUICK = {"n_resamples": 6, "random_state": 0}


class FromOne(ClusterMixin, BaseEstimator):
    """It takes series, counts its clusters from 1, and declines to label new rows."""

    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def fit(self, X, y=None):
        assert X.ndim == 3
        self.labels_ = 1 + AgglomerativeClustering(self.n_clusters).fit_predict(X.sum(axis=2))
        return self

    def predict(self, X):
        raise NotImplementedError


class SkipsGaps(ClusterMixin, BaseEstimator):
    metric = "nan_euclidean"

    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def fit(self, X, y=None):
        linkage = average_linkage(metric="precomputed").set_params(n_clusters=self.n_clusters)
        self.labels_ = linkage.fit_predict(nan_euclidean_distances(X))
        return self


def average_linkage(**params):
    return AgglomerativeClustering(3, linkage="average", **params)


CASES = {
    "metric": (average_linkage(metric="cosine"), UNEQUAL_LENGTHS),
    "spectral metric": (NormalizedSpectralClustering(3, metric="cosine"), UNEQUAL_LENGTHS),
    "affinity": (NormalizedSpectralClustering(3, affinity="cosine"), UNEQUAL_LENGTHS),
    "kernel": (KernelKMeans(3, kernel="cosine"), UNEQUAL_LENGTHS),
    "kernel's parameter": (SpectralClustering(3, affinity="laplacian", gamma=500), X / 1000),
    "missing values": (SkipsGaps(3), WITH_GAPS),
    "k-medoids": (KMedoids(3), cdist(X, X)),
    "k-modes": (KModes(3, n_init=1), ANSWERS),
    "series": (FromOne(3), np.stack([X, X], axis=2)),
    "connectivity": (AgglomerativeClustering(3, connectivity=kneighbors_graph(X, 70)), X),
    "frozen step": (make_pipeline(FrozenEstimator(StandardScaler().fit(X)), KMeans(3)), X),
}


def select(estimator, X, **fit_params):
    return StabilityKSelector(estimator, k_values=range(1, 5), **QUICK).fit(X, **fit_params)


@pytest.mark.filterwarnings("ignore:.*connected", "ignore:.*Gower")
@pytest.mark.parametrize("case", CASES)
def test_all_three_entry_points_follow_the_clusterer(case):
    estimator, data = CASES[case]
    name = "kmeans__n_clusters" if case == "frozen step" else "n_clusters"
    search = StabilitySearch(estimator, {name: [2, 3, 4]}, **QUICK).fit(data)
    for chooser in select(estimator, data), search:
        assert switched_mass(chooser.labels_, Y) < 0.02
        assert_equal(chooser.predict(data), chooser.labels_)
    assessment = assess_clustering(data, Y, estimator=estimator, n_references=39, **QUICK)
    assert assessment.p_value <= 0.05
    assert assessment.clusters["stability"].min() > 0.9
    assert_equal(assessment.merged_labels, Y)


def test_an_unknown_distance_is_said_and_an_argument_of_fit_reaches_predict():
    assert "distance is not known" in " ".join(select(*CASES["k-modes"]).summary().split())
    with pytest.warns(UserWarning, match="Gower's distance in its place"):
        assess_clustering(ANSWERS, Y, estimator=KModes(3, n_init=1), n_resamples=2, n_references=1)
    selector = StabilityKSelector(
        KPrototypes(n_init=1), k_values=[3], n_resamples=2, random_state=0
    )
    assert switched_mass(selector.fit(np.c_[X, Y], categorical=[3]).predict(np.c_[X, Y]), Y) == 0


def test_a_k_beyond_the_candidates_may_be_one_that_the_clusterer_rejects():
    by_threshold = NormalizedSpectralClustering(assign_labels="threshold")
    assert StabilityKSelector(by_threshold, k_values=[1, 2], **QUICK).fit(X[Y < 2]).n_clusters_ == 2


@pytest.mark.parametrize(
    ("estimator", "name"),
    [(HDBSCAN(), "min_cluster_size"), (Birch(n_clusters=None), "branching_factor")],
)
def test_a_parameter_that_is_no_count_points_to_the_search(estimator, name):
    with pytest.raises(ValueError, match="StabilitySearch"):
        StabilityKSelector(estimator, param_name=name, **QUICK).fit(X)


def test_only_the_weights_that_reach_the_clusterer_weigh_the_evidence():
    pipeline, weight = make_pipeline(StandardScaler(), KMeans()), (Y > 0) * 1.0
    assert select(pipeline, X, standardscaler__sample_weight=weight + 0.1).n_clusters_ == 3
    assert select(pipeline, X, kmeans__sample_weight=weight).n_clusters_ == 2
    with config_context(enable_metadata_routing=True):
        pipeline[1].set_fit_request(sample_weight="importance")
        assert select(pipeline, X, importance=weight).n_clusters_ == 2


def test_a_final_fit_too_large_for_memory_is_made_on_the_sample(monkeypatch):
    monkeypatch.setenv("SKLEARN_STABILITY_MEMORY_GIB", "1")
    large, y = simplex_blobs([20_000, 10_000], distance=14)
    selector = StabilityKSelector(AgglomerativeClustering(), k_values=[2], n_resamples=2).fit(large)
    assert selector.best_estimator_.n_leaves_ <= 4000
    assert_array_equal(selector.best_estimator_.labels_, selector.labels_)
    assert switched_mass(selector.labels_, y) == 0


@pytest.mark.parametrize("estimator", [None, KMeans()])
@pytest.mark.parametrize(
    "config",
    [{"backend": name} for name in ("threading", "multiprocessing", "sequential")]
    + [{"prefer": "threads"}, {"prefer": "processes"}, {"require": "sharedmem"}],
)
def test_every_backend_gives_one_result_and_leaves_the_warnings_alone(config, estimator):
    selector = StabilityKSelector(estimator, k_values=[2, 3], **QUICK)
    expected, before = selector.fit(X).results_, (list(warnings.filters), warnings.showwarning)
    with joblib.parallel_config(**config):
        assert_equal(selector.set_params(n_jobs=2).fit(X).results_, expected)
    assert (warnings.filters, warnings.showwarning) == before


def test_importing_is_silent_and_loads_nothing_that_talks_in_a_notebook():
    code = "import sys, sklearn_stability; assert 'tqdm.auto' not in sys.modules"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert run.stdout + run.stderr == b""


def test_a_new_family_needs_only_a_fitter(monkeypatch):
    class SmallSamples(_fitters.Fitter):
        sample_cap = 60

        @classmethod
        def handles(cls, estimator):
            return isinstance(estimator, Birch)

    monkeypatch.setattr(_fitters, "FITTERS", [SmallSamples, *_fitters.FITTERS])
    selector = select(Birch(), X)
    assert (selector.sample_size_, selector.n_clusters_) == (60, 3)
