"""The valley test, on margins that can be counted by hand."""

import numpy as np
import pytest
from scipy.stats import norm

from sklearn_stability.significance._valleys import (
    _without_own_row,
    curved_valley,
    dip,
    straight_valley,
)


def straight(X, region, pair=(0, 1)):
    side = (region == pair[1]).astype(int) - (region == pair[0])
    centres = np.array([X[region == one].mean(axis=0) for one in range(region.max() + 1)])
    is_own = np.isin(np.arange(len(centres)), pair)
    return straight_valley(X, side, side != 0, centres, is_own, np.zeros(len(X)))


def test_an_empty_gap_has_the_binomial_likelihood_ratio():
    # The widest window holds no row in 14 eighths, beside 10 rows in 2 eighths.
    margin = np.repeat([-1.0, 1.0], 10)
    p_value, depth = dip(margin, np.sign(margin))
    assert (p_value, depth) == (pytest.approx(norm.sf(np.sqrt(2 * 10 * np.log(16 / 2)))), 0)


def test_the_lower_peak_counts():
    margin = np.repeat([-1.0, 1.0], [1000, 4])
    assert dip(margin, np.sign(margin))[0] == pytest.approx(norm.sf(np.sqrt(2 * 4 * np.log(8))))


def test_even_rows_have_no_valley():
    margin = np.linspace(-1, 1, 16_000)
    assert dip(margin, np.sign(margin)) == pytest.approx((0.5, 1), abs=0.02)


def test_a_valley_whose_rows_lie_as_densely_as_those_at_the_peaks_is_none():
    margin = np.r_[np.full(200, -1.0), np.linspace(-0.9, 0.9, 40), np.ones(200)]
    is_between = np.abs(margin) < 1
    assert dip(margin, np.sign(margin), -9.0 * is_between).p_value < 1e-9
    assert dip(margin, np.sign(margin), np.zeros(440)).p_value > 0.5


def test_a_side_of_one_row_shows_nothing():
    assert dip(np.array([-1.0, -1, -1, 9]), np.array([-1, -1, -1, 1])) == (1, 1)


def test_each_margin_is_that_of_the_discriminant_of_the_other_rows():
    way = np.repeat([-1, 1], [12, 8])
    X = np.random.default_rng(0).normal(size=(20, 3)) + way[:, None]

    def discriminant(rows, way):
        left, right = rows[way < 0].mean(axis=0), rows[way > 0].mean(axis=0)
        within = rows - np.where(way[:, None] < 0, left, right)
        return (left + right) / 2, right - left, within.T @ within

    middle, step, scatter = discriminant(X, way)
    whiten = np.linalg.inv(np.linalg.cholesky(scatter)).T
    found = _without_own_row((X - middle) @ whiten, way, np.array([12, 8]), step @ whiten)
    for row in range(20):
        middle, step, scatter = discriminant(np.delete(X, row, 0), np.delete(way, row))
        direction = np.linalg.solve(scatter, step)
        assert found[row] == pytest.approx((X[row] - middle) @ direction / (step @ direction))


def test_long_clusters_side_by_side_have_a_valley():
    region = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 2)) * [30, 1] + np.outer(region, [10, 5])
    assert straight(X, region).p_value < 1e-6


def test_the_waist_between_two_cells_of_a_flat_body_is_no_valley():
    X = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    centres = np.array([[-0.5, 0], [0.5, 0], [0, 0.55], [0, -0.55]])
    region = np.linalg.norm(X[:, None] - centres, axis=2).argmin(axis=1)
    assert straight(X[region < 2], region[region < 2]).depth < 0.5
    assert straight(X, region).p_value > 0.05


def test_only_a_curved_boundary_finds_the_gap_between_two_rings():
    angle, region = np.linspace(0, 2 * np.pi, 400), np.arange(400) % 2
    X = (1 + region)[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    assert straight(X, region).p_value > 0.05
    assert curved_valley(X, 2 * region - 1, np.ones(400, bool), np.zeros(400)).p_value < 1e-9
