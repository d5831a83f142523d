"""The decision, on tables small enough to work by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from sklearn_stability.selection._choice import (
    apply_rule,
    decide,
    distinct_levels,
    missed_side,
    ranks,
)

K = np.array([1, 2, 3, 4])


def verdict(k, p_value=0.0, is_separated=False, n_modes=1):
    rows = SimpleNamespace(geometry=SimpleNamespace(has_known_distance=True))
    return SimpleNamespace(
        evaluation=SimpleNamespace(n_clusters=k, n_modes=n_modes, rows=rows),
        is_separated=is_separated,
        passes=lambda level: p_value <= level,
        has_structure=p_value <= 0.05,
        reason="no_valley",
    )


def decided(scores, separated=(), p_values=(1, 0, 0, 0), **limits):
    verdicts = [verdict(k, p, k in separated) for k, p in zip(K, p_values, strict=True)]
    return decide(verdicts, np.array(scores), np.array(scores), **limits)


@pytest.mark.parametrize(
    ("separated", "expected"),
    [
        ([3], ("separated", "clusters", "separated")),
        ([2, 3], ("separated", "clusters", "separated")),
        ([3, 4], ("separated", "ambiguous", "close_rival")),
        ([2, 4], ("overlapping", "ambiguous", "no_valley")),
    ],
)
def test_only_a_close_separated_rival_makes_separated_clusters_ambiguous(separated, expected):
    found = decided([0, 0.5, 1, 0.95], separated)
    assert K[found.order].tolist() == [3, 4, 2, 1]
    assert (found.structure, found.verdict, found.reason) == expected


@pytest.mark.parametrize(
    ("p_values", "k"),
    [((1, 0.04, 0.04, 0.04), 1), ((1, 0.01, 0.04, 1), 3), ((1, 0.01, 0.06, 1), 2)],
)
def test_three_finalists_share_the_level(p_values, k):
    found = decided([0, 0.5, 1, 0.7], p_values=p_values)
    assert (K[found.order[0]], found.structure == "none") == (k, k == 1)


def test_a_single_finalist_has_the_whole_level():
    assert decided([0, 0, 1, 0], p_values=(1, 1, 0.04, 1)).structure == "overlapping"


def test_without_a_score_nothing_is_tested():
    assert decided([0.0] * 4).reason == "untested"


def test_more_modes_than_candidates_give_the_largest():
    found = decided([0, 0.5, 1, 0.7], outnumbered=[3])
    assert (K[found.order[0]], found.verdict) == (4, "range_too_small")


@pytest.mark.parametrize(("last_score", "expected"), [(0.7, "ambiguous"), (2, "range_too_small")])
def test_a_rising_score_matters_only_if_the_last_candidate_wins(last_score, expected):
    assert decided([0, 0.5, 1, last_score], beaten=[3]).verdict == expected


def test_a_range_that_starts_far_above_the_modes_says_so():
    verdicts = [verdict(k, n_modes=3) for k in (6, 7)]
    assert decide(verdicts, np.ones(2), np.ones(2)).reason == "too_many"


@pytest.mark.parametrize(
    ("rule", "separated", "k"),
    [
        ("graded", [2], 3),
        ("cliff", [2], 2),
        ("cliff", [], 1),
        ("min_instability", [2], 4),
        (lambda results: results["k"][results["rank"] == 2][0], [], 4),
    ],
)
def test_each_rule_picks_its_k(rule, separated, k):
    scores = np.array([0, 0.5, 0.9, 0.7])
    results = {"k": K, "score": scores, "separated": np.isin(K, separated)}
    order = apply_rule(rule, results | {"instability": np.array([0, 3, 2, 1])}, decided(scores))
    assert ranks(order)[k - 1] == 1


def test_levels_are_groupings_that_differ():
    counts = np.array([84, 85, 83, 40, 45, 2, 10])
    assert counts[distinct_levels(np.arange(7), counts)].tolist() == [84, 40, 2]


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([[1], [0.97, 0.01]], "all_one"),
        ([[], [0.04] * 20, [0.2, 0.1]], "all_crumbs"),
        ([[1], [0.04] * 20], None),
        ([[0.5, 0.5]], None),
    ],
)
def test_a_grid_misses_if_all_of_it_errs_the_same_way(shares, expected):
    grid = [SimpleNamespace(shares=np.array(own), noise_share=1 - sum(own)) for own in shares]
    assert missed_side(grid) == expected
