import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN, AgglomerativeClustering

from sklearn_stability import BregmanKMeans, estimate_instability, instability_curve, switched_mass
from sklearn_stability.resampling._comparison import compare_fits
from sklearn_stability.resampling._samples import draw_samples

from sample_data import simplex_blobs

UNIFORM = np.random.default_rng(0).uniform(size=(2000, 1))


def test_mean_and_jackknife_match_their_definitions():
    rng = np.random.default_rng(0)
    labels, weight = rng.integers(3, size=(6, 40)), rng.random(40)
    mass = np.array([[switched_mass(a, b, sample_weight=weight) for a in labels] for b in labels])
    left_out = [np.delete(np.delete(mass, i, 0), i, 1).sum() / 20 for i in range(6)]
    pairs = compare_fits(labels, weight, np.zeros(6, dtype=int))
    assert pairs.switched.mean() == pytest.approx(mass.sum() / 30)
    assert pairs.standard_error() == pytest.approx(np.sqrt(5 * np.var(left_out)))


def test_the_worst_cluster_of_a_pair_worked_by_hand():
    labels = np.array([[0, 0, 0, 0, 0, 0, 1, 1], [1, 1, 1, 1, 0, 0, 0, 0]])
    pairs = compare_fits(labels, np.ones(8), np.zeros(2, dtype=int))
    assert_allclose([pairs.switched[0], pairs.worst[0]], [2 / 8, 1 - 2 / 4])


@pytest.mark.parametrize("sampling", ["subsample", "disjoint", "bootstrap", "independent"])
def test_groups_are_drawn_whole(sampling):
    groups = np.repeat(np.arange(30), np.arange(30) % 4 + 1)
    drawn = draw_samples(len(groups), 30, 7, sampling, groups, np.random.default_rng(0))
    for rows in drawn.rows:
        assert not (np.bincount(groups[rows], minlength=30) % np.bincount(groups)).any()
        assert 15 < len(rows) < 45


def test_compared_disjoint_samples_share_no_row():
    drawn = draw_samples(100, 30, 20, "disjoint", None, np.random.default_rng(0))
    assert np.bincount(drawn.blocks).min() >= 2
    for block in set(drawn.blocks):
        rows = np.concatenate([drawn.rows[fit] for fit in np.flatnonzero(drawn.blocks == block)])
        assert len(set(rows)) == len(rows)


def test_independent_pairs_are_compared_on_a_third_sample():
    drawn = draw_samples(100, 30, 6, "independent", None, np.random.default_rng(0))
    assert_array_equal(drawn.blocks, [0, 0, 1, 1, 2, 2])
    for pair, third in enumerate(drawn.thirds):
        assert len({*drawn.rows[2 * pair], *drawn.rows[2 * pair + 1], *third}) == 90


def test_rows_that_either_fit_saw_are_not_counted():
    labels = np.array([[0, 0, 0, 1, 1, 1], [1, 0, 0, 1, 0, 0]])
    is_seen = np.array([[1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]], dtype=bool)
    assert compare_fits(labels, np.ones(6), np.zeros(2, dtype=int), is_seen).switched == [1 / 4]


def test_the_error_bar_matches_the_spread_between_seeds():
    runs = [estimate_instability(BregmanKMeans(2), UNIFORM, random_state=s) for s in range(20)]
    spread = np.std([run.instability for run in runs], ddof=1)
    assert np.mean([run.instability_se for run in runs]) == pytest.approx(spread, rel=0.4)


@pytest.mark.parametrize("estimator", [AgglomerativeClustering(3), DBSCAN(eps=3.5, min_samples=2)])
def test_plain_clusters_never_switch(estimator):
    result = estimate_instability(
        estimator, simplex_blobs([50] * 3, distance=15)[0], random_state=0
    )
    assert (result.instability, result.sample_size) == (0, 75)


def test_weights_follow_their_rows_and_weigh_the_mass():
    X, y = simplex_blobs([60] * 3)
    assert estimate_instability(BregmanKMeans(2), X, random_state=0).instability > 0.05
    weighted = estimate_instability(BregmanKMeans(2), X, params={"sample_weight": y < 2})
    assert weighted.instability == 0


def test_a_curve_has_one_entry_per_size_whatever_the_workers():
    settings = {"sample_sizes": [50, 0.5], "n_resamples": 6, "random_state": 0}
    one, two = (instability_curve(BregmanKMeans(2), UNIFORM, n_jobs=n, **settings) for n in (1, 2))
    assert_array_equal(one.sample_size, [50, 1000])
    assert_array_equal(one.scaled_instability, two.scaled_instability)


@pytest.mark.parametrize("sizes", [[], 100, [100, 5000]])
def test_bad_sample_sizes_are_named(sizes):
    with pytest.raises(ValueError, match="sample_size"):
        instability_curve(BregmanKMeans(2), UNIFORM, sample_sizes=sizes)
