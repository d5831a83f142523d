import pickle
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

from sklearn_stability import (
    ClusterStabilityDisplay,
    ClusterTreeDisplay,
    ConsensusDisplay,
    StabilityCurveDisplay,
    StabilityKSelector,
    assess_clustering,
)

DISPLAYS = [StabilityCurveDisplay, ClusterStabilityDisplay, ClusterTreeDisplay, ConsensusDisplay]


def half_lengths(errorbar):
    return [np.ptp(segment[:, 1]) / 2 for segment in errorbar[2][0].get_segments()]


def test_curve_draws_the_results(pipeline, X):
    results = pipeline[-1].results_
    display = StabilityCurveDisplay.from_estimator(pipeline, X)
    assert_array_equal(display.evidence_[0].get_xdata(), [2, 3, 4, 5])
    assert_array_equal(display.evidence_[0].get_ydata(), results["evidence"][1:])
    assert_allclose(half_lengths(display.evidence_), results["evidence_se"][1:], atol=1e-12)
    assert_array_equal(display.instability_[0].get_ydata(), results["instability"])
    assert_allclose(half_lengths(display.instability_), results["instability_se"], atol=1e-12)
    assert_array_equal(display.worst_cluster_.get_ydata(), results["worst_cluster_instability"])
    (second,) = results["k"][results["rank"] == 2]
    assert [line.get_xdata()[0] for line in display.choice_] == [3, 3]
    assert [line.get_xdata()[0] for line in display.runner_up_] == [second, second]


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        ("clusters", "Clusters found"),
        ("no_clusters", "No clusters"),
        ("ambiguous", "Ambiguous"),
        ("range_too_small", "More clusters"),
    ],
)
def test_curve_states_the_verdict(pipeline, verdict, words):
    display = StabilityCurveDisplay(results=pipeline[-1].results_, verdict=verdict).plot()
    assert display.ax_.get_title().startswith(words)


def test_one_candidate():
    X = np.random.default_rng(0).normal(size=(200, 2))
    selector = StabilityKSelector(k_values=[1], random_state=0).fit(X)
    curve = StabilityCurveDisplay.from_estimator(selector)
    curve.figure_.canvas.draw()
    assert curve.runner_up_ == []
    assert curve.ax_.get_title() == "No clusters found: k = 1"
    clusters = ClusterStabilityDisplay.from_estimator(selector)
    assert clusters.ax_.get_title() == "0 of 1 cluster and 0 of 200 rows are doubtful"


def test_clusters_draws_the_selector(pipeline):
    display = ClusterStabilityDisplay.from_estimator(pipeline)
    assert_array_equal([bar.get_height() for bar in display.bars_], pipeline[-1].cluster_stability_)
    assert_array_equal(display.sample_stability, pipeline[-1].sample_stability_)


def test_doubtful_clusters_and_rows_stand_out_and_noise_is_left_out():
    display = ClusterStabilityDisplay(
        cluster_stability=[0.95, 0.6],
        sample_stability=[1, 1, 1, 0.8, 0.35, 0.9, 0.1],
        labels=[0, 0, 0, 0, 1, 1, -1],
    ).plot()
    assert [bool(bar.get_hatch()) for bar in display.bars_] == [False, True]
    assert display.doubtful_rows_.get_offsets().tolist() == [[1, 0.35]]
    assert display.firm_rows_.get_offsets().tolist() == [[0, 0.8], [0, 1], [1, 0.9]]
    single, triple, other_single = display.firm_rows_.get_sizes()
    assert triple > single == other_single
    assert display.ax_.get_title() == "1 of 2 clusters and 1 of 6 rows are doubtful"
    assert display.plot(threshold=0.5).ax_.get_title().startswith("0 of 2 clusters")


def test_a_million_rows_in_fifty_clusters_stay_legible():
    rng = np.random.default_rng(0)
    display = ClusterStabilityDisplay(
        cluster_stability=rng.random(50),
        sample_stability=rng.random(10**6),
        labels=rng.integers(50, size=10**6).astype(np.int8),
    ).plot()
    assert len(display.firm_rows_.get_offsets()) == 50 * 21
    display.figure_.canvas.draw()
    boxes = [label.get_window_extent() for label in display.ax_.get_xticklabels()]
    assert len(boxes) == 50
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_bad_cluster_options(pipeline):
    with pytest.raises(ValueError, match="each of the 3 clusters; got 2"):
        ClusterStabilityDisplay.from_estimator(pipeline, display_labels=["a", "b"])
    with pytest.raises(ValueError, match="between 0 and 1; got 80"):
        ClusterStabilityDisplay.from_estimator(pipeline, threshold=80)
    assert not plt.get_fignums()


