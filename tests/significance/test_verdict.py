"""The correction, the verdict and the joining, on splits that are written out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from sklearn_stability.significance._joining import Joining
from sklearn_stability.significance._splits import Split, corrected, with_those_below
from sklearn_stability.significance._tested_rows import Regions, majority
from sklearn_stability.significance._verdict import judge


def split(left, right, p_value, depth=0.0, smaller=0.25, tested=None):
    return Split(left, right, tested or (left, right), smaller, p_value, depth)


def three(first, second, depth=0.0):
    return [split([0], [1], first, depth), split([0, 1], [2], second, tested=([1], [2]))]


@pytest.mark.parametrize(
    ("splits", "stability", "cloud", "structure", "reason"),
    [
        (three(0.01, 0.001), [1, 1, 0.5], 0.9, "separated", "separated"),
        (three(0.05, 0.05), [1, 1, 1], 0.9, "separated", "separated"),
        (three(0.06, 0.001), [1, 1, 1], 0.9, "overlapping", "touching"),
        (three(0.01, 0.001, depth=0.6), [1, 1, 1], 0.01, "overlapping", "touching"),
        (three(0.01, 0.001), [1, 1, 0.4], 0.01, "overlapping", "unstable"),
        (three(0.01, 0.001), [1, 1, 1, 1], 0.01, "overlapping", "scattered"),
        (three(0.06, 0.9), [1, 1, 0.85], 0.05, "segments", "reproducible"),
        (three(0.06, 0.9), [1, 1, 0.7], 0.01, "segments", "shifting"),
        (three(0.06, 0.9), [1, 1, 1], 0.06, "none", "plain"),
        ([], [0.3, 0.3, 0.3], 0.01, "none", "shuffled"),
    ],
)
def test_the_verdict(splits, stability, cloud, structure, reason):
    found = judge(splits, np.array(stability), cloud)
    assert (found.structure, found.reason, found.cloud_p_value) == (structure, reason, cloud)
    assert (found.p_value <= 0.05) == (structure in ("separated", "overlapping"))


@pytest.mark.parametrize(
    ("cloud", "expected"), [(0.01, ("overlapping", 0.01)), (0.4, ("none", 0.4))]
)
def test_a_valley_under_another_distance_counts_only_in_a_table_that_is_not_plain(cloud, expected):
    found = judge(three(0.001, 0.001), np.ones(3), cloud, has_known_distance=False)
    assert (found.structure, found.p_value) == expected


@pytest.mark.parametrize(
    ("p_values", "smaller", "expected"),
    [
        ([0.02], [0.5], [0.02]),
        ([0.001], [0.005], [0.01]),  # the rim has ten places for so few rows
        ([0.01, 0.8], [0.25, 0.25], [0.02, 0.8]),
        ([0.03, 0.04], [0.25, 0.25], [0.04, 0.04]),
        ([0.001, 0.9, 0.9], [0.1, 0.4, 0.5], [0.01, 0.9, 0.9]),
    ],
)
def test_the_correction(p_values, smaller, expected):
    splits = [split([0], [1], p, smaller=share) for p, share in zip(p_values, smaller, strict=True)]
    assert [one.p_value for one in corrected(splits)] == pytest.approx(expected)


def test_a_split_without_a_valley_stays_if_one_below_it_has_one():
    assert with_those_below(three(0.01, 0.9)) == [0.01, 0.01]
    assert with_those_below(three(0.9, 0.01)) == [0.9, 0.01]


def test_the_nearer_neighbour_settles_a_tie_and_noise_has_no_vote():
    votes = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [-1, -1, -1, 1], [-1, -1, -1, -1]])
    assert majority(votes[1:], 2).tolist() == [0, 1, -1]
    assert majority(votes[:1, :2], 2).tolist() == [1]


def joining(splits):
    """The clusters a, b and c on a line, and a label "odd" on one row of c's region."""
    codes, regions = np.array([0, 1, 1, 1, 2, 2, 3]), np.array([0, 1, 1, 1, 2, 2, 2])
    tested = SimpleNamespace(table=np.c_[[0.0, 1, 1, 1, 5, 5, 5]])
    names = np.array(["a", "b", "c", "odd"])
    return Joining(
        tested, Regions(regions, np.arange(3), True), splits, names, codes, codes, np.copy
    )


@pytest.mark.parametrize(
    ("p_values", "labels"),
    [((0.9, 0.01), "bbbbccc"), ((0.01, 0.9), "abbbccc"), ((0.9, 0.9), "bbbbbbb")],
)
def test_joined_clusters_take_the_label_of_the_largest(p_values, labels):
    assert "".join(joining(three(*p_values)).labels(keeps_root=False)) == labels


def test_a_cluster_is_judged_by_its_own_weakest_valley():
    found = joining(three(0.01, 0.9)).of_clusters()
    assert found["p_value"].tolist() == [0.01, 0.9, 0.9, 1]
    assert found["is_separated"].tolist() == [True, False, False, False]
    assert found["nearest"].tolist() == ["b", "a", "b", "c"]


def test_the_table_starts_at_the_root_and_hangs_a_scattered_label_beside_its_host():
    table = joining(three(0.9, 0.01)).table()
    assert table["left"].tolist() == [["a", "b"], ["a"], ["c"]]
    assert table["right"].tolist() == [["c", "odd"], ["b"], ["odd"]]
    assert (table["size"].tolist(), table["p_value"].tolist()) == ([7, 4, 3], [0.01, 0.9, 1])
