import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import AgglomerativeClustering
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import (
    BregmanKMeans,
    InstabilityScalingDisplay,
    asymptotic_instability,
    instability_curve,
)

QUICK = {"sample_sizes": [50, 200], "n_resamples": 4, "random_state": 0}


def test_draws_the_curve_and_the_limit(X):
    model = BregmanKMeans(3, random_state=0)
    display = InstabilityScalingDisplay.from_estimator(model, X, **QUICK)
    assert not hasattr(model, "labels_")
    curve = instability_curve(model, X, **QUICK)
    assert_array_equal(display.instability_[0].get_xdata(), [50, 200])
    assert_array_equal(display.instability_[0].get_ydata(), curve.instability)
    assert_array_equal(display.scaled_instability_[0].get_ydata(), curve.scaled_instability)
    bars = [np.ptp(bar[:, 1]) / 2 for bar in display.scaled_instability_[2][0].get_segments()]
    assert_allclose(bars / curve.scaled_instability, curve.instability_se / curve.instability)
    assert display.limit_line_.get_ydata()[0] == asymptotic_instability(model.fit(X), X)
    assert display.ax_.get_yscale() == "log"


def test_a_selector_stands_for_its_choice_with_fresh_starts(pipeline, X):
    display = InstabilityScalingDisplay.from_estimator(pipeline, X, **QUICK)
    chosen = make_pipeline(StandardScaler(), BregmanKMeans(3, random_state=0))
    assert_array_equal(display.instability, instability_curve(chosen, X, **QUICK).instability)
    assert display.limit == pytest.approx(asymptotic_instability(chosen.fit(X), X), rel=0.05)


def test_no_limit_where_the_theory_gives_none(X):
    ward = InstabilityScalingDisplay.from_estimator(AgglomerativeClustering(3), X, **QUICK)
    assert ward.limit_line_ is None
    groups = np.arange(len(X)) // 2
    grouped = InstabilityScalingDisplay.from_estimator(BregmanKMeans(3), X, groups=groups, **QUICK)
    assert grouped.limit_line_ is None


def test_default_sizes_and_a_perfectly_stable_model(X):
    display = InstabilityScalingDisplay.from_estimator(BregmanKMeans(1), X.tolist(), n_resamples=2)
    assert_array_equal(display.sample_size, [28, 56, 112, 225, 450])
    assert display.limit == 0
    assert display.ax_.get_yscale() == "linear"


def test_a_second_model_shares_the_panels_and_differs_in_marker(X):
    curve = instability_curve(BregmanKMeans(3), X, **QUICK)
    first = InstabilityScalingDisplay(**curve).plot()
    second = InstabilityScalingDisplay(**curve, limit=50.0).plot(first.ax_)
    assert second.axes_ == first.axes_
    assert second.instability_[0].get_marker() != first.instability_[0].get_marker()
    assert second.axes_[1].get_ylim()[1] > 50