@pytest.mark.parametrize("display", DISPLAYS)
def test_needs_a_fitted_selector(display):
    with pytest.raises(NotFittedError):
        display.from_estimator(StabilityKSelector())
    with pytest.raises(TypeError, match=r"StabilityKSelector.*got KMeans"):
        display.from_estimator(KMeans())


@pytest.mark.parametrize("display", DISPLAYS)
@pytest.mark.parametrize("chooser", ["no_clusters", "empty_search"])
def test_every_display_says_when_there_are_no_clusters(display, chooser, request, texts_of):
    drawn = display.from_estimator(request.getfixturevalue(chooser))
    assert drawn.ax_.has_data()
    assert "No clusters found: k = 1" in texts_of(drawn)


def test_clusters_draws_a_search_without_its_noise(search):
    display = ClusterStabilityDisplay.from_estimator(search)
    assert_array_equal([bar.get_height() for bar in display.bars_], search.cluster_stability_)
    assert [name.get_text() for name in display.ax_.get_xticklabels()] == ["0\n(150)", "1\n(150)"]


@pytest.mark.parametrize("method", ["from_assessment", "from_estimator"])
def test_clusters_draws_an_assessment_under_its_names(method, texts_of):
    X = np.random.default_rng(0).normal(size=(401, 2)) + np.repeat([0, 20], [300, 101])[:, None]
    names = np.where(X[:, 0] > 10, "$far^$", np.where(X[:, 0] < 0, "left", "right")).astype(object)
    names[-1] = None
    assessment = assess_clustering(X, names, n_references=19, random_state=0)
    draw = getattr(ClusterStabilityDisplay, method)
    display = draw(assessment)
    assert_array_equal(
        [bar.get_height() for bar in display.bars_], assessment.clusters["stability"]
    )
    said = texts_of(display)
    assert "$far^$ (100)" in said
    assert f"left ≈ right ({np.sum(X[:, 0] < 0)})" in said
    assert "of 400 rows" in said
    assert assessment.finding in said
    assert "C ≈ B" in texts_of(draw(assessment, display_labels=["A", "B", "C"]))


def test_stable_pieces_of_one_body_are_not_shown_as_real(noise, texts_of):
    assessment = assess_clustering(noise, noise[:, 0] > 0.5, n_references=19, random_state=0)
    assert "shows no clusters" in texts_of(ClusterStabilityDisplay.from_assessment(assessment))
    with pytest.raises(TypeError, match="must be a ClusterAssessment; got KMeans"):
        ClusterStabilityDisplay.from_assessment(KMeans())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["selector", "selector_no_clusters", "selector_precomputed"])
def test_a_selector_of_the_first_format_draws_what_it_has(name):
    stored = Path(__file__).parents[1] / "stored" / "format_1" / f"{name}.pkl"
    selector = pickle.loads(stored.read_bytes())[0]
    curve = StabilityCurveDisplay.from_estimator(selector)
    assert np.isnan(curve.score_[0].get_ydata()).all()
    assert_array_equal(curve.evidence_[0].get_ydata(), selector.results_["evidence"][1:])
    tree = ClusterTreeDisplay.from_estimator(selector)
    assert len(tree.nodes_.get_offsets()) == selector.results_["k"].sum()
    assert len(ClusterStabilityDisplay.from_estimator(selector).bars_) == selector.n_clusters_
    with pytest.raises(ValueError, match="fit it again"):
        ConsensusDisplay.from_estimator(selector)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["selector", "selector_no_clusters", "search", "search_free"])
def test_an_estimator_of_the_second_format_takes_the_released_arguments(name):
    stored = Path(__file__).parents[1] / "stored" / "format_2" / f"{name}.pkl"
    fitted = pickle.loads(stored.read_bytes())[0]
    names, common = list("abcdefgh"[: fitted.n_clusters_]), {"name": "Stored", "ax": None}
    curve = StabilityCurveDisplay.from_estimator(fitted, None, param_name=None, **common)
    tree = ClusterTreeDisplay.from_estimator(fitted, min_share=0, colorbar=False, **common)
    matrix = ConsensusDisplay.from_estimator(fitted, display_labels=names, **common)
    bars = ClusterStabilityDisplay.from_estimator(fitted, display_labels=names, threshold=0.5)
    for display in curve, tree, matrix:
        assert re.fullmatch(f"Stored\n.*: k = {fitted.n_clusters_}", display.ax_.get_title())
    assert len(tree.sizes_[tree.choice]) == fitted.n_clusters_
    assert len(matrix.consensus_) == len(fitted.labels_)
    assert_array_equal([bar.get_height() for bar in bars.bars_], fitted.cluster_stability_)
