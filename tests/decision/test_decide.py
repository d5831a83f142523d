"""The rules, on tables small enough to work by hand."""

import numpy as np
import pytest
from sklearn_stability._selection._evidence import doubt
from sklearn_stability._selection._rules import (
    contenders,
    levels,
    ranking,
    scores,
    structure_and_verdict,
)


def table(**columns):
    plain = {"k": [1, 2, 3, 4], "smallest_cluster": [9] * 4, "separated": [False] * 4}
    zeros = dict.fromkeys(["evidence", "valley_z", "link_ratio", "instability"], (0.0,) * 4)
    return {name: np.array(values) for name, values in (plain | zeros | columns).items()}


def test_the_doubt_is_the_documented_formula():
    assert doubt(0.4, 0.1) == pytest.approx(np.log(0.5) + 4.5)


def test_the_score_of_round_clusters_is_the_documented_formula():
    found = table(silhouette=[0, 0.5, 0.4, 0.3], evidence=[0, 2, 0, 0], instability=[0, 0, 0.1, 0])
    expected = [0, 0.5 * 2**0.2 * np.exp(0.1), 0.4 * 3**0.2 * np.exp(-0.1), 0.3 * 4**0.2]
    assert scores(found, is_round=True) == pytest.approx(expected)


def test_one_row_is_no_cluster():
    assert scores(table(smallest_cluster=[9, 1, 9, 9]), is_round=False).tolist() == [0, 0, 1, 1]


def test_rivals_are_within_a_tenth_of_the_best():
    assert contenders(np.array([0, 0.89, 1, 0.91])).tolist() == [2, 3]


@pytest.mark.parametrize(
    ("rule", "has_structure", "too_small", "k"),
    [
        ("graded", True, False, 3),
        ("graded", False, False, 1),
        ("graded", True, True, 4),
        ("cliff", True, False, 2),
        ("min_instability", True, False, 4),
    ],
)
def test_each_rule_picks_its_k(rule, has_structure, too_small, k):
    found = table(
        score=[0, 0.5, 0.9, 0.7], separated=[False, True, False, False], instability=[0, 3, 2, 1]
    )
    assert found["k"][ranking(found, rule, has_structure, too_small)[0]] == k


@pytest.mark.parametrize(
    ("separated", "expected"),
    [
        ([False, False, True, False], ("separated", "clusters")),
        ([False, True, True, False], ("separated", "clusters")),
        ([False, False, True, True], ("separated", "ambiguous")),
        ([False, True, False, True], ("overlapping", "ambiguous")),
    ],
)
def test_only_a_close_separated_rival_makes_separated_clusters_ambiguous(separated, expected):
    found = table(score=[0, 0.5, 1, 0.95], separated=separated)
    order = ranking(found, "graded", True, False)
    assert structure_and_verdict(found, order, True, False) == expected
    assert levels(found, order, expected[0]) == [2, 3, 4]
