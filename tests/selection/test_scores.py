"""The scores, against the formulas of doc/rule.rst worked by hand."""

from math import exp, log
from types import SimpleNamespace

import numpy as np
import pytest

from sklearn_stability.selection._ranking import evidence_for, leaders, score_series


def evaluation(k, loss=0.0, strip=0.0, **measures):
    usual = {
        "rows": SimpleNamespace(geometry=SimpleNamespace(has_known_distance=True)),
        "shares": np.ones(k) / k,
        "worst_cluster_instability": loss,
        "pair_losses": np.full(3, loss),
        "strip_mass": strip,
        "pair_strips": np.full(3, strip),
        "smallest_cluster": 10,
        "spans_groups": True,
    }
    usual |= {"silhouette": 0.5, "instability": 0.1, "stability": 0.9}
    usual |= {"valley_z": 4.0, "link_ratio": 1.0, "noise_share": 0.0}
    return SimpleNamespace(n_clusters=k, **usual | measures)


def test_evidence_is_the_step_to_the_best_finer_k():
    series = [evaluation(1), evaluation(2), evaluation(3, 0.9, 0.1), evaluation(4, 0.1, 0.02)]
    expected = [0, log(2) + 0.9, log(0.2) + 0.9 - 4.5, 0]
    assert evidence_for(series)[0] == pytest.approx(expected)


def test_the_score_of_round_clusters():
    scores = score_series([evaluation(1), evaluation(2), evaluation(4, 0.1)], True, True).score
    at_two = 0.5 * exp(0.15 * log(2) + 0.06 * log(2) - 0.15)
    assert scores == pytest.approx([0, at_two, 0.5 * exp(0.15 * log(4) - 0.15)])


@pytest.mark.parametrize(
    ("valley_z", "for_vote", "counted"),
    [(4, True, 4), (20, True, 8), (-1, True, 1), (np.nan, True, 1), (4, False, 2), (20, False, 3)],
)
def test_the_score_of_any_shape(valley_z, for_vote, counted):
    one = evaluation(5, valley_z=valley_z, noise_share=0.1)
    expected = log(5) * counted / 2 * 0.9**9 * exp(-0.3)
    assert score_series([one], False, False, for_vote).score == pytest.approx([expected])


def test_a_cluster_of_one_row_vetoes_a_k():
    assert score_series([evaluation(3, smallest_cluster=1)], True, True).score == [0]


def test_leaders_are_the_best_five_within_reach():
    assert leaders(np.array([0, 6, 10, 7]), 0.7).tolist() == [2, 3]
    assert leaders(np.arange(10.0), 0).tolist() == [5, 6, 7, 8, 9]
