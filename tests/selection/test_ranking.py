"""The ranking, against the formulas of doc/rule.rst worked by hand."""

from math import exp, log
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sklearn_stability.selection._ranking import (
    distinct_levels,
    evidence_for,
    finer_rivals,
    first_parted,
    leaders,
    merits,
    ranked,
    row_support,
    votes,
)

ROUND = SimpleNamespace(is_round=True, is_elliptic=False)
ANY_SHAPE = SimpleNamespace(is_round=False, is_elliptic=False)
# Two, four and eight clusters, each within the last.
NESTED = np.arange(80) // np.array([[40], [20], [10]])
ONES = np.ones(80)


def evaluation(k, **measures):
    usual = {"shares": np.ones(k) / k, "weakness": 0.0, "weakness_spread": 0.0, "stability": 1.0}
    usual |= {"smallest_cluster": 10, "spans_groups": True, "silhouette": 0.5, "noise_share": 0.0}
    return SimpleNamespace(
        n_clusters=k,
        link_ratio=measures.pop("link_ratio", np.nan),
        **usual | {"parted": 0.0, "n_modes": 1} | measures,
    )


def qualities(series, fitter=ROUND, is_counted=True):
    return [one.quality for one in merits(series, fitter, is_counted)]


def test_evidence_is_the_step_to_the_best_finer_k():
    series = [evaluation(k, weakness=w) for k, w in [(1, 0), (2, 1), (3, 5), (4, 2)]]
    assert evidence_for(series)[0].tolist() == [0, 1, -3, 0]


def test_the_quality_of_round_clusters():
    two = evaluation(2, parted=1, n_modes=2, link_ratio=0)
    four = evaluation(4, silhouette=0.25, stability=0.9, parted=0.5, weakness=3)
    expected = [
        0,
        exp((7.5 * log(2) + 0.4 * 3) / 7),
        exp((4.5 * log(0.5) + 1.25 * log(4) - 1.2) / 7),
    ]
    assert qualities([evaluation(1), two, four]) == pytest.approx(expected)


def test_other_shapes_are_not_judged_by_a_silhouette_and_pay_for_noise():
    series = [evaluation(2, silhouette=0.01), evaluation(2, noise_share=0.5)]
    expected = np.array([exp(6 / 7), exp((6 + 10 * log(0.5)) / 7)])
    assert qualities(series, ANY_SHAPE, True) == pytest.approx(expected)
    # Without a gap, a clusterer that finds its own number also gets the root of its entropy.
    assert qualities(series, ANY_SHAPE, False) == pytest.approx(expected * log(2) ** 0.5)


def test_one_stable_giant_with_crumbs_is_far_behind_shakier_clusters():
    giant = evaluation(3, shares=np.array([0.996, 0.002, 0.002]))
    six = evaluation(6, stability=0.8, noise_share=0.1)
    of_giant, of_six = qualities([giant, six], ANY_SHAPE, False)
    assert of_giant < of_six / 2


def test_a_rare_cluster_beyond_a_gap_is_no_crumb():
    rare = evaluation(2, shares=np.array([0.99, 0.01]), parted=1, n_modes=2, link_ratio=0)
    assert qualities([rare], ANY_SHAPE, False) == qualities([rare], ANY_SHAPE, True)


def test_a_cluster_of_one_row_vetoes_a_k():
    assert qualities([evaluation(3, smallest_cluster=1)]) == [0]


def test_a_vote_is_the_weighted_mean_agreement():
    labels = np.where(np.arange(80) % 9 == 0, [[0], [-1], [-1]], NESTED)
    quality, steps = np.array([1.2, 1, 1.1]), np.array([1 / 2, 1 / 4, 1 / 8])
    agreement = np.array([[adjusted_rand_score(a, b) for a in labels] for b in labels])
    expected = np.average(agreement, axis=1, weights=quality**4 * steps)
    assert votes(labels, quality, steps, ONES) == pytest.approx(expected)


@pytest.mark.parametrize(("quality", "winner"), [([1, 0.99, 1], 1), ([2, 0.99, 1], 0)])
def test_the_middle_wins_unless_one_is_far_ahead(quality, winner):
    assert votes(NESTED, np.array(quality), np.ones(3), ONES).argmax() == winner


def test_a_candidate_without_a_quality_gets_no_vote():
    assert votes(NESTED, np.array([1.0, 0, 1]), np.ones(3), ONES)[1] == 0
    assert not votes(NESTED, np.zeros(3), np.ones(3), ONES).any()


def test_leaders_lead_in_the_vote_or_in_quality():
    assert leaders(np.array([0, 0.95, 1, 0.5, 0.5]), np.array([0, 1, 1, 10, 4])).tolist() == [
        1,
        2,
        3,
    ]


@pytest.mark.parametrize(
    ("score", "n_samples", "allowed", "outnumbered", "order"),
    [
        ([0.5, 0.9, 0.9], [10, 10, 10], [1, 1, 1], [0, 0, 0], [1, 2, 0]),
        ([0.5, 0.9, 0.9], [10, 3, 10], [1, 1, 1], [0, 0, 0], [2, 1, 0]),
        ([0.5, 0.9, 0.7], [10, 3, 10], [1, 1, 1], [0, 0, 0], [2, 1, 0]),
        ([0.5, 0.9, 0.7], [10, 10, 10], [1, 0, 1], [0, 0, 0], [2, 0, 1]),
        ([0.5, 0.9, 0.2], [10, 10, 3], [1, 1, 1], [0, 0, 1], [2, 1, 0]),
    ],
    ids=["tie", "tie with fewer samples", "few samples", "not allowed", "more modes than k"],
)
def test_the_order(score, n_samples, allowed, outnumbered, order):
    masks = np.array([allowed, outnumbered], dtype=bool)
    assert ranked(np.array(score), np.array(n_samples), *masks).tolist() == order


@pytest.mark.parametrize(
    ("quality", "valley", "chosen"),
    [
        (1, (0, 0), [2]),
        (0.4, (0, 0), []),
        (1, (0.2, 0), []),
        (0.7, (0.08, 0.6), [2]),
        (0.55, (0.08, 0.4), []),
        (0.55, (0, 0.6), []),
    ],
    ids=["deep", "far behind", "no valley", "shallow but close", "doubtful", "shallow and behind"],
)
def test_only_a_finer_candidate_with_valleys_passes_the_vote(quality, valley, chosen):
    qualities = np.array([1, 1, quality])
    rivals = finer_rivals(np.arange(3), np.array([3, 2, 4]), qualities)
    assert first_parted(rivals, qualities, {2: valley}.get) == chosen


def test_levels_are_groupings_that_differ():
    counts = np.array([84, 85, 83, 40, 45, 2, 10])
    assert counts[distinct_levels(np.arange(7), counts)].tolist() == [84, 40, 2]


def test_rows_that_a_rival_moves_have_less_support():
    rival = np.arange(80) >= 35
    support = row_support(NESTED[0], np.array([NESTED[0], rival]), np.ones(2), 0)
    assert support[35:40].max() < np.delete(support, range(35, 40)).min()
