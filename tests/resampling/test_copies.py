"""Repeated rows, whole weights and a frequency table are one and the same data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal

from sklearn_stability import StabilityKSelector, StabilitySearch, assess_clustering, switched_mass

from sample_data import simplex_blobs

CHOOSERS = [StabilityKSelector(random_state=0), StabilitySearch(n_resamples=6, random_state=0)]


@settings(max_examples=25)
@given(
    st.integers(0, 999), st.sampled_from([0, 3, 9]), st.sampled_from([0, 1, 9]), st.integers(1, 9)
)
def test_weights_equal_repeats(seed, distance, decimals, most):
    X = simplex_blobs([40, 30, 20], distance=distance, seed=seed)[0].round(decimals)
    times = np.random.default_rng(seed).integers(0, most + 1, len(X))
    weighted = StabilityKSelector(random_state=0).fit(X, sample_weight=times)
    repeated = StabilityKSelector(random_state=0).fit(X.repeat(times, axis=0))
    assert_equal(weighted.results_, repeated.results_)
    assert switched_mass(weighted.labels_.repeat(times), repeated.labels_) == 0


@pytest.mark.parametrize("chooser", CHOOSERS)
@pytest.mark.parametrize(("gap", "k"), [(0, 1), (9, 2)])
def test_a_frequency_table_gives_the_answer_of_its_rows(chooser, gap, k):
    rng = np.random.default_rng(0)
    X = np.round(gap * rng.integers(2, size=(3000, 1)) + rng.normal(size=(3000, 2)))
    values, counts = np.unique(X, axis=0, return_counts=True)
    assert chooser.fit(X).n_clusters_ == chooser.fit(values, sample_weight=counts).n_clusters_ == k


@pytest.mark.parametrize("n_copies", [60, 2000])
def test_a_block_of_equal_rows_is_one_more_cluster(n_copies):
    X, y = simplex_blobs([200] * 3, n_features=5)
    X, y = np.vstack([X + 6, np.zeros((n_copies, 5))]), np.append(y, [3] * n_copies)
    for chooser in CHOOSERS:
        assert switched_mass(chooser.fit(X).labels_, y) == 0
    assert_array_equal(assess_clustering(X, y, random_state=0).merged_labels, y)


def test_too_few_groups_to_judge_are_said():
    X = np.random.default_rng(0).normal(size=(8, 2)).repeat(50, axis=0)
    X, groups = X + np.random.default_rng(1).normal(0, 0.05, X.shape), np.arange(400) // 50
    for chooser in CHOOSERS:
        with pytest.warns(UserWarning, match="8 groups are worth only"):
            chooser.fit(X, groups=groups)
    with pytest.warns(UserWarning, match="8 groups are worth only"):
        assess_clustering(X, X[:, 0] > 0, groups=groups, random_state=0)


def test_the_visits_of_one_subject_make_no_valleys_in_noise():
    subject, n_alarms = np.repeat(np.arange(150), 8), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(150, 4))[subject] + rng.normal(scale=0.01, size=(1200, 4))
        quarters = 2 * (X[:, 0] > 0) + (X[:, 1] > 0)
        found = assess_clustering(X, quarters, groups=subject, random_state=0)
        n_alarms += found.structure != "none"
    assert n_alarms <= 1
