"""Normal mixtures, against scikit-learn's from the same start."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from sklearn_stability import NormalMixture, switched_mass
from sklearn_stability._kernels._mixtures import fit_mixtures, log_densities

from sample_data import simplex_blobs

WINES = np.ascontiguousarray(scale(load_wine().data))
KINDS = pytest.mark.parametrize("kind", ["tied", "full"])


@KINDS
def test_the_kernel_takes_the_steps_of_scikit_learn(kind):
    ks = [1, 2, 3, 5]
    starts = np.array(
        [KMeans(k, n_init=1, random_state=0).fit_predict(WINES) for k in ks], np.int32
    )
    ridge, ones = np.full(13, 0.01), np.ones(len(WINES))
    *fits, likelihoods, n_iter = fit_mixtures(
        WINES, ones, starts, ks, kind == "tied", ridge, 100, 1e-3
    )
    parts = zip(*(np.split(part, np.cumsum(ks)[:-1]) for part in fits), strict=True)
    for k, (shares, means, spreads), likelihood, count in zip(
        ks, parts, likelihoods, n_iter, strict=True
    ):
        peer = GaussianMixture(k, covariance_type=kind, reg_covar=0.01, random_state=0).fit(WINES)
        assert (count, likelihood) == (peer.n_iter_, pytest.approx(peer.lower_bound_, abs=1e-4))
        assert_allclose(shares, peer.weights_, atol=1e-4)
        assert_allclose(means, peer.means_, atol=1e-3)
        assert_allclose(spreads, np.broadcast_to(peer.covariances_, spreads.shape), atol=1e-3)
        expected = [
            np.log(w) + multivariate_normal(m, s).logpdf(WINES)
            for w, m, s in zip(shares, means, spreads, strict=True)
        ]
        assert_allclose(log_densities(WINES, shares, means, spreads), expected, rtol=1e-4)


@KINDS
def test_weights_equal_repeats_in_the_kernel(kind):
    times, start = np.arange(len(WINES)) % 3 + 1, (WINES[:, 0] > 0).astype(np.int32)
    settings = [2], kind == "tied", np.full(13, 0.01), 5, 0
    weighted = fit_mixtures(WINES, times * 1.0, start[None], *settings)
    repeated = fit_mixtures(
        WINES.repeat(times, 0), np.ones(times.sum()), start.repeat(times)[None], *settings
    )
    for one, other in zip(weighted, repeated, strict=True):
        assert_allclose(one, other, atol=1e-4)


def test_the_kernel_refuses_a_start_that_is_out_of_range():
    with pytest.raises(ValueError, match=r"\[0, k\)"):
        fit_mixtures(
            np.eye(2), np.ones(2), np.array([[0, 2]], np.int32), [2], True, np.ones(2), 1, 0
        )


@KINDS
def test_the_results_are_in_the_users_units(kind):
    X, y = simplex_blobs([150, 100, 50])
    X = X * [1, 1, 1.5] + 1e6
    model = NormalMixture(3, covariance_type=kind, random_state=0).fit(X)
    assert_array_equal(model.labels_, y)
    assert_allclose(model.means_, [X[y == c].mean(axis=0) for c in range(3)], atol=1e-3, rtol=0)
    parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
    densities = np.array([w * multivariate_normal(m, s).pdf(X) for w, m, s in parts]).T
    assert_allclose(model.predict_proba(X), densities / densities.sum(1, keepdims=True), atol=1e-9)
    assert model.score(X) == pytest.approx(np.log(densities.sum(axis=1)).mean())


@KINDS
def test_flags_counts_and_copies_collapse_no_cluster(kind):
    (X, y), rng = simplex_blobs([150] * 3, distance=7), np.random.default_rng(0)
    table = np.c_[X, X[:, 0], rng.random(450) < 0.1, rng.poisson(0.5, 450), np.ones(450)]
    model = NormalMixture(3, covariance_type=kind, random_state=0).fit(table)
    assert switched_mass(model.labels_, y) < 0.01
    assert model.covariances_[:, [4, 5], [4, 5]].min() >= 1 / 12


def test_given_means_lead_to_the_optimum_that_k_means_misses():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 2)) * [20, 0.3] + np.c_[0 * y, 4 * y]
    assert switched_mass(NormalMixture(random_state=0).fit_predict(X), y) > 0.3
    assert switched_mass(NormalMixture(means_init=[[0, 0], [0, 4]]).fit_predict(X), y) == 0
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        NormalMixture(means_init=[[0, 0]]).fit(X)
    far = NormalMixture(means_init=[[0, 0], [0, 1e3]]).fit(X)
    assert far.predict_proba(X)[:, 0] == pytest.approx(1, abs=1e-6)
