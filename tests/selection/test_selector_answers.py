"""The default rule gives the right answer on each kind of table."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from sklearn_stability import StabilityKSelector, assess_clustering, switched_mass

from data_kinds import BENT, CLUSTERED, ONE_MODE, normal_clusters
from sample_data import simplex_blobs


def select(X, **params):
    return StabilityKSelector(random_state=0, **params).fit(X)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", CLUSTERED)
def test_finds_the_clusters(kind, seed):
    X, y = CLUSTERED[kind](np.random.default_rng(seed))
    selector = select(X)
    assert selector.n_clusters_ == y.max() + 1
    assert switched_mass(y[y >= 0], selector.labels_[y >= 0]) < 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ONE_MODE)
def test_finds_nothing_in_one_mode(kind, seed):
    selector = select(ONE_MODE[kind](np.random.default_rng(seed))[0])
    assert (selector.n_clusters_, selector.verdict_) == (1, "no_clusters")
    assert not selector.labels_.any()


def test_wine_has_its_three_cultivars():
    X, y = load_wine(return_X_y=True)
    selector = select(scale(X))
    assert (selector.n_clusters_, selector.verdict_) == (3, "clusters")
    assert adjusted_rand_score(y, selector.labels_) > 0.85


def test_iris_has_the_finer_level_as_runner_up():
    results = select(load_iris().data).results_
    assert results["k"][np.argsort(results["rank"])[:2]].tolist() == [2, 3]


@settings(max_examples=15)
@given(st.integers(0, 99), st.floats(-150, 150), st.floats(-1e9, 1e9))
def test_shifting_and_rescaling_leave_the_partition(seed, log_unit, offset):
    X, y = simplex_blobs([60, 50, 40], distance=12, seed=seed)
    assert_array_equal(select((X + offset) * 10**log_unit).labels_, y)


@pytest.mark.parametrize("k", [15, 31, 50])
def test_the_default_range_widens(k):
    assert select(normal_clusters(np.random.default_rng(k), [50] * k, 2, 7)[0]).n_clusters_ == k


def test_the_default_range_stays_narrow_in_many_columns():
    selector = select(simplex_blobs([150] * 4, n_features=300)[0])
    assert (selector.n_clusters_, selector.results_["k"].max()) == (4, 12)


@pytest.mark.parametrize(("k", "k_values"), [(6, [1, 2, 3]), (30, range(1, 9)), (125, None)])
def test_says_when_the_range_is_too_small(k, k_values):
    X, _ = normal_clusters(np.random.default_rng(0), [30] * k, 2, 12)
    assert select(X, k_values=k_values, n_resamples=4).verdict_ == "range_too_small"


def test_the_last_candidate_can_win():
    selector = select(simplex_blobs([60] * 4)[0], k_values=[2, 3, 4])
    assert (selector.n_clusters_, selector.verdict_) == (4, "clusters")


def test_warns_if_one_cluster_is_right_but_no_candidate():
    with pytest.warns(UserWarning, match="does not support"):
        selector = select(np.random.default_rng(0).normal(size=(300, 2)), k_values=[2, 3])
    assert selector.verdict_ == "no_clusters"
    assert selector.n_clusters_ in (2, 3)


def test_a_thin_cluster_beside_dense_ones_is_not_noise():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [600, 500, 60])
    X = (
        np.array([[0, 0], [6, 0], [3, 40]])[y]
        + rng.normal(size=(1160, 2)) * np.c_[[0.3, 0.3, 2]][y]
    )
    assert_array_equal(select(X).labels_, y)


def test_one_column_of_noise_seldom_has_clusters():
    columns = np.random.default_rng(0).uniform(size=(30, 200, 1))
    assert sum(select(column).n_clusters_ > 1 for column in columns) <= 2


def test_a_small_mode_that_k_means_cannot_isolate_is_not_denied():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(2000, 2)), rng.normal([4.5, 0], 0.4, (100, 2))])
    assert select(X).structure_ != "none"


def test_outliers_are_found_in_a_pool_that_is_judged_in_parts():
    X, y = simplex_blobs([9000, 8000])
    X[::1000] = np.random.default_rng(0).normal(size=(17, 2)) * 1000
    selector = select(X, sample_size=0.5, k_values=range(1, 5), n_resamples=4)
    assert np.isin(np.arange(0, len(X), 1000), selector.strays_).all()
    assert switched_mass(y, selector.labels_) < 0.002


def test_overlapping_classes_are_found_and_not_called_separated():
    X, y = load_breast_cancer(return_X_y=True)
    selector = select(scale(X))
    assert (selector.n_clusters_, selector.structure_) == (2, "segments")
    assert adjusted_rand_score(y, selector.labels_) > 0.6
    assert "overlapping classes" in " ".join(selector.summary().split())
    strict = select(scale(X), rule="cliff")
    assert (strict.n_clusters_, strict.structure_) == (1, "segments")
    assert "That is said of k = 2. By the rule, the choice is k = 1." in " ".join(
        strict.summary().split()
    )


@pytest.mark.parametrize("rule", ["cliff", "min_instability", lambda results: 5])
def test_the_evidence_does_not_depend_on_the_rule(rule):
    usual, other = (select(load_iris().data, rule=one) for one in ("graded", rule))
    assert (usual.structure_, usual.verdict_) == (other.structure_, other.verdict_)
    assert_equal(usual.results_ | {"rank": 0}, other.results_ | {"rank": 0})


@pytest.mark.parametrize(("seed", "spread"), [(14, 2), (46, 3), (392, 2)])
def test_the_strict_rule_delivers_clusters_only_if_they_are_separated(seed, spread):
    X, _ = make_blobs(150, centers=5, cluster_std=spread, random_state=seed)
    strict = select(X, rule="cliff")
    assert strict.structure_ == select(X).structure_
    assessed = strict.n_clusters_ > 1 and assess_clustering(X, strict.labels_, random_state=0)
    assert strict.results_["separated"].any() == (assessed and assessed.structure == "separated")


@pytest.mark.parametrize("body", BENT)
def test_one_bent_body_is_seldom_separated(body):
    selectors = [select(BENT[body](np.random.default_rng(seed))[0]) for seed in range(8)]
    assert [one.structure_ for one in selectors].count("separated") <= 1
    assert sum(one.results_["separated"].any() for one in selectors) <= 1
    assert "clusters" not in [one.verdict_ for one in selectors]


@pytest.mark.parametrize("spacing", [np.positive, np.log1p, np.sqrt])
@pytest.mark.parametrize("mean", [0.2, 0.7, 3])
def test_counts_have_no_clusters_on_any_scale(spacing, mean):
    assert select(spacing(np.random.default_rng(1).poisson(mean, (1500, 3)))).structure_ == "none"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_rows", "n_columns"), [(1000, 2), (3000, 5), (12_000, 3)])
def test_one_row_in_a_hundred_ten_deviations_away(n_rows, n_columns, seed):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    y = np.arange(n_rows) % 100 == 0
    X[y, 0] += 10
    assert_array_equal(select(X).labels_, y)


def test_a_rare_flag_does_not_drown_the_other_columns():
    X, y = simplex_blobs([300] * 3, distance=7)
    selector = select(scale(np.c_[X, np.eye(900, 3)]))
    assert (selector.n_clusters_, selector.structure_) == (3, "separated")
    assert switched_mass(selector.labels_, y) < 0.01


def test_nested_clusters_show_in_the_levels():
    y = np.repeat(np.arange(6), 60)
    X = (
        30 * np.eye(8)[6 + y // 3]
        + 6 * np.eye(8)[y]
        + np.random.default_rng(0).normal(size=(360, 8))
    )
    selector = select(X)
    assert {2, 6} <= set(selector.levels_)
    assert switched_mass(selector.labels_at(2), y // 3) == 0
    assert selector.cluster_stability_at(6).min() > 0.95 > selector.cluster_stability_at(9).min()


def test_the_summary_tells_solid_clusters_from_doubtful_ones():
    text = " ".join(select(simplex_blobs([200, 60, 60])[0], k_values=[4]).summary().split())
    assert re.search(r"Solid clusters: \d, \d\. Doubtful: \d, \d\.", text)


def test_the_summary_names_a_column_that_alone_makes_the_split():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=["age", "visits", "spend"])
    frame["spend"] = np.where(rng.random(600) < 0.5, 0, 8 + frame["spend"])
    assert "in column 'spend' alone" in " ".join(select(frame).summary().split())
    assert select(simplex_blobs([80] * 3)[0]).driver_ is None


def test_more_samples_go_only_to_close_leaders():
    assert select(simplex_blobs([80] * 3)[0]).n_resamples_ == 10
    close = select(BENT["ring"](np.random.default_rng(1))[0])
    assert close.n_resamples_ == 10 > np.median(close.results_["n_resamples"])


def test_far_more_clusters_than_candidates_give_the_largest_k():
    places = 14 * np.mgrid[:20, :10].reshape(2, -1).T.repeat(15, axis=0)
    selector = select(places + np.random.default_rng(0).normal(size=(3000, 2)), n_resamples=4)
    assert (selector.verdict_, selector.n_clusters_) == ("range_too_small", 100)


@pytest.mark.parametrize("seed", range(6))
def test_a_row_that_takes_a_cluster_in_most_samples_does_not_hide_the_others(seed):
    X, y = simplex_blobs([50] * 3, n_features=200, distance=12)
    X[0, 3:] *= 1.6  # too little for a stray, but farther from all than the clusters are
    linkage = AgglomerativeClustering(linkage="average")
    selector = StabilityKSelector(linkage, k_values=range(1, 6), random_state=seed).fit(X)
    assert switched_mass(selector.labels_, y) < 0.01
