from dataclasses import replace
from itertools import combinations, pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics.cluster import contingency_matrix

from sklearn_stability import ClusterTreeDisplay, StabilityKSelector, assess_clustering


def tree_of(*layers, **options):
    stability = [np.ones(max(layer) + 1) for layer in layers]
    return ClusterTreeDisplay(labels=layers, cluster_stability=stability).plot(**options)


def layer_names(display):
    return [name.get_text() for name in display.ax_.get_yticklabels()]


def test_draws_the_selectors_labels_and_stabilities(pipeline):
    selector, display = pipeline[-1], ClusterTreeDisplay.from_estimator(pipeline)
    layers = [selector.labels_at(k) for k in range(1, 6)]
    for flow, (upper, lower) in zip(display.flows_, pairwise(layers), strict=True):
        assert_array_equal(flow, contingency_matrix(upper, lower))
    stability = np.concatenate([selector.cluster_stability_at(k) for k in range(1, 6)])
    assert_array_equal(display.nodes_.get_array(), stability)
    sizes = np.concatenate([np.bincount(layer) for layer in layers])
    assert np.corrcoef(display.nodes_.get_sizes(), sizes)[0, 1] == pytest.approx(1)
    assert layer_names(display)[2] == "k = 3\nchoice"


def test_lines_join_the_clusters_that_share_rows():
    upper, lower = [0, 0, 0, 0, 1, 1, 1, -1], [1, 1, 1, 0, 0, 0, -1, 0]
    display = tree_of(upper, lower)
    assert display.flows_[0].tolist() == [[1, 3], [2, 0]]
    nodes = display.nodes_.get_offsets().tolist()
    ends = [[nodes.index(end) for end in line.tolist()] for line in display.edges_.get_segments()]
    assert ends == [[0, 2], [0, 3], [1, 2]]
    assert np.argsort(display.edges_.get_linewidths()).tolist() == [0, 2, 1]
    assert layer_names(display) == ["k = 2\n12.5% noise"] * 2
    assert len(tree_of(upper, lower, min_share=0.3).edges_.get_segments()) == 2


