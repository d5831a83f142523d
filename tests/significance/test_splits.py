"""The test of each split, and labels with noise or mistakes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_digits, make_circles
from sklearn.metrics import adjusted_rand_score

from sklearn_stability import StabilityKSelector, assess_clustering, switched_mass

from sample_data import simplex_blobs

X, Y = simplex_blobs([120, 100, 80])
NAMES = np.array(["a", "b", "c"], dtype=object)


def assess(X, labels):
    return assess_clustering(X, labels, n_resamples=4, random_state=0)


@pytest.fixture(scope="module")
def halved():
    """Cluster a, cut in two."""
    return assess(X, np.where((Y == 0) & (X[:, 1] > 0.5), "a2", NAMES[Y]))


def test_the_splits_are_a_tree_in_the_users_names(halved):
    splits = pd.DataFrame(halved.splits)
    assert sorted(splits["left"][0] + splits["right"][0]) == ["a", "a2", "b", "c"]
    assert (len(splits), splits["size"][0]) == (3, 300)
    assert_array_equal(splits["is_separated"], splits["p_value"] <= 0.05)
    needless = splits.loc[~splits["is_separated"], ["left", "right", "size"]]
    assert needless.to_numpy().tolist() == [[["a"], ["a2"], 120]]


def test_a_needless_split_is_joined_and_named(halved):
    assert_array_equal(halved.tested_labels, NAMES[Y])
    assert (halved.clusters["p_value"] <= 0.05).tolist() == [False, False, True, True]
    assert "Keep b, c. Join a + a2. That leaves 3" in " ".join(halved.summary().split())


def test_segments_keep_their_first_split_and_are_not_merged():
    close, y = simplex_blobs([300, 300], n_features=10, distance=2.6)
    halves = KMeans(2, random_state=0).fit_predict(close)
    quarters = 2 * halves + (close[:, 5] > 0)
    result = assess(close, quarters)
    assert (result.structure, result.splits["p_value"].min() > 0.05) == ("segments", True)
    assert_array_equal(result.merged_labels, quarters)
    assert len(set(result.tested_labels)) == 2
    assert adjusted_rand_score(y, result.tested_labels) > adjusted_rand_score(y, quarters)


def test_no_split_of_the_digits_is_more_significant_than_its_parent():
    digits = load_digits().data[:900]
    result = assess(digits, KMeans(22, random_state=0).fit_predict(digits))
    parent = {}
    for split in pd.DataFrame(result.splits).itertuples():
        assert split.p_value >= parent.get(split.left[0], 0)
        parent |= dict.fromkeys(split.left + split.right, split.p_value)
    assert (result.clusters["p_value"] >= [parent[label] for label in range(22)]).all()
    assert 10 <= len(set(result.tested_labels)) < 22


def test_the_order_of_the_rows_changes_nothing():
    rings, y = make_circles(400, noise=0.12, factor=0.4, random_state=0)
    labels, by_turns = 2 * y + (rings[:, 0] > 0), np.argsort(y).reshape(2, -1).T.ravel()
    one, other = assess(rings, labels), assess(rings[by_turns], labels[by_turns])
    assert_equal((one.clusters, one.splits), (other.clusters, other.splits))
    assert_array_equal(one.sample_stability[by_turns], other.sample_stability)


@pytest.mark.parametrize("seed", range(3))
def test_rows_called_noise_dig_no_valley(seed):
    square = np.random.default_rng(seed).random((400, 2))
    assert assess(square, HDBSCAN(10, copy=True).fit_predict(square)).structure == "none"


@pytest.mark.parametrize("mark", [-1, -2, -3, "-1", None])
def test_every_mark_of_noise_stays_noise(mark):
    result = assess(X, [mark] * 10 + list(NAMES[Y[10:]]))
    assert (result.structure, list(result.tested_labels[:10])) == ("separated", [mark] * 10)


@pytest.mark.parametrize("n_odd", [1, 25])
def test_a_scattered_label_costs_the_others_nothing(n_odd):
    result = assess(X, np.where(np.arange(300) < n_odd, "odd", NAMES[Y]))
    assert result.clusters["is_separated"].tolist() == [True, True, True, False]
    assert_array_equal(result.merged_labels, NAMES[Y])


def test_wrong_labels_bridge_no_gap():
    result = assess(X, np.where(np.arange(300) < 30, (Y + 1) % 3, Y))
    assert result.structure == "separated"
    assert switched_mass(result.merged_labels, Y) == pytest.approx(0.1)


def test_the_selector_and_the_assessment_give_one_verdict():
    found = set()
    for distance in 2.8, 3, 3.2, 3.6, 7:
        table, _ = simplex_blobs([150] * 3, distance=distance)
        selector = StabilityKSelector(k_values=[3], random_state=0).fit(table)
        found.add((selector.structure_, assess(table, selector.labels_).structure))
    assert found == {("segments",) * 2, ("overlapping",) * 2, ("separated",) * 2}


def test_labels_that_share_one_cluster_are_not_separated():
    X, y = simplex_blobs([150, 100, 100])
    labels = np.where(y == 0, 3 + np.arange(len(y)) % 3, y)
    labels[(y == 0) & (X[:, 1] > 1)] = 3
    found = assess_clustering(X, labels, random_state=0).clusters
    assert found["label"][found["is_separated"]].tolist() == [1, 2]
    assert (found["p_value"][2:] > 0.05).all()


@pytest.mark.parametrize("n_side", [2, 3])
def test_flat_clusters_that_touch_at_their_corners_have_valleys(n_side):
    rng = np.random.default_rng(0)
    y = rng.integers(n_side**2, size=350 * n_side**2)
    diamonds = rng.uniform(-1, 1, (len(y), 2)) @ np.array([[1, 1], [1, -1]])
    X = diamonds + 4.05 * np.column_stack(np.divmod(y, n_side))
    assert assess_clustering(X, y, random_state=0).structure == "separated"
    assert StabilityKSelector(random_state=0).fit(X).n_clusters_ == n_side**2
