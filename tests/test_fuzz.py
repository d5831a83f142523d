"""Odd shapes, dtypes, strides and values give a valid result, or an error that names the cause."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import sparse
from sklearn.cluster import DBSCAN, AgglomerativeClustering

import sklearn_stability as sks

from refusals import valid_or_refused

pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = st.sampled_from(["f8", ">f8", "f4", "f2", "i8", "u1", "?"]).map(np.dtype)
LAYOUTS = [np.asarray, np.asfortranarray, lambda X: X[::-1], lambda X: np.repeat(X, 2, axis=0)[::2]]


@st.composite
def tables(draw):
    dtype = draw(DTYPES)
    shape = draw(st.tuples(st.integers(12, 60), st.integers(1, 5)))
    if draw(st.booleans()):
        shape = draw(
            st.tuples(st.integers(0, 60), st.just(shape[1])) | npst.array_shapes(min_side=0)
        )
    finite = {"allow_nan": False, "allow_infinity": False} if draw(st.integers(0, 9)) else {}
    X = draw(npst.arrays(dtype, shape, elements=finite))
    if draw(st.booleans()):  # odd values among ordinary ones
        rng = np.random.default_rng(draw(st.integers(0, 99)))
        ordinary = rng.normal(size=shape) + 9 * rng.integers(1, 4, size=shape)
        X = np.where(rng.random(shape) < 0.05, X, ordinary.astype(dtype)).astype(dtype)
    X = draw(st.sampled_from(LAYOUTS))(X)
    X.flags.writeable = False
    if X.ndim == 2 and dtype in ("f8", "f4", "i8") and not draw(st.integers(0, 3)):
        return sparse.csr_array(X)
    return X


@st.composite
def tables_with_weights(draw):
    X = draw(tables())
    weights = npst.arrays(float, X.shape[0], elements=st.sampled_from([1, 0, 2.5, 1e-300, 1e300]))
    return X, draw(st.none() | weights)


@given(
    tables_with_weights(),
    st.integers(1, 6),
    st.sampled_from(["squared_euclidean", "kl", "itakura_saito", "mahalanobis"]),
)
def test_bregman_k_means(data, k, divergence):
    X, weight = data
    with valid_or_refused():
        model = sks.BregmanKMeans(k, divergence=divergence, random_state=0)
        assert set(model.fit_predict(X, sample_weight=weight)) <= set(range(k))
        assert np.isfinite(model.cluster_centers_).all()
        assert model.inertia_ >= 0
        assert (model.transform(X) >= 0).all()
        assert 1 >= sks.stability_scorer(model, X, sample_weight=weight) - 1e-9 >= -2


@given(
    tables_with_weights(),
    st.sampled_from([None, AgglomerativeClustering(), sks.BregmanKMeans(n_init=1)]),
    st.sampled_from(["subsample", "disjoint", "bootstrap"]),
    st.sampled_from([None, [2, 3], [1, 50]]),
    st.integers(0, 5),
)
def test_selector(data, estimator, sampling, k_values, group_size):
    X, weight = data
    is_ward = isinstance(estimator, AgglomerativeClustering)
    # Ward overflows on such values by itself, with an error of SciPy's.
    assume(not is_ward or not (abs(X.astype(float)) > 1e150).sum())
    params = {} if is_ward else {"sample_weight": weight}
    groups = np.arange(X.shape[0]) // group_size if group_size else None
    selector = sks.StabilityKSelector(
        estimator, k_values=k_values, n_resamples=4, sampling=sampling, random_state=0
    )
    with valid_or_refused():
        selector.fit(X, groups=groups, **params)
        k, results = selector.n_clusters_, selector.results_
        assert set(selector.labels_) | set(selector.predict(X)) <= set(range(k))
        assert results["k"][results["rank"] == 1] == k
        assert all(np.isfinite(results[name]).all() for name in ("instability", "evidence"))
        for stability in selector.cluster_stability_, selector.sample_stability_:
            assert 0 <= stability.min() <= stability.max() <= 1 + 1e-12
        assert len(selector.labels_at(results["k"][-1])) == X.shape[0]
        assert f"k = {k}" in " ".join(selector.summary().split())
        assert 0 <= selector.score(X) <= np.log(k) + 1e-9
        assert k in selector.levels_
        assert len(selector.levels_) <= 3
        assert_consistent(selector, may_be_one=1 in results["k"])


def assert_consistent(chooser, may_be_one=True):
    assert (
        len(set(chooser.labels_) - {-1}) == chooser.n_clusters_ == len(chooser.cluster_stability_)
    )
    assert (chooser.structure_ == "none") == (chooser.verdict_ == "no_clusters")
    assert chooser.verdict_ != "clusters" or chooser.structure_ == "separated"
    if may_be_one:
        assert (chooser.structure_ == "none") == (chooser.n_clusters_ == 1)


@given(tables(), st.sampled_from([(), (DBSCAN(min_samples=3), {"eps": [0.5, 4]})]))
def test_search(X, candidates):
    with valid_or_refused():
        search = sks.StabilitySearch(*candidates, n_resamples=3, random_state=0).fit(X)
        assert_consistent(search)
        if search.best_index_ is None:  # no candidate makes the one cluster that was found
            assert search.structure_ == "none"
        else:
            assert search.results_["rank"][search.best_index_] == 1
        assert set(search.predict(X)) <= set(search.labels_)
        assert "candidate" in search.summary()


@given(tables(), st.integers(0, 99), st.integers(1, 5))
def test_assessment(X, seed, k):
    labels = np.random.default_rng(seed).integers(-1, k, X.shape[0])
    with valid_or_refused():
        result = sks.assess_clustering(X, labels, n_resamples=3, n_references=4, random_state=0)
        assert 1 / 20 <= result.cloud_p_value <= 1
        assert 0 < result.p_value <= 1
        assert (
            result.clusters["size"] == np.bincount(labels + 1)[1:][np.unique(labels[labels >= 0])]
        ).all()
        assert (np.isnan(result.sample_stability) == (labels < 0)).all()
        assert ((result.merged_labels < 0) == (labels < 0)).all()
        assert (result.structure == "none") == (len(set(result.merged_labels) - {-1}) == 1)


@given(tables(), st.integers(1, 4), st.sampled_from(["auto", 0.3, 5]))
def test_instability(X, k, size):
    with valid_or_refused():
        model = sks.BregmanKMeans(k, n_init=1)
        result = sks.estimate_instability(model, X, sample_size=size, n_resamples=3, random_state=0)
        assert 0 <= result.instability < 1


@given(
    st.integers(0, 20).flatmap(lambda n: st.tuples(*[npst.arrays(DTYPES | st.just("U2"), n)] * 2))
)
def test_switched_mass(labelings):
    with valid_or_refused():
        assert 0 <= sks.switched_mass(*labelings) < 1
