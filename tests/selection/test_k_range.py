"""Which k are tried."""

import numpy as np
import pytest

from sklearn_stability.selection._k_range import gaps_beside_the_best, is_beaten, is_rising, k_up_to

K = np.arange(1, 15)


def test_steps_are_single_up_to_twenty_and_then_coarse():
    assert k_up_to(30).tolist() == [*range(1, 21), 23, 26, 30]
    assert k_up_to(100)[:23].tolist() == k_up_to(30).tolist()
    assert k_up_to(100)[-1] == 100


def test_the_steps_beside_the_best_are_filled():
    found = gaps_beside_the_best(np.array([20, 23, 26, 30]), np.array([0, 0, 1, 0]))
    assert found.tolist() == [24, 25, 27, 28, 29]


@pytest.mark.parametrize(("power", "expected"), [(0, False), (0.15, False), (0.5, True)])
def test_the_bonus_for_fineness_alone_is_no_rise(power, expected):
    assert is_rising(K, K**power, 12) == is_beaten(K, K**power, 12) == expected


def test_a_peak_at_the_last_candidate_is_not_beaten():
    assert not is_beaten(K, 12.0 - abs(K - 12), 12)
