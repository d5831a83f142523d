"""The selector around other estimators, well-behaved or not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_circles
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_stability import (
    BregmanKMeans,
    KernelKMeans,
    NormalizedSpectralClustering,
    StabilityKSelector,
    switched_mass,
)

from data_kinds import normal_clusters
from sample_data import simplex_blobs

X, Y = simplex_blobs([100, 90, 80], distance=9)
ESTIMATORS = {
    "KMeans": KMeans(),
    "mixture": GaussianMixture(),
    "Ward": AgglomerativeClustering(),
    "spectral": NormalizedSpectralClustering(),
    "scaled spectral": make_pipeline(StandardScaler(), NormalizedSpectralClustering()),
    "kernel": KernelKMeans(n_components=40),
    "KL": BregmanKMeans(divergence="kl"),
}


def select(estimator, X, k_values=range(1, 6), **fit_params):
    selector = StabilityKSelector(estimator, k_values=k_values, n_resamples=10, random_state=0)
    return selector.fit(X, **fit_params)


def assert_finds(selector, y, rest=None):
    labels = (
        selector.labels_ if rest is None else np.append(selector.labels_, selector.predict(rest))
    )
    assert selector.n_clusters_ == y.max() + 1
    assert switched_mass(labels[: len(y)], y) < 0.02


@pytest.mark.parametrize("name", ESTIMATORS)
def test_finds_clusters_and_labels_new_rows(name):
    estimator = clone(ESTIMATORS[name])
    assert_finds(select(estimator, X[:230] + 20), Y, X[230:] + 20)
    assert repr(estimator) == repr(ESTIMATORS[name])
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_finds_nothing_in_one_mode(name):
    noise = np.random.default_rng(0).uniform(1, 2, (300, 2))
    assert select(ESTIMATORS[name], noise).verdict_ == "no_clusters"


@pytest.mark.parametrize("name", ["KMeans", "Ward", "mixture"])
def test_a_far_outlier_does_not_get_a_cluster(name):
    assert_finds(select(ESTIMATORS[name], np.vstack([X, [1e4, 0, 0]])), Y)


def test_local_optima_of_a_single_start_do_not_hide_k():
    many, y = normal_clusters(np.random.default_rng(0), [40] * 10, 3, 7)
    assert_finds(
        StabilityKSelector(KMeans(n_init=1), k_values=range(7, 12), random_state=0).fit(many), y
    )


def test_a_mixtures_curved_margin_invents_no_valley():
    box = np.random.default_rng(0).uniform(size=(2000, 2)) * [3, 1]
    assert select(GaussianMixture(), box).verdict_ == "no_clusters"


@pytest.mark.parametrize("name", ["spectral", "Ward", "kernel", "KMeans"])
def test_the_gaps_of_a_lattice_are_no_valleys(name):
    rounded = np.random.default_rng(0).normal(size=(1500, 2)).round()
    assert select(ESTIMATORS[name], rounded).structure_ == "none"


def test_a_candidate_that_is_far_behind_leaves_after_three_samples():
    results = StabilityKSelector(KMeans(), k_values=range(2, 9), random_state=0).fit(X).results_
    assert results["n_resamples"][[1, -1]].tolist() == [10, 3]


def test_spectral_chooses_rings():
    rings, y = make_circles(600, factor=0.4, noise=0.04, random_state=0)
    assert_finds(select(NormalizedSpectralClustering(), rings), y)


def test_methods_follow_the_estimator():
    selector = select(GaussianMixture(covariance_type="diag", reg_covar=1e-3), X)
    assert (selector.best_estimator_.n_components, selector.best_estimator_.reg_covar) == (3, 1e-3)
    assert_array_equal(selector.predict_proba(X).argmax(axis=1), selector.labels_)
    assert not hasattr(selector, "transform")
    assert not hasattr(selector, "fit_transform")


@pytest.mark.parametrize(
    ("estimator", "matrix"),
    [
        (AgglomerativeClustering(metric="precomputed", linkage="average"), cdist(X, X)),
        (SpectralClustering(affinity="precomputed"), np.exp(-(cdist(X, X) ** 2) / 8)),
        (NormalizedSpectralClustering(affinity="precomputed"), sparse.csr_array(cdist(X, X) < 4)),
    ],
)
def test_precomputed_input(estimator, matrix):
    selector = select(estimator, matrix[:230, :230])
    assert_finds(selector, Y, matrix[230:, :230])
    with pytest.raises(ValueError, match="Precomputed input cannot be scored"):
        selector.score(matrix[230:, :230])
    with pytest.raises(ValueError, match=r"square.*\(270, 230\)"):
        select(estimator, matrix[:, :230])


def test_the_estimators_own_metric_finds_the_neighbours():
    scaled = X * np.random.default_rng(0).lognormal(sigma=2, size=(270, 1))
    by_angle = AgglomerativeClustering(metric="cosine", linkage="average")
    assert_finds(select(by_angle, scaled[:230]), Y, scaled[230:])


def test_a_pipeline_may_build_its_own_graph():
    last = NormalizedSpectralClustering(affinity="precomputed_nearest_neighbors", n_neighbors=8)
    assert_finds(select(make_pipeline(KNeighborsTransformer(n_neighbors=9), last), X), Y)


def test_a_pipeline_gets_the_frame_with_its_gaps_and_text():
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(city=np.array(["x", "y", "z"])[Y])
    frame.loc[0, "a"] = np.nan
    columns = make_column_transformer(
        (SimpleImputer(), ["a", "b", "c"]), (OneHotEncoder(), ["city"])
    )
    selector = select(make_pipeline(columns, KMeans()), frame, sample_weight=np.ones(270))
    assert_finds(selector, Y)


def test_a_pipeline_gets_a_list_of_texts():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{10 * topic + w}" for w in rng.integers(12, size=25)) for topic in Y]
    assert_finds(select(make_pipeline(TfidfVectorizer(), KMeans()), texts[:230]), Y, texts[230:])


@pytest.mark.parametrize(("last", "sample_size"), [(KMeans(), 2000), (BregmanKMeans(), 2500)])
def test_rows_beyond_the_cap_get_diagnostics_too(last, sample_size):
    large, y = simplex_blobs([3000, 2000])
    selector = select(make_pipeline(StandardScaler(), last), large, k_values=[2, 3])
    assert selector.sample_size_ == sample_size
    assert_finds(selector, y)
    assert_allclose(selector.sample_stability_, 1)
    assert len(set(zip(y, selector.labels_at(3), strict=True))) == 3


class Faulty(ClusterMixin, BaseEstimator):
    def __init__(self, size=2, fault=None):
        self.size, self.fault = size, fault

    def fit(self, X, y=None, first_column=None, setting="absent"):
        if self.fault == "always" or (self.fault == "fails" and self.size in (2, 5)):
            raise ArithmeticError(f"singular at {self.size}")
        if self.fault == "warns":
            warnings.warn(f"slow after {X[0, 0]} steps", RuntimeWarning, stacklevel=1)
        if self.fault == "checks":
            assert_array_equal(first_column, X[:, 0])
            assert setting == [1, 2]
        k = min(self.size, 3) if self.fault == "fewer" else self.size
        model = BregmanKMeans(k, random_state=0).fit(X)
        self.labels_ = 10 * model.labels_
        if self.fault == "noise":
            self.labels_[model.transform(X).min(axis=1) > 7] = -1
        return self


def select_faulty(fault, **fit_params):
    selector = StabilityKSelector(Faulty(fault=fault), param_name="size", k_values=range(1, 6))
    return selector.set_params(random_state=0).fit(X, **fit_params)


@pytest.mark.parametrize(
    ("fault", "message", "dropped"),
    [("fails", "ArithmeticError: singular at 2", [2, 5]), ("fewer", "fewer clusters", [4, 5])],
)
def test_goes_on_and_says_what_it_dropped(fault, message, dropped):
    with pytest.warns(UserWarning, match=message) as caught:
        selector = select_faulty(fault)
    assert len(caught) == 1
    assert_finds(selector, Y)
    assert sorted(selector.dropped_) == dropped
    assert not set(dropped) & set(selector.results_["k"])


def test_an_estimator_that_never_works_raises_its_own_error():
    with pytest.raises(ArithmeticError, match="singular"):
        select_faulty("always")


def test_noise_is_no_cluster():
    selector = select_faulty("noise")
    assert selector.n_clusters_ == len(selector.cluster_stability_) == 3
    assert set(selector.labels_) == {-1, 0, 10, 20}
    assert set(selector.labels_at(4)) == {-1, 0, 1, 2, 3}


def test_a_warning_of_every_fit_is_shown_once():
    with pytest.warns(RuntimeWarning, match=r"slow after.*in \d+ fits") as caught:
        select_faulty("warns")
    assert len(caught) == 1


def test_parameters_with_one_value_per_row_follow_their_rows():
    assert_finds(select_faulty("checks", first_column=pd.Series(X[:, 0]), setting=[1, 2]), Y)


def test_an_estimator_without_a_number_of_clusters_is_refused():
    with pytest.raises(ValueError, match="DBSCAN has no parameter 'n_clusters'"):
        select(DBSCAN(), X)
