import pickle
import re

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import pairwise_kernels
from threadpoolctl import threadpool_limits

from sklearn_stability import KernelKMeans, switched_mass

from sample_data import simplex_blobs


def distances_by_the_kernel_trick(kernel, X, labels, new):
    """Squared distances from the mean image of each cluster of X."""
    member = np.eye(labels.max() + 1)[labels] / np.bincount(labels)
    within = np.diag(member.T @ kernel(X, X) @ member)
    return np.diag(kernel(new, new))[:, None] - 2 * kernel(new, X) @ member + within


KERNELS = [
    {"kernel": "linear"},
    {"kernel": "cosine"},
    {"kernel": "poly", "degree": 1, "gamma": 2.0, "coef0": 1.0},
    {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 0.0},
    {"kernel": "poly", "degree": 5, "gamma": 0.3, "coef0": 2.0},
    {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1.0, "n_components": 20},
    {"kernel": "rbf", "gamma": 0.5},
    {"kernel": "laplacian", "gamma": 0.5},
]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("params", KERNELS, ids=str)
def test_distances_equal_those_of_the_kernel_trick(params, store):
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-1, 2, (2, 80, 3)) * (rng.random((2, 80, 3)) < 0.7)
    model = KernelKMeans(3, random_state=0, **params).fit(store(X))

    def kernel(A, B):
        return pairwise_kernels(A, B, metric=params["kernel"], filter_params=True, **params)

    table = distances_by_the_kernel_trick(kernel, X, model.labels_, X)
    assert_array_equal(model.labels_, table.argmin(axis=1))
    assert_array_equal(model.predict(store(X)), model.labels_)
    assert_allclose([model.inertia_, -model.score(store(X))], table.min(axis=1).sum(), rtol=1e-6)
    expected = distances_by_the_kernel_trick(kernel, X, model.labels_, new)
    assert_allclose(model.transform(store(new)), expected, atol=1e-4)
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


def test_a_function_gives_the_fit_of_the_named_kernel():
    X = np.random.default_rng(0).uniform(0.1, 2, (40, 2))
    named = KernelKMeans(3, kernel="chi2", init=X[:3]).fit(X)
    own = KernelKMeans(3, kernel=lambda x, y: np.exp(-np.sum((x - y) ** 2 / (x + y))), init=X[:3])
    assert_allclose(own.fit(X).transform(X), named.transform(X), atol=1e-5)


@given(seed=st.integers(0, 999), k=st.integers(1, 5), n_features=st.integers(1, 4))
def test_linear_kernel_gives_the_kmeans_partition_from_the_same_start(seed, k, n_features):
    X = np.random.default_rng(seed).standard_normal((100, n_features))
    ours = KernelKMeans(k, kernel="linear", init=X[:k]).fit(X)
    theirs = KMeans(k, init=X[:k], n_init=1, tol=0).fit(X)
    assert switched_mass(ours.labels_, theirs.labels_) == 0


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly"])
def test_weights_equal_repeated_rows_from_a_fixed_start(kernel):
    rng = np.random.default_rng(0)
    X, counts = rng.uniform(0, 3, (60, 2)), rng.integers(4, size=60)
    model = KernelKMeans(3, kernel=kernel, init=X[:3], landmarks=X[:10])
    repeated = model.fit(X.repeat(counts, axis=0)).transform(X)
    assert_allclose(model.fit(X, sample_weight=counts).transform(X), repeated, atol=1e-6)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda X: X * 1e-100, id="tiny"),
        pytest.param(lambda X: X * 1e100, id="huge"),
        pytest.param(lambda X: X + np.array([1.7e12, 0, 0]), id="timestamp"),
        pytest.param(lambda X: (1e3 * X + 1.7e9).astype(np.float32), id="float32 offset"),
        pytest.param(lambda X: np.pad(X, [(0, 0), (5, 5)]), id="empty columns"),
        pytest.param(lambda X: np.vstack([X, [1e12, 0, 0]]), id="far outlier"),
    ],
)
def test_default_gamma_works_in_any_units(distort, kernel, store):
    X, y = simplex_blobs([60, 50, 40])
    model = KernelKMeans(3, kernel=kernel, random_state=0).fit(store(distort(X)))
    assert_array_equal(model.labels_[:150], y)
    assert_array_equal(model.predict(store(distort(X)))[:150], y)


def test_redrawn_landmarks_move_no_row_when_the_kernel_is_smooth():
    X = np.random.default_rng(0).uniform(0, 1, (5000, 2)) * [2, 1]
    first, second = (KernelKMeans(2, init=X[:2], random_state=seed).fit(X) for seed in (0, 1))
    assert first.nystroem_.n_components < 100
    assert_array_equal(first.labels_, second.labels_)


