import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from sklearn_stability import ClusterMapDisplay

from sample_data import simplex_blobs


def share_told_apart(display, classifier=None):
    """How many dots a classifier that knows only the picture puts in their clusters."""
    points, labels = display.coordinates, display.labels
    classifier = (classifier or LinearDiscriminantAnalysis()).fit(points[::2], labels[::2])
    return classifier.score(points[1::2], labels[1::2])


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array, pd.DataFrame])
def test_finds_clusters_behind_columns_of_more_spread(container):
    X, y = simplex_blobs([200] * 3, n_features=8)
    X[:, 3:] *= 100
    assert share_told_apart(ClusterMapDisplay.from_labels(container(X), y)) > 0.99


@pytest.mark.parametrize("copies", [1, 4])
def test_random_labels_of_a_wide_table_stay_mixed(copies):
    rng = np.random.default_rng(0)
    X, y = (own.repeat(copies, axis=0) for own in (rng.normal(size=(300, 900)), np.arange(300) % 2))
    assert share_told_apart(ClusterMapDisplay.from_labels(X, y)) < 0.65


def test_the_halves_of_one_cloud_have_no_gap():
    X = np.random.default_rng(0).normal(size=(2000, 30))
    display = ClusterMapDisplay.from_labels(X, KMeans(2, random_state=0).fit_predict(X))
    counts = np.histogram(display.coordinates[:, 0], [-1.5, -0.5, 0.5, 1.5])[0]
    assert counts.argmax() == 1


def test_a_category_that_goes_with_the_clusters_does_not_pile_them_up():
    X, y = simplex_blobs([100] * 3, distance=5)
    frame = pd.DataFrame(X).add_prefix("x").assign(plan=np.array(["a", "b", "c"])[y])
    display = ClusterMapDisplay.from_labels(frame, y)
    own = display.coordinates[display.labels == 0]
    assert (own.std(axis=0) > 0.05 * display.coordinates.std(axis=0)).all()
    assert "shaken" not in display.note


def test_rings_are_drawn_on_their_own_plane():
    rings, y = make_circles(800, factor=0.4, noise=0.03, random_state=0)
    X = np.column_stack([rings, np.random.default_rng(0).normal(0, 0.03, (800, 4))])
    assert share_told_apart(ClusterMapDisplay.from_labels(X, y), KNeighborsClassifier()) > 0.99


def test_two_columns_are_drawn_as_they_are():
    X, y = simplex_blobs([30, 20])
    display = ClusterMapDisplay.from_labels(X, y)
    for cluster, dots in enumerate(display.dots_):
        assert_allclose(np.sort(dots.get_offsets(), axis=0), np.sort(X[y == cluster], axis=0))


def test_equal_rows_do_not_hide_each_other():
    X = np.random.default_rng(0).integers(1, 6, (400, 2))
    display = ClusterMapDisplay.from_labels(X, X[:, 0] > 3)
    assert len(np.unique(display.coordinates, axis=0)) == 400
    assert_array_equal(display.coordinates[:, 0] > 3.5, display.labels)
    assert "shaken" in display.note


def test_a_large_table_is_thinned_but_keeps_its_rare_cluster():
    X, y = simplex_blobs([60_000, 30_000, 30])
    sizes = np.bincount(ClusterMapDisplay.from_labels(X, y).labels)
    assert_allclose(sizes, [3333, 1667, 10], atol=2)


def test_a_far_row_does_not_flatten_the_map():
    X, y = simplex_blobs([100] * 3)
    X[np.flatnonzero(y == 0)[:4]] = 1e9
    display = ClusterMapDisplay.from_labels(X, y)
    assert np.ptp(display.ax_.get_xlim()) < 10 * np.subtract(
        *np.quantile(display.coordinates[:, 0], [0.9, 0.1])
    )
    assert "Too far out" in display.note


@pytest.mark.parametrize(
    "X", [np.ones((40, 3)), np.arange(40.0)[:, None], np.arange(120.0).reshape(40, 3), np.eye(40)]
)
@pytest.mark.parametrize("labels", [[0] * 40, [0, 1] * 20, [-1] * 39 + [0], range(40)])
def test_degenerate_tables_and_labels_are_drawn(X, labels):
    display = ClusterMapDisplay.from_labels(X, list(labels))
    assert np.isfinite(display.coordinates).all()
    assert sum(len(dots.get_offsets()) for dots in display.dots_) == len(display.labels) > 0


def test_names_and_noise(texts_of):
    X, y = simplex_blobs([30, 30, 10])
    names = np.array([r"_$5_^ to \no{ $10", "loyal", None], dtype=object)
    display = pickle.loads(pickle.dumps(ClusterMapDisplay.from_labels(X, names[y])))
    assert [tag.get_text() for tag in display.tags_] == ["1", "2"]
    assert all(text in texts_of(display) for text in (names[0], "2 loyal", "Grey rows"))
