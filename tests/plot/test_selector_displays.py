import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

from sklearn_stability import ClusterStabilityDisplay, StabilityCurveDisplay, StabilityKSelector

DISPLAYS = [StabilityCurveDisplay, ClusterStabilityDisplay]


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
