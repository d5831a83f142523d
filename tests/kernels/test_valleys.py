import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from sklearn_stability._kernels._valleys import measure_boundaries
from sklearn_stability.resampling._boundaries import VALLEY_TEST


def measure(x, centres, weight=None):
    scores = -((x - np.array(centres, dtype=float)[:, None]) ** 2)
    weight = np.ones(len(x)) if weight is None else weight
    return measure_boundaries(scores, [len(centres)], weight, VALLEY_TEST)[0]


def test_strip_mass_matches_numpy():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=300) + rng.choice([-2, 1], 300), rng.uniform(0.5, 2, 300)
    scatter = sum(
        np.cov(x[s], aweights=weight[s], bias=True) * weight[s].sum() for s in (x < 0, x > 0)
    )
    expected = np.average(stats.norm.cdf(-abs(x) / np.sqrt(scatter / weight.sum())), weights=weight)
    assert measure(x, [-1, 1], weight)[0] == pytest.approx(expected, rel=1e-3)


def test_flat_density_has_the_stated_strip_mass_and_no_valley():
    strip, valley, modes, parted = measure(np.linspace(-1, 1, 4000), [-0.5, 0.5])
    assert strip == pytest.approx(0.118, abs=0.004)
    assert valley < 0
    assert (modes, parted) == (1, 0)


def test_pieces_of_one_mode_join_up():
    x = np.random.default_rng(0).normal(size=900) + np.repeat([0, 10, 20], 300)
    assert measure(x, [0, 10, 20])[2] == measure(x, [-1, 1, 10, 19, 21])[2] == 3


def test_an_empty_gap_has_the_binomial_likelihood_ratio():
    # The widest window holds no row in 14 eighths, counted at 0.9, beside 10 rows in 2 eighths.
    valley = measure(np.repeat([-1.0, 1.0], 10), [-1, 1])[1]
    assert valley == pytest.approx(np.sqrt(2 * 10 * np.log((2 + 14 * 0.9) / 2)))


def test_one_of_two_boundaries_is_parted():
    x = np.random.default_rng(0).normal(size=1200) + np.repeat([0, 10], 600)
    assert measure(x, [-0.8, 0.8, 10])[3] == 1 / 2


@given(arrays(float, st.tuples(st.just(6), st.integers(0, 40))), st.booleans())
def test_any_scores_give_a_count_of_modes_in_range(scores, is_distance):
    n = scores.shape[1]
    result = measure_boundaries(scores, [1, 2, 3], np.ones(n), VALLEY_TEST, is_distance)
    assert (result[1:, 2] >= 1).all()
    assert (result[:, 2] <= [1, 2, 3]).all()
