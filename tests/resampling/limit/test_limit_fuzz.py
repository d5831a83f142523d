"""Odd input gives `KernelKMeans` and `asymptotic_instability` a valid result or a clear error."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from sklearn_stability import BregmanKMeans, KernelKMeans, asymptotic_instability

from refusals import valid_or_refused

pytestmark = pytest.mark.filterwarnings("ignore")

LAYOUTS = [np.asarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[::-1, ::2]]
FAMILIES = [
    BregmanKMeans(),
    BregmanKMeans(divergence="kl"),
    BregmanKMeans(divergence="itakura_saito"),
    BregmanKMeans(divergence="mahalanobis"),
    KernelKMeans(),
    KernelKMeans(kernel="poly"),
    KMeans(),
    *(GaussianMixture(covariance_type=kind) for kind in ("full", "tied", "diag", "spherical")),
]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    shape = draw(st.sampled_from([1, 2, 5, 40, 200])), draw(st.sampled_from([1, 2, 3, 9]))
    X = draw(st.sampled_from([rng.normal, rng.exponential, rng.poisson]))(size=shape).astype(float)
    X = X * draw(st.sampled_from([1, 1, 1, 0, 1e-9, 1e9, 1e-200, 1e200]))
    X += draw(st.sampled_from([0, 0, 1, 1.7e9]))
    X[0, 0] = draw(st.sampled_from([X[0, 0]] * 6 + [1e15, 1e300, np.nan, np.inf]))
    with np.errstate(all="ignore"):
        X = X.astype(draw(st.sampled_from([np.float64, np.float64, np.float32, np.int16, bool])))
    X = draw(st.sampled_from(LAYOUTS))(X)
    X.flags.writeable = False
    return draw(st.sampled_from([np.asarray, np.asarray, sparse.csr_array, sparse.csc_matrix]))(X)


@given(
    X=tables(),
    k=st.integers(1, 4),
    kernel=st.sampled_from(["rbf", "laplacian", "linear", "poly", "cosine", "chi2", "sigmoid"]),
    n_components=st.sampled_from([None, 1, 7]),
)
def test_kernel_kmeans(X, k, kernel, n_components):
    model = KernelKMeans(k, kernel=kernel, n_components=n_components, random_state=0)
    with valid_or_refused():
        model.fit(X)
        assert set(model.labels_) <= set(range(k))
        assert_array_equal(model.predict(X), model.labels_)
        assert (model.transform(X) >= 0).all()


@given(X=tables(), k=st.integers(1, 4), model=st.sampled_from(FAMILIES))
def test_asymptotic_instability(X, k, model):
    name = "n_components" if isinstance(model, GaussianMixture) else "n_clusters"
    model = clone(model).set_params(random_state=0, **{name: k})
    try:
        model.fit(X)
    except (ValueError, TypeError):
        # X then meets a model of other rows.
        model.fit(np.random.default_rng(0).uniform(1, 2, (50, X.shape[1])))
    with valid_or_refused():
        assert 0 <= asymptotic_instability(model, X) < np.inf
