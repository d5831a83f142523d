"""The vote of a search, against scikit-learn's adjusted Rand index."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sklearn_stability.selection._ranking import row_support, votes

# Two, four and eight clusters, each within the last.
NESTED = np.arange(80) // np.array([[40], [20], [10]])
NONE_ROUND, ONES = np.zeros(3, dtype=bool), np.ones(80)


def test_a_vote_is_the_weighted_mean_agreement():
    labels = np.where(np.arange(80) % 9 == 0, [[0], [-1], [-1]], NESTED)
    weights = np.array([0.35 * 4, 1, 2]) ** 3
    agreement = np.array([[adjusted_rand_score(a, b) for a in labels] for b in labels])
    found = votes(labels, np.array([4.0, 1, 2]), np.array([True, False, False]), ONES)
    assert found == pytest.approx(agreement @ weights / weights.sum())


@pytest.mark.parametrize(("scores", "winner"), [([1, 0.9, 1], 1), ([2, 0.9, 1], 0)])
def test_the_middle_wins_unless_one_is_far_ahead(scores, winner):
    assert votes(NESTED, np.array(scores, dtype=float), NONE_ROUND, ONES).argmax() == winner


def test_a_candidate_without_a_score_gets_no_vote():
    assert votes(NESTED, np.array([1.0, 0, 1]), NONE_ROUND, ONES)[1] == 0
    assert not votes(NESTED, np.zeros(3), NONE_ROUND, ONES).any()


def test_rows_that_a_rival_moves_have_less_support():
    rival = np.arange(80) >= 35
    support = row_support(NESTED[0], np.array([NESTED[0], rival]), np.ones(2), 0)
    assert support[35:40].max() < np.delete(support, range(35, 40)).min()
