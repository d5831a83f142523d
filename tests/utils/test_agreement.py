import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_stability import switched_mass

three_labelings = st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=30).map(
    lambda rows: np.array(rows).T
)


@given(three_labelings)
def test_equals_a_search_over_all_matchings(labelings):
    a, b, weight = labelings
    weight = weight + 0.5
    matchings = np.array(list(itertools.permutations(range(5))))
    least = ((matchings[:, a] != b) @ weight).min() / weight.sum()
    assert switched_mass(a, b, sample_weight=weight) == pytest.approx(least)


@given(three_labelings, st.permutations("vwxyz"))
def test_is_a_distance_between_partitions(labelings, names):
    a, b, c = labelings
    assert switched_mass(a, b) == pytest.approx(switched_mass(b, a))
    assert switched_mass(np.array(names)[a], b) == pytest.approx(switched_mass(a, b))
    assert switched_mass(np.array(names)[a], a) == 0
    assert switched_mass(a, c) <= switched_mass(a, b) + switched_mass(b, c) + 1e-12


def test_very_many_labels():
    pairs = np.arange(30_000) // 2
    assert switched_mass(pairs, np.arange(30_000)) == 0.5
    assert switched_mass(pairs, -pairs) == 0


@pytest.mark.parametrize(
    ("a", "b", "weight", "message"),
    [
        ([0, 1], [0], None, "2 and 1"),
        ([], [], None, "not empty"),
        ([[0, 1]], [[0, 1]], None, "1-D"),
        ([0, np.nan], [0, 1], None, "NaN"),
        ([0, 1], [0, 1], [1, -2], "negative; got -2"),
        ([0, 1], [0, 1], [0, 0], "zero"),
    ],
)
def test_errors_name_the_cause(a, b, weight, message):
    with pytest.raises(ValueError, match=message):
        switched_mass(a, b, sample_weight=weight)
