"""The test against one plain cloud, and its parts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.cluster import KMeans

from sklearn_stability import TableEncoder, assess_clustering
from sklearn_stability.significance import _plain_cloud
from sklearn_stability.significance._plain_cloud import departures, normal_scores

from sample_data import simplex_blobs

RNG = np.random.default_rng


@pytest.mark.parametrize("law", [stats.norm(), stats.lognorm(1), stats.uniform(), stats.expon()])
def test_a_stretch_is_undone(law):
    shares = RNG(0).permutation(np.arange(1000) + 0.5) / 1000
    assert_allclose(
        normal_scores(law.ppf(shares)[None], RNG(0))[0], stats.norm.ppf(shares), atol=0.1
    )


def test_a_valley_is_not_undone():
    column = RNG(0).normal(size=1000) + 6 * (np.arange(1000) % 2)
    assert np.mean(np.abs(normal_scores(column[None], RNG(0))) < 0.25) < 0.15  # a normal has 0.2


def test_ratings_get_back_the_correlation_that_rounding_took():
    hidden = RNG(0).normal(size=(6, 3000)) + 1.5 * RNG(1).normal(size=3000)
    ratings = np.digitize(hidden, [-1, 1.5]).astype(float)
    before, true, after = (
        np.corrcoef(one)[0, 1:].mean() for one in (ratings, hidden, normal_scores(ratings, RNG(2)))
    )
    assert before < true - 0.1
    assert after == pytest.approx(true, abs=0.03)


def test_the_skewness_is_mardias():
    table = RNG(0).exponential(size=(3, 200))
    table = _plain_cloud._whitened(table[None])
    assert departures(table)[0, 0] ** 3 == pytest.approx(np.mean((table[0].T @ table[0]) ** 3))


@pytest.mark.parametrize(("distance", "n_references"), [(0, 999), (3, 999), (9, 59)])
def test_the_p_value_is_counted_from_the_draws_that_were_made(distance, n_references, monkeypatch):
    X, seen = simplex_blobs([40, 40], n_features=4, distance=distance)[0], []
    monkeypatch.setattr(
        _plain_cloud, "departures", lambda tables: seen.append(len(tables)) or departures(tables)
    )
    labels = KMeans(2, random_state=0).fit_predict(X)
    found = assess_clustering(X, labels, n_references=n_references, random_state=7)
    n_draws = sum(seen) - 1
    assert n_draws <= n_references
    assert found.cloud_p_value * (n_draws + 1) == pytest.approx(
        max(round(found.cloud_p_value * (n_draws + 1)), 1)
    )
    for phrase in (
        f"among {n_draws} normal tables",
        "standard normal distribution",
        "random_state=7",
    ):
        assert phrase in found.methods()


def test_the_seed_in_the_methods_gives_the_result_again():
    X, y = simplex_blobs([40, 40], distance=3)
    first = assess_clustering(X, y)
    seed = int(first.methods().rpartition("random_state=")[2].rstrip("."))
    assert assess_clustering(X, y, random_state=seed).summary() == first.summary()


def test_a_wide_table_whose_rows_lack_a_block_of_columns_is_plain():
    def p_value(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 500))
        X[:80, :240] = np.nan
        return assess_clustering(
            TableEncoder().fit_transform(X), np.arange(200) % 2, n_resamples=2, random_state=0
        ).cloud_p_value

    assert sum(p_value(seed) <= 0.05 for seed in range(12)) <= 1
