"""Resampling and the one-fit limit measure the same thing, and obey the square-root law."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.mixture import GaussianMixture

from sklearn_stability import (
    BregmanKMeans,
    KernelKMeans,
    asymptotic_instability,
    estimate_instability,
    instability_curve,
)

from sample_data import simplex_blobs

TOUCHING, _ = simplex_blobs([20_000] * 3, distance=4)
FAMILIES = {
    "centroids": BregmanKMeans(3),
    "kernel": KernelKMeans(3, kernel="poly", degree=2, coef0=20.0),
    "mixture": GaussianMixture(3, covariance_type="spherical", tol=1e-7),
}


@pytest.mark.parametrize("sampling", ["subsample", "disjoint", "bootstrap", "independent"])
@pytest.mark.parametrize("family", FAMILIES)
def test_resampling_agrees_with_the_limit(family, sampling):
    model = clone(FAMILIES[family]).set_params(random_state=0)
    resampled = estimate_instability(
        model, TOUCHING, sample_size=1000, n_resamples=40, sampling=sampling, random_state=0
    )
    limit = asymptotic_instability(model.fit(TOUCHING), TOUCHING)
    assert resampled.scaled_instability == pytest.approx(limit, rel=0.15)


@pytest.mark.slow
def test_sixteen_times_the_rows_give_a_quarter_of_the_instability():
    X = np.random.default_rng(0).random((60_000, 1))
    curve = instability_curve(
        BregmanKMeans(2), X, sample_sizes=[250, 4000], n_resamples=150, random_state=0
    )
    assert curve.instability[0] / curve.instability[1] == pytest.approx(4, rel=0.2)
    assert curve.scaled_instability == pytest.approx(1 / np.sqrt(3 * np.pi), rel=0.15)
