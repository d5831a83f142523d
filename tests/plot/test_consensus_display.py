import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

from sklearn_stability import ConsensusDisplay, StabilityKSelector
from sklearn_stability.selection._base import resampled_labels

from sample_data import simplex_blobs


def tick_names(display):
    return [name.get_text() for name in display.ax_.get_yticklabels()]


def rows_of(chooser, display):
    """The positions in X of the rows, as they are drawn."""
    return resampled_labels(chooser, chooser.n_clusters_)[0][display.order_]


def test_matches_a_count_over_all_pairs():
    rng = np.random.default_rng(0)
    fits, labels = rng.integers(-1, 3, (7, 30)), rng.integers(-1, 3, 30)
    display = ConsensusDisplay(resample_labels=fits, labels=labels).plot()
    order = display.order_
    counted = [[sum(fit[a] == fit[b] != -1 for fit in fits) / 7 for b in order] for a in order]
    assert_allclose(display.image_.get_array(), counted)
    assert_allclose(display.consensus_, counted)
    assert sorted(order) == list(range(30))
    assert labels[order].tolist() == sorted(labels, key=lambda label: (label < 0, label))
    assert tick_names(display) == ["0", "1", "2", "noise"]


def test_rows_that_leave_a_cluster_together_lie_together():
    leaves = np.arange(20) % 2
    display = ConsensusDisplay(resample_labels=[leaves, 0 * leaves], labels=0 * leaves).plot()
    assert np.count_nonzero(np.diff(leaves[display.order_])) == 1


def test_a_large_table_shows_its_true_clusters_in_little_memory():
    X, y = simplex_blobs([30_000, 20_000, 10_000], distance=16)
    selector = StabilityKSelector(k_values=[3], sample_size=300, random_state=0).fit(X)
    ax = plt.subplot()
    tracemalloc.start()
    display = ConsensusDisplay.from_estimator(selector, display_labels=["a", "b", "c"], ax=ax)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    truth = y[rows_of(selector, display)]
    assert_array_equal(display.consensus_, truth[:, None] == truth)
    assert tick_names(display) == ["a", "b", "c"]


def test_a_search_with_noise(search):
    display = ConsensusDisplay.from_estimator(search, colorbar=False)
    labels = search.labels_[rows_of(search, display)]
    assert labels.tolist() == [0] * 150 + [1] * 150 + [-1]
    assert display.consensus_[:150, :150].mean() > 0.9 > 0.1 > display.consensus_[:150, 150:].mean()
    assert display.figure_.axes == [display.ax_]


def test_one_cluster_is_explained(no_clusters, texts_of):
    assert "all rows always fall together" in texts_of(ConsensusDisplay.from_estimator(no_clusters))


@pytest.mark.parametrize("sizes", [[30] * 30, [900, *[2] * 29]])
def test_the_names_of_thirty_clusters_do_not_collide(sizes):
    labels = np.repeat(np.arange(30), sizes)
    display = ConsensusDisplay(resample_labels=[labels], labels=labels).plot()
    display.figure_.canvas.draw()
    assert (len(tick_names(display)) == 30) == (sizes[0] == 30)
    for names in display.ax_.get_xticklabels(), display.ax_.get_yticklabels():
        boxes = [name.get_window_extent() for name in names]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_cluster_without_a_row_among_those_shown_keeps_the_names_in_place():
    names = ["a", "b", "c", "d"]
    display = ConsensusDisplay(resample_labels=[[0, 1]], labels=[0, 2], display_labels=names)
    assert tick_names(display.plot()) == ["a", "c"]


def key_of(display):
    legend = display.ax_.get_legend()
    pairs = zip(legend.get_texts(), legend.get_patches(), strict=True)
    return {text.get_text(): patch.get_facecolor() for text, patch in pairs}


@pytest.fixture(scope="module")
def nested():
    """More rows than are shown, in two pairs of clusters."""
    X, y = make_blobs(1200, centers=[[0, 0], [0, 12], [60, 0], [60, 12]], random_state=0)
    return StabilityKSelector(k_values=range(1, 6), random_state=0).fit(X), y


def test_shows_any_of_the_levels(nested):
    selector, y = nested
    for k, truth in (2, y // 2), (4, y):
        display = ConsensusDisplay.from_estimator(selector, k=k)
        shown = truth[rows_of(selector, display)]
        assert_array_equal(display.consensus_, shown[:, None] == shown)
        assert len(tick_names(display)) == k
        assert display.ax_.get_title().endswith(f"k = {k}")
    with pytest.raises(ValueError, match=r"only for k in .* got k=9"):
        ConsensusDisplay.from_estimator(selector, k=9)


@pytest.mark.parametrize("as_table", [dict, pd.DataFrame, pl.DataFrame])
def test_each_row_has_the_colours_of_its_own_traits(nested, as_table):
    selector, y = nested
    kinds, amounts = np.array(["a", "b", "c", None])[y], np.arange(1200.0) ** 3
    traits = as_table({"kind": kinds.tolist(), "amount": amounts})
    display = ConsensusDisplay.from_estimator(selector, annotations=traits)
    rows, key = rows_of(selector, display), key_of(display)
    kind, amount = (image.get_array()[:, 0] for image in display.annotation_images_.values())
    assert len({key[name] for name in ("a", "b", "c", "missing")}) == 4
    assert_allclose(kind, [key[name or "missing"] for name in kinds[rows]])
    ranks = amounts[rows].argsort().argsort() / (len(rows) - 1)
    assert_allclose(amount, plt.colormaps["viridis"](ranks), atol=0.02)
    assert_allclose(key[f"{amounts[rows].max():.5g}"], amount[ranks.argmax()])


@pytest.mark.parametrize(
    ("values", "entries"),
    [
        (np.arange(20) % 3 - 1, ["-1", "0", "1"]),
        (pd.Series([True, pd.NA] * 10, name="_$a^$"), [r"_\$a^\$", "True", "missing"]),
        (pd.Series(pd.date_range("2024", periods=20)), ["2024-01-20", "2024-01-11", "2024-01-01"]),
        (list("abcdefghijklmnopqrst"), [*"abcdefghijklmnopqr", "2 others"]),
        ([np.nan] * 20, ["missing"]),
    ],
)
def test_the_legend_of_one_trait(values, entries):
    labels = np.arange(20) // 10
    display = ConsensusDisplay(resample_labels=[labels], labels=labels, annotations=values).plot()
    display.figure_.canvas.draw()
    assert list(key_of(display)) == entries


def test_bad_options(pipeline, search):
    with pytest.raises(ValueError, match=r"columns of 900 rows, as X had; got the lengths \[2\]"):
        ConsensusDisplay.from_estimator(pipeline, annotations=["a", "b"])
    with pytest.raises(ValueError, match=r"only for k in \[2\]; got k=5"):
        ConsensusDisplay.from_estimator(search, k=5)
    with pytest.raises(ValueError, match="each of the 3 clusters; got 4"):
        ConsensusDisplay.from_estimator(pipeline, display_labels=list("abcd"))
    with pytest.raises(ValueError, match=r"shape \(n_fits, 3\).*got \(1, 2\)"):
        ConsensusDisplay(resample_labels=[[0, 1]], labels=[0, 1, 1]).plot()
    assert not plt.get_fignums()
