"""The selector's parameters, attributes and messages."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_stability import BregmanKMeans, StabilityKSelector, switched_mass

from sample_data import simplex_blobs

X, Y = simplex_blobs([120, 100, 80])


def select(X=X, **params):
    return StabilityKSelector(random_state=0, **params).fit(X)


@pytest.fixture(scope="module")
def fitted():
    return select()


def test_results_are_a_table_with_one_row_per_candidate(fitted):
    results = pd.DataFrame(fitted.results_).set_index("k")
    assert results.index.tolist() == sorted(results["rank"]) == list(range(1, 13))
    assert results["rank"].idxmin() == results["evidence"].idxmax() == 3
    assert results.loc[3, "instability"] == results.loc[1, "instability"] == 0
    assert fitted.sample_size_ == 150
    assert_allclose(results["scaled_instability"], results["instability"] * np.sqrt(150 / 0.5))


def test_the_best_estimator_is_k_means_on_all_rows(fitted):
    centres = [X[j == Y].mean(axis=0) for j in range(3)]
    assert_array_equal(fitted.labels_, Y)
    assert_array_equal(fitted.best_estimator_.labels_, Y)
    assert_array_equal(fitted.predict(X), Y)
    assert_allclose(fitted.transform(X), cdist(X, centres, "sqeuclidean"))
    assert not hasattr(fitted, "predict_proba")


def test_labels_at_other_candidates(fitted):
    assert_array_equal(fitted.labels_at(3), Y)
    assert not fitted.labels_at(1).any()
    assert len(set(zip(Y, fitted.labels_at(2), strict=True))) == 3
    assert (np.diff(np.bincount(fitted.labels_at(7), minlength=7)) <= 0).all()
    with pytest.raises(ValueError, match=r"candidates.*got 13"):
        fitted.labels_at(13)


def test_the_doubtful_rows_and_clusters_are_those_at_a_boundary():
    rng = np.random.default_rng(0)
    x = np.repeat([0, 3.5, 30], [420, 400, 200]) + rng.normal(size=1020)
    selector = select(x[:, None], k_values=[3])
    assert selector.cluster_stability_[2] == 1 > selector.cluster_stability_[:2].max()
    doubtful = x[selector.sample_stability_ < 1]
    assert len(doubtful)
    assert abs(doubtful - 1.75).max() < 0.4


@pytest.mark.parametrize("sampling", ["subsample", "disjoint", "bootstrap"])
@pytest.mark.parametrize(("sample_size", "expected"), [(0.3, 90), (70, 70)])
def test_samplings_and_sizes(sampling, sample_size, expected):
    selector = select(sampling=sampling, sample_size=sample_size)
    assert (selector.n_clusters_, selector.sample_size_) == (3, expected)


def test_min_instability_stops_at_a_stable_merge():
    y = np.repeat(np.arange(4), 80)
    nested = np.c_[[0, 10, 100, 110]][y] + np.random.default_rng(0).normal(size=(320, 1))
    lowest = select(nested, rule="min_instability")
    assert (lowest.n_clusters_, lowest.verdict_, select(nested).n_clusters_) == (2, "clusters", 4)


def test_a_callable_rule_sees_a_copy_of_the_results():
    selector = select(rule=lambda results: results.pop("k")[4])
    assert (selector.n_clusters_, selector.verdict_) == (5, "clusters")
    assert selector.results_["rank"][[4, 2]].tolist() == [1, 2]
    assert len(np.unique(selector.labels_)) == 5


def test_a_large_table_is_judged_on_a_capped_sample():
    large, y = simplex_blobs([40_000, 39_000, 800], n_features=6, distance=12)
    selector = select(np.vstack([large, np.full(6, 1e9)]))
    assert (selector.n_clusters_, selector.sample_size_) == (3, 4000)
    assert_array_equal(selector.labels_[:-1], y)
    assert selector.sample_stability_[:-1].min() == 1
    assert switched_mass(selector.labels_at(2)[:-1], y) == pytest.approx(0.01, abs=0.001)


def test_summary_says_the_result_in_words(fitted):
    text = " ".join(fitted.summary().split())
    for phrase in ["has clusters", "The choice is k = 3", "runner-up", "weakest cluster"]:
        assert phrase in text
    assert len(fitted.summary().split("\n\n")[1].splitlines()) == 13
    assert "no clusters" in select(X[Y == 0]).summary()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_progress_is_one_bar_with_time_remaining(n_jobs, capsys):
    select(np.tile(X, 12), verbose=1, n_jobs=n_jobs, k_values=[3])
    shown = capsys.readouterr().err
    assert shown.count("\n") == 1
    assert "10/10 [00:" in shown
    assert "<00:00" in shown
    select(k_values=[3])
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"rule": "elbow"}, "rule.*'elbow'"),
        ({"rule": lambda results: 40}, "rule must return.*40"),
        ({"sampling": "jackknife"}, "sampling.*'jackknife'"),
        ({"n_resamples": 1}, "n_resamples == 1"),
        ({"sample_size": 300}, "sample_size=300"),
        ({"sample_size": 0.6, "sampling": "disjoint"}, "to 150 rows.*sample_size=0.6"),
        ({"sample_size": "half"}, "sample_size.*'half'"),
        ({"k_values": []}, r"k_values.*\[\]"),
        ({"k_values": 5}, "k_values.*5"),
        ({"k_values": [0, 1]}, "k_values == 0"),
        ({"k_values": [2.5]}, "k_values.*2.5"),
        ({"k_values": [500]}, r"k_values=\[500\]"),
        ({"n_jobs": 0}, "n_jobs.*0"),
        ({"param_name": "n_groups"}, "no parameter 'n_groups'"),
        ({"estimator": "kmeans"}, "estimator.*'kmeans'"),
    ],
)
def test_a_bad_parameter_is_named_with_its_value(params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        select(**params)


def test_a_failed_fit_leaves_the_earlier_one():
    selector = select()
    with pytest.raises(ValueError, match="rule must return"):
        selector.set_params(rule=lambda results: None).fit(X[:, :2])
    assert selector.n_features_in_ == 3
    assert_array_equal(selector.predict(X), Y)


@pytest.mark.parametrize("in_a_pipeline", [False, True])
def test_the_default_is_a_clusterer_that_users_can_name(in_a_pipeline):
    digits = load_digits().data[:500]
    model = (
        make_pipeline(FunctionTransformer(), BregmanKMeans()) if in_a_pipeline else BregmanKMeans()
    )
    default, named = (StabilityKSelector(one, random_state=0).fit(digits) for one in (None, model))
    assert_equal((named.results_, named.labels_), (default.results_, default.labels_))


def test_confidence_falls_where_overlapping_clusters_meet():
    table, _ = simplex_blobs([500] * 3, distance=3.5)
    selector = StabilityKSelector(random_state=0).fit(table)
    nearest = np.sort(selector.transform(table), axis=1)
    is_between = nearest[:, 1] - nearest[:, 0] < np.quantile(nearest[:, 1] - nearest[:, 0], 0.1)
    confidence = selector.sample_confidence_
    assert np.mean(confidence == 1) < np.mean(selector.sample_stability_ == 1) - 0.3
    assert confidence[is_between].mean() < confidence[~is_between].mean() - 0.1