def test_wide_sparse_rows_stay_sparse():
    X, y = simplex_blobs([60, 50, 40])
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((150, 10**6))])
    assert_array_equal(KernelKMeans(3, random_state=0).fit_predict(wide), y)


def test_same_fit_across_threads_output_settings_and_pickling():
    X, _ = make_circles(2000, factor=0.3, noise=0.1, random_state=0)
    with threadpool_limits(1):
        first = KernelKMeans(4, random_state=0).fit(X)
    with threadpool_limits(2), config_context(transform_output="pandas"):
        stored = pickle.dumps(KernelKMeans(4, random_state=0).fit(X), protocol=0)
    assert_array_equal(pickle.loads(stored).transform(X), first.transform(X))
    names = set(re.findall(rb"sklearn_stability(\S*)", stored))
    assert names == {b":KernelKMeans", b":BregmanKMeans"}


def test_an_indefinite_kernel_draws_a_warning():
    X, y = simplex_blobs([60, 50, 40])
    with pytest.warns(UserWarning, match="not positive semi-definite"):
        labels = KernelKMeans(3, kernel="sigmoid", gamma=0.02, random_state=0).fit_predict(X)
    assert_array_equal(labels, y)


@pytest.mark.parametrize(
    ("params", "shape", "message"),
    [
        ({"kernel": "poly", "degree": 5}, (100, 500), "polynomial features needs .* GiB.*degree"),
        ({"n_components": 10**5}, (10**5, 2), "100,000 landmarks needs .* GiB.*n_components"),
    ],
)
def test_too_many_features_are_refused(params, shape, message):
    with pytest.raises(ValueError, match=message):
        KernelKMeans(2, **params).fit(np.ones(shape))


@pytest.mark.parametrize(
    ("params", "value", "message"),
    [
        ({"kernel": "precomputed"}, 1, "kernel.*'precomputed'"),
        ({"kernel": "chi2"}, -2.5, "'chi2'.*-2.5"),
        ({"kernel": "poly"}, 1e200, r"'poly' is not finite.*1e\+200"),
        ({"kernel": "poly", "coef0": -1}, 1, "coef0 == -1"),
        ({"degree": 51}, 1, "degree.*51"),
        ({"gamma": 0}, 1, "gamma == 0"),
        ({"n_components": 0}, 1, "n_components == 0"),
        ({"init": np.eye(3)}, 1, r"init must have shape \(2, 2\)"),
        ({"landmarks": np.eye(3)}, 1, r"landmarks must have shape \(3, 2\)"),
        ({}, 1e200, "Rescale X"),
        ({}, np.nan, "NaN"),
    ],
)
def test_errors_name_the_cause(params, value, message):
    model = KernelKMeans(2, **params)
    with pytest.raises(ValueError, match=message):
        model.fit([[1, 2], [3, 4], [5, value]])
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "linear", "gamma": 2.0}, "gamma=2.0 is ignored with kernel='linear'"),
        ({"degree": 2}, "degree=2 is ignored with kernel='rbf'"),
        ({"coef0": 0}, "coef0=0 is ignored"),
        ({"kernel": "cosine", "n_components": 5}, "n_components=5 is ignored"),
        ({"kernel": "linear", "landmarks": np.eye(3)}, "landmarks is ignored"),
        ({"landmarks": np.eye(3), "n_components": 2}, "ignored when landmarks are given"),
        ({"init": np.eye(2, 3), "n_init": 5}, "n_init=5 is ignored"),
    ],
)
def test_an_ignored_argument_draws_a_warning(params, message):
    with pytest.warns(UserWarning, match=message) as caught:
        KernelKMeans(2, random_state=0, **params).fit(np.eye(3))
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:The kernel is not positive")
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "poly", "cosine", "sigmoid"])
def test_64_bit_sparse_indices_change_nothing(kernel):
    X = sparse.csr_array(np.random.default_rng(0).random((60, 3)))
    wide = X.copy()
    wide.indices, wide.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    params = {} if kernel in ("linear", "cosine") else {"landmarks": wide[:10]}
    model = KernelKMeans(3, kernel=kernel, init=wide[:3], **params)
    assert_allclose(model.fit(wide).transform(wide), model.fit(X).transform(X))


def test_a_memory_mapped_chi2_model_predicts(tmp_path):
    X = np.random.default_rng(0).random((60, 3))
    X.flags.writeable = False
    model = KernelKMeans(3, kernel="chi2", random_state=0).fit(X)
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict(X), model.labels_)