def test_the_lines_of_nested_clusters_never_cross():
    rng, leaves = np.random.default_rng(0), np.repeat(np.arange(27), np.arange(27) + 5)
    display = tree_of(*(rng.permutation(27 // size)[leaves // size] for size in (27, 9, 3, 1)))
    assert len(display.edges_.get_segments()) == 3 + 9 + 27
    for first, second in combinations(display.edges_.get_segments(), 2):
        assert first[0, 1] != second[0, 1] or np.prod(first[:, 0] - second[:, 0]) >= 0


def test_thirty_clusters_are_shown_in_few_layers_with_room_for_each():
    centres = [[12 * row, 12 * column] for row in range(6) for column in range(5)]
    X, _ = make_blobs(1500, centers=centres, random_state=0)
    selector = StabilityKSelector(k_values=range(1, 35), n_resamples=4, random_state=0).fit(X)
    display = ClusterTreeDisplay.from_estimator(selector)
    counts = list(map(len, display.sizes_))
    assert len(counts) <= 9
    assert {1, 30, *selector.levels_} <= set(counts)
    assert counts[-1] > 30
    added = [(a, b) for a, b in pairwise(counts[:-1]) if not {a, b} <= set(selector.levels_)]
    assert all(b > 1.15 * a for a, b in added)
    display.figure_.canvas.draw()
    points = display.ax_.transData.transform(display.nodes_.get_offsets())
    radii = np.sqrt(display.nodes_.get_sizes()) / 2 * display.figure_.dpi / 72
    for a, b in combinations(range(len(points)), 2):
        assert np.hypot(*points[a] - points[b]) > radii[a] + radii[b]


def test_without_clusters_the_cuts_are_still_drawn(no_clusters, empty_search):
    display = ClusterTreeDisplay.from_estimator(no_clusters)
    assert list(map(len, display.sizes_)) == [1, 2, 3, 4, 5, 6]
    assert layer_names(display)[0] == "k = 1\nchoice"
    names = layer_names(ClusterTreeDisplay.from_estimator(empty_search))
    assert names == ["distance_threshold=2.5", "distance_threshold=1.5"]


def test_a_search_goes_from_few_clusters_to_many_and_skips_the_dropped(search):
    display = ClusterTreeDisplay.from_estimator(search)
    assert [name.split()[0] for name in layer_names(display)] == ["eps=1", "eps=0.2", "eps=0.07"]
    assert display.flows_[0].tolist() == [[150, 150]]
    assert display.choice == 1
    assert ClusterTreeDisplay.from_estimator(search, candidates=[3, 1]).choice is None


def test_a_layer_may_be_all_noise():
    display = tree_of([0, 0], [-1, -1], [0, 1])
    assert layer_names(display)[1] == "k = 0\n100.0% noise"
    assert len(display.nodes_.get_offsets()) == 3


def test_a_million_rows_with_narrow_labels():
    labels = (np.arange(10**6) % 100).astype(np.int8)
    assert_array_equal(tree_of(labels // 50, labels).flows_[0][1], np.repeat([0, 10**4], 50))


@pytest.mark.parametrize("as_table", [dict, pd.DataFrame, pl.DataFrame])
def test_labellings_from_elsewhere_keep_their_names(as_table, texts_of):
    columns = {"$a^$": ["T", "T", "T", "B", None], "fine": [70, 70, 80, 90, -1]}
    display = ClusterTreeDisplay.from_labels(as_table(columns))
    assert display.flows_[0].tolist() == [[0, 0, 1], [2, 1, 0]]
    at = display.nodes_.get_offsets().tolist()
    written = {text.get_text(): at.index(list(text.xy)) for text in display.ax_.texts}
    assert [written[name] for name in ("B", "T", "70", "80", "90")] == [0, 1, 2, 3, 4]
    assert "$a^$ 20.0% noise" in texts_of(display)
    assert display.figure_.axes == [display.ax_]


def test_labellings_are_the_columns_of_an_array_and_may_be_of_mixed_kinds():
    rows = [[-1, 0, "a"], [-2, 0, 1], [-1, 0, 1], [-3, 1, np.nan]]
    for table in rows, np.array(rows, dtype=object):
        sizes = ClusterTreeDisplay.from_labels(table).sizes_
        assert [layer.tolist() for layer in sizes] == [[], [3, 1], [1, 2]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [0, 1], "b": [0]}, r"equally long columns; got the lengths \[1, 2\]"),
        ({}, "one or more"),
        ("leiden", "a table of rows and columns; got 'leiden'"),
        ([[-1], [-1]], "at least one cluster"),
    ],
)
def test_bad_labellings(table, message):
    with pytest.raises(ValueError, match=message):
        ClusterTreeDisplay.from_labels(table)
    assert not plt.get_fignums()


def test_splits_worked_by_hand():
    splits = {
        "left": [[0, 2], [0], [1]],
        "right": [[1, 3], [2], [3]],
        "p_value": [0.005, 0.05, 0.4],
        "is_separated": [True, False, False],
    }
    display = ClusterTreeDisplay(
        labels=[[0, 1, 1, 2, 3]], cluster_stability=[[1, 1, 1, 1]], splits=splits
    ).plot()
    assert display.nodes_.get_offsets().tolist() == [[0, 0], [0, 2], [0, 1], [0, 3]]
    assert display.edges_.get_segments()[0].tolist() == [[-1, 0.5], [-2, 0.5], [-2, 2.5], [-1, 2.5]]
    written = {text.get_text(): text.get_position() for text in display.p_value_texts_}
    assert written == {"0.005": (-2, 1.5), "0.05": (-1, 0.5), "0.4": (-1, 2.5)}
    key = [line.get_linewidth() for line in display.ax_.get_legend().get_lines()]
    assert list(display.edges_.get_linewidths()) == key


def test_an_assessment_is_drawn_under_its_own_names(texts_of):
    X = np.random.default_rng(0).normal(size=(401, 2)) + np.repeat([0, 20], [300, 101])[:, None]
    names = np.where(X[:, 0] > 10, "m $far^$", np.where(X[:, 0] < 0, "left", "right")).astype(
        object
    )
    names[-1] = None
    assessment = assess_clustering(X, names, n_references=99, random_state=0)
    display = ClusterTreeDisplay.from_assessment(assessment)
    rows = dict(zip(layer_names(display), display.ax_.get_yticks(), strict=True))
    left = np.sum(X[:, 0] < 0)
    assert rows == {f"left ({left})": 0, f"right ({300 - left})": 1, r"m \$far^\$ (100)": 2}
    p_values = [float(text.get_text()) for text in display.p_value_texts_]
    assert p_values == pytest.approx(assessment.splits["p_value"], rel=0.05)
    assert [dashes is None for _, dashes in display.edges_.get_linestyles()] == [True, False]
    assert_array_equal(display.nodes_.get_array(), assessment.clusters["stability"])
    assert assessment.splits["left"][0] == ["left", "right"]
    renamed = ClusterTreeDisplay.from_assessment(assessment, display_labels=list("ABC"))
    assert "B (100)" in texts_of(renamed)
    with pytest.raises(ValueError, match="no splits to draw"):
        ClusterTreeDisplay.from_assessment(replace(assessment, splits={}))
    with pytest.raises(TypeError, match="must be a ClusterAssessment; got dict"):
        ClusterTreeDisplay.from_assessment(assessment.splits)


def test_bad_options(pipeline, search):
    for estimator, options, message in [
        (pipeline, {"candidates": [2, 9]}, "one of the candidates"),
        (search, {"candidates": [0]}, "was dropped"),
        (search, {"candidates": []}, "at least one cluster"),
        (pipeline, {"min_share": 10}, "between 0 and 1; got 10"),
    ]:
        with pytest.raises(ValueError, match=message):
            ClusterTreeDisplay.from_estimator(estimator, **options)
    assert not plt.get_fignums()
