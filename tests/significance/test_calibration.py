"""A quick part of benchmarks/calibration.py."""

import pytest
from scipy.stats import binom

from calibration import (
    BODIES,
    CLOSE_CLUSTERS,
    CLUSTERERS,
    PLAIN,
    TRUE_CLUSTERS,
    on_one_body,
    power,
    repairs,
    with_covariates,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def assert_seldom(is_alarm):
    """At most 5%, among so many tables that a true rate of 10% would pass once in twenty times."""
    assert binom.cdf(0.05 * len(is_alarm), len(is_alarm), 0.1) < 0.05
    assert sum(is_alarm) <= 0.05 * len(is_alarm)


def test_what_any_clusterer_makes_of_a_plain_cloud_is_seldom_real():
    structures = [one.structure for name in CLUSTERERS for one in on_one_body(name, PLAIN, 1)]
    assert_seldom([structure != "none" for structure in structures])
    assert "separated" not in structures


def test_one_bent_body_seldom_has_a_valley():
    found = [one for name in CLUSTERERS for one in on_one_body(name, BODIES, 2)]
    assert_seldom([one.p_value <= 0.05 for one in found])
    assert sum(one.structure == "separated" for one in found) < 0.01 * len(found)


def test_what_covariates_make_of_one_cloud_is_seldom_real():
    assert_seldom([one.structure != "none" for one in with_covariates(120)])


@pytest.mark.parametrize("case", CLOSE_CLUSTERS | TRUE_CLUSTERS)
def test_true_clusters_are_found(case):
    assert power(case, 5) >= 0.8


def test_clusters_that_were_cut_too_finely_are_restored():
    needless, restored = repairs(20)
    assert needless <= 0.1
    assert restored >= 0.9
