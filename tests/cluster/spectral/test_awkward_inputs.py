import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.utils import get_tags

from sklearn_stability import NormalizedSpectralClustering, graph_laplacian, spectral_convergence
from sklearn_stability.cluster.spectral import _clustering

from refusals import valid_or_refused
from sample_data import simplex_blobs

pytestmark = pytest.mark.filterwarnings("error")


def spectral(n_clusters, **params):
    return NormalizedSpectralClustering(n_clusters, random_state=0, **params)


def blobs():
    return simplex_blobs([100, 80, 60], distance=9.0)


def kernel(X, gamma=0.2):
    return np.exp(-gamma * cdist(X, X, "sqeuclidean"))


def read_only_fortran(X):
    X = np.asfortranarray(X)
    X.flags.writeable = False
    return X


@pytest.mark.parametrize("n_landmarks", [None, 40])
@pytest.mark.parametrize(
    "hold",
    [
        pytest.param(lambda X: X * 1e-200, id="tiny"),
        pytest.param(lambda X: X * 1e200, id="huge"),
        pytest.param(lambda X: np.column_stack([X, X[:, 0] * 0 + 1.7e9]), id="constant column"),
        pytest.param(lambda X: (1000 * X + 1.7e9).astype(np.float32), id="float32 offset"),
        pytest.param(lambda X: (100 * X).astype(np.int16), id="integers"),
        pytest.param(lambda X: pd.DataFrame(X, index=-np.arange(len(X)), dtype="Float64"), id="pd"),
        pytest.param(pl.DataFrame, id="polars"),
        pytest.param(np.ndarray.tolist, id="list"),
        read_only_fortran,
        sparse.coo_array,
        sparse.csc_matrix,
    ],
)
def test_units_and_containers_do_not_matter(hold, n_landmarks):
    X, y = blobs()
    model = spectral(3, n_landmarks=n_landmarks).fit(hold(X[:200]))
    assert_array_equal(model.predict(hold(X)), y)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("offsets", [[1.7e9] * 3, [0, 1e9, -1e9]])
def test_the_gaussian_kernel_survives_large_offsets(offsets, store):
    X, y = blobs()
    X += np.array(offsets)[y, None]
    model = spectral(3, affinity="rbf", gamma=0.2).fit(store(X))
    assert_allclose(model.affinity_matrix_, kernel(X), atol=1e-9)


@pytest.mark.parametrize("n_landmarks", [None, 40])
def test_the_chi2_kernel_takes_read_only_rows(n_landmarks, tmp_path):
    X, y = blobs()
    X -= X.min()
    X.flags.writeable = False
    joblib.dump(spectral(3, affinity="chi2", n_landmarks=n_landmarks).fit(X[:200]), tmp_path / "m")
    assert_array_equal(joblib.load(tmp_path / "m", mmap_mode="r").predict(X), y)


def test_wide_sparse_rows_stay_sparse():
    X, y = blobs()
    wide = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((len(X), 10**8))], "csr")
    assert_array_equal(spectral(3).fit(wide[:200]).predict(wide), y)


@pytest.mark.parametrize("n_landmarks", [None, 40])
def test_far_outliers_do_not_take_a_cluster(n_landmarks):
    X, y = simplex_blobs([200] * 3, distance=6.0)
    outliers = [[-40, 0, 0], [500, 0, 0], [501, 0, 0], [0, 1e12, 0]]
    labels = spectral(3, n_landmarks=n_landmarks).fit_predict(np.vstack([X, outliers]))
    assert ari(y, labels[:600]) > 0.95


@pytest.mark.filterwarnings("ignore:The graph")
@pytest.mark.parametrize("n_landmarks", [None, 40])
@pytest.mark.parametrize("unit", [1e-170, 1e200])
def test_a_group_on_an_absurd_scale_overflows_nothing(unit, n_landmarks):
    X = np.vstack([blobs()[0], unit * np.random.default_rng(0).standard_normal((60, 3))])
    assert np.isfinite(spectral(3, n_landmarks=n_landmarks).fit_transform(X)).all()


def test_rows_that_the_kernel_reaches_only_within_rounding_take_no_cluster():
    X, y = blobs()
    with pytest.warns(UserWarning, match="2 of its 242 nodes are isolated"):
        labels = spectral(3, affinity="rbf", gamma=0.2).fit_predict([*X, *(25 * np.eye(2, 3))])
    assert_array_equal(labels, [*y, 0, 1])


def test_rows_of_vanishing_weight_follow_their_neighbours():
    X, y = blobs()
    weight = np.where(np.arange(len(X)) % 10, 1, 1e-40)
    labels = spectral(3, affinity="rbf", gamma=0.2).fit_predict(X, sample_weight=weight)
    assert_array_equal(labels, y)


def test_an_eigenvalue_of_one_does_not_magnify_new_rows():
    model = spectral(1, affinity="precomputed", n_components=3).fit(np.ones((7, 7)))
    assert abs(model.transform(np.eye(7))).max() < 1


@pytest.mark.parametrize("params", [{}, {"affinity": "rbf"}, {"n_landmarks": 20}])
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_fewer_distinct_rows_than_clusters(n_distinct, params):
    y = np.repeat(np.arange(n_distinct), 30)
    with pytest.warns(ConvergenceWarning, match=f"only {n_distinct} distinct"):
        model = spectral(5, **params).fit(np.eye(3)[y])
    assert ari(y, model.labels_) == 1
    assert_array_equal(model.predict(np.eye(3)[y] + 0.01), model.labels_)
    assert model.embedding_.shape == (len(y), 5)


def test_heavy_repetition_does_not_blow_up_the_graph():
    X, y = blobs()
    model = spectral(3).fit(np.tile(X, (100, 1)))
    assert_array_equal(model.labels_, np.tile(y, 100))
    assert model.affinity_matrix_.shape == (len(X), len(X))


def test_surplus_components_join_their_nearest():
    rng = np.random.default_rng(0)
    part = np.repeat(np.arange(5), [90, 90, 60, 60, 12])
    X = np.array([0, 15, 100, 115, 1000])[part, None] + rng.standard_normal((len(part), 2))
    with pytest.warns(UserWarning, match="5 connected components"):
        model = spectral(2).fit(X)
    assert_array_equal(model.labels_, part >= 2)
    assert_array_equal(model.eigenvalues_, 0)
    assert model.n_connected_components_ == 5


def test_hundreds_of_components():
    X, y = simplex_blobs([80, 60, 40], distance=15.0)
    clumps = np.repeat(X, 12, axis=0) + np.random.default_rng(0).normal(0, 1e-4, (12 * 180, 3))
    with pytest.warns(UserWarning, match="180 connected components"):
        assert_array_equal(spectral(3).fit_predict(clumps), np.repeat(y, 12))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_isolated_nodes_do_not_take_a_cluster(store):
    X, y = blobs()
    with pytest.warns(UserWarning, match="2 of its 242 nodes are isolated"):
        model = spectral(3, affinity="precomputed").fit(store(np.pad(kernel(X), (0, 2))))
    assert_array_equal(model.labels_, [*y, 0, 0])
    with pytest.warns(UserWarning, match="no neighbour"):
        assert_array_equal(model.predict(store(np.zeros((1, 242)))), [0])


def test_a_row_beyond_the_kernel_joins_the_nearest_row():
    X, _ = blobs()
    model = spectral(3, affinity="rbf", gamma=0.2).fit(X)
    assert_array_equal(model.predict(1e4 * np.eye(3)), [0, 1, 2])


@pytest.mark.parametrize("laplacian", ["random_walk", "symmetric", "unnormalized"])
def test_rows_far_outside_a_cluster_get_its_label(laplacian):
    X, _ = simplex_blobs([100, 80, 60], distance=6.0)
    model = spectral(3, affinity="rbf", gamma=0.3, laplacian=laplacian).fit(X)
    for deviations in (4, 8, 20):
        assert_array_equal(model.predict((6 / 2**0.5 + deviations) * np.eye(3)), [0, 1, 2])


def with_wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "params",
    [
        *(
            {"affinity": name}
            for name in ("rbf", "laplacian", "cosine", "linear", "poly", "sigmoid")
        ),
        *({"metric": name} for name in ("euclidean", "cosine", "manhattan")),
        {"affinity": "precomputed"},
        {"affinity": "precomputed_nearest_neighbors"},
        {"affinity": "laplacian", "n_landmarks": 50},
    ],
    ids=str,
)
def test_64_bit_sparse_indices_change_nothing(params):
    X = np.abs(blobs()[0]) / 4
    X = kernel(X) if "precomputed" in params.get("affinity", "") else X
    expected = spectral(3, **params).fit(sparse.csr_matrix(X))
    model = spectral(3, **params).fit(with_wide_indices(X))
    assert_array_equal(model.labels_, expected.labels_)
    new = X[:20] * 1.01
    assert_allclose(model.transform(with_wide_indices(new)), expected.transform(new), atol=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "params",
    [
        *({"affinity": name} for name in ("self_tuning", "rbf", "cosine", "chi2", "precomputed")),
        *({"metric": name} for name in ("cosine", "manhattan", "chebyshev")),
    ],
    ids=str,
)
def test_tags_say_what_fit_accepts(params):
    model, X = spectral(2, **params), kernel(blobs()[0][:30])
    tags = get_tags(model).input_tags
    for rows, is_accepted in (sparse.csr_matrix(X), tags.sparse), (X - 0.5, not tags.positive_only):
        if is_accepted:
            assert len(model.fit_predict(rows)) == 30
        else:
            with pytest.raises((TypeError, ValueError), match=r"Sparse data|Negative values"):
                model.fit(rows)


@pytest.mark.parametrize(
    ("params", "prepare", "message"),
    [
        ({"affinity": "rbf"}, lambda X: 1e4 * X, "underflows at gamma=1"),
        ({"affinity": "rbf"}, lambda X: 1e-9 * X, "raise gamma"),
        ({"affinity": "precomputed"}, lambda X: cdist(X, X), "looks like distances"),
        ({"affinity": "precomputed"}, lambda X: cdist(X, X) ** 2, "looks like distances"),
        ({"affinity": "precomputed"}, lambda X: np.triu(kernel(X)), "not symmetric"),
        ({"gamma": 5.0}, np.asarray, "gamma=5.0 is ignored"),
        ({"affinity": "rbf", "n_neighbors": 5}, np.asarray, "n_neighbors=5 is ignored"),
        ({"kernel_params": {"gamma": 2}}, np.asarray, "kernel_params=.* is ignored"),
        ({"affinity": "rbf", "metric": "cosine"}, np.asarray, "metric='cosine' is ignored"),
        ({"n_init": 3}, np.asarray, "n_init=3 is ignored with assign_labels='cluster_qr'"),
        ({"threshold": "best"}, np.asarray, "threshold='best' is ignored"),
        ({"n_landmarks": 30, "n_neighbors": 5}, np.asarray, "n_neighbors=5 is ignored with landm"),
    ],
)
def test_doubtful_input_draws_a_warning(params, prepare, message):
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        spectral(3, **params).fit(prepare(blobs()[0]))
    assert any(pd.Series([str(warning.message) for warning in caught]).str.contains(message))


@pytest.mark.parametrize("gamma", [0.001, 0.2])
def test_a_kernel_without_its_diagonal_is_not_taken_for_distances(gamma):
    X, y = blobs()
    labels = spectral(3, affinity="precomputed").fit_predict(kernel(X, gamma) - np.eye(len(X)))
    assert_array_equal(labels, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 0}, "n_clusters == 0"),
        ({"n_clusters": 241}, "n_samples=240"),
        ({"affinity": "gauss"}, "affinity must be .* got 'gauss'"),
        ({"affinity": "linear"}, "must not be negative; got -"),
        ({"affinity": "precomputed"}, "must not be negative; got -"),
        ({"gamma": np.nan}, "gamma must be finite"),
        ({"laplacian": "normed"}, "got 'normed'"),
        ({"assign_labels": "threshold"}, "two clusters; got n_clusters=3"),
        ({"threshold": "median"}, "threshold.*'best'; got 'median'"),
        ({"threshold": np.nan}, "threshold must be finite"),
        ({"metric": "angle"}, "metric.* got 'angle'"),
        ({"metric": lambda a, b: np.nan}, "negative, NaN or infinite"),
        ({"n_neighbors": "many"}, "n_neighbors .* got 'many'"),
        ({"n_landmarks": 2}, "n_landmarks == 2"),
        ({"n_landmarks": "all"}, "n_landmarks .* got 'all'"),
        ({"eigen_tol": -1.0}, "eigen_tol == -1"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        spectral(3).set_params(**params).fit(blobs()[0])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"affinity": "rbf"}, r"298\.0 GiB.*n_landmarks"),
        ({"n_neighbors": 10_000}, "GiB.*Lower n_neighbors"),
        ({"n_components": 50_000}, "GiB.*Lower n_clusters or n_components"),
    ],
)
def test_work_beyond_memory_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        spectral(3, n_landmarks=None, **params).fit(np.arange(200_000.0)[:, None])


@pytest.mark.parametrize("call", [graph_laplacian, spectral(3, affinity="precomputed").fit])
def test_a_matrix_beyond_memory_is_refused_unread(call):
    with pytest.raises(ValueError, match=r"298\.0 GiB.*sparse"):
        call(np.broadcast_to(1.0, (200_000, 200_000)))


def test_an_interrupted_fit_keeps_the_earlier_one(monkeypatch):
    X, y = blobs()
    model = spectral(3).fit(X)

    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(_clustering, "fit_assignment", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2])
    assert_array_equal(model.predict(X), y)


def test_later_changes_to_the_data_do_not_reach_the_model():
    X, y = blobs()
    model, queries = spectral(3).fit(X), X + 0.01
    X[:] = 0
    assert_array_equal(model.predict(queries), y)


@st.composite
def odd_problems(draw):
    """Settings, and a matrix of an odd shape, scale, type and layout to go with them."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))

    def pick(*options):
        return options[rng.integers(len(options))]

    affinity = pick(
        *["self_tuning", "rbf", "precomputed"] * 2,
        *["nearest_neighbors", "cosine", "poly", "precomputed_nearest_neighbors"],
    )
    n_rows = pick(1, 2, 3, 5, 12, 40, 170, 260)
    shape = n_rows, n_rows if "precomputed" in affinity else pick(1, 2, 3, 30)
    X = pick(rng.random, rng.standard_cauchy, lambda size: rng.integers(3, size=size))(shape)
    X = np.abs(X) ** pick(1, 1, 8) * (rng.random(shape) < pick(1, 1, 0.3, 0.01))
    X = X * pick(1, 1, 1, 1e-9, 1e9, 1e-300, 1e200)
    if X.max() < 1e15:
        X = X.astype(pick(np.float64, np.float64, np.float32, np.int64, bool))
    X = pick(np.asarray, read_only_fortran, lambda X: X[::-1], sparse.csr_array, sparse.coo_matrix)(
        X
    )
    model = spectral(
        pick(1, 2, 2, 3, 7),
        affinity=affinity,
        n_neighbors=pick(2, 10, 500, "auto", "auto"),
        metric=pick("euclidean", "euclidean", "cosine", "manhattan"),
        laplacian=pick("random_walk", "symmetric", "unnormalized"),
        assign_labels=pick("cluster_qr", "kmeans", "discretize"),
        n_landmarks=None if "precomputed" in affinity else pick(None, None, 8, 200),
        n_components=pick(None, None, 1, 9),
        eigen_solver=pick(None, None, "arpack", "lobpcg", "amg"),
        n_init=1,
    )
    if model.n_clusters == 2:
        model.set_params(**pick({}, {"assign_labels": "threshold", "threshold": "best"}))
    return model, X, pick(None, None, rng.integers(3, size=n_rows), rng.lognormal(0, 8, n_rows))


def result_or_refusal(call):
    """What `call` returns, or None if it refuses with one of the package's own messages."""
    with warnings.catch_warnings(), valid_or_refused():
        warnings.simplefilter("ignore", UserWarning)
        return call()
    return None


@given(odd_problems())
def test_any_fit_is_valid_or_refused(problem):
    model, X, weight = problem
    before = sparse.csr_matrix(X, copy=True)
    if result_or_refusal(lambda: model.fit(X, sample_weight=weight)) is not None:
        assert_array_equal(np.unique(model.labels_), np.arange(model.labels_.max() + 1))
        assert model.labels_.max() < model.n_clusters
        assert np.isfinite(model.embedding_).all()
        assert (np.diff(model.eigenvalues_) >= 0).all()
        assert np.isfinite(result_or_refusal(lambda: model.transform(X * 0.75))).all()
        if "precomputed" not in model.affinity:
            assert_array_equal(result_or_refusal(lambda: model.predict(X)), model.labels_)
    assert (before != sparse.csr_matrix(X)).nnz == 0


@given(odd_problems())
def test_any_function_call_is_valid_or_refused(problem):
    model, X, _ = problem
    laplacian = result_or_refusal(lambda: graph_laplacian(X, laplacian=model.laplacian))
    if laplacian is not None:
        assert np.isfinite(sparse.csr_matrix(laplacian).data).all()
    sizes = [X.shape[0] // 2]
    result = result_or_refusal(
        lambda: spectral_convergence(model, X, sample_sizes=sizes, n_resamples=1, random_state=0)
    )
    if result is not None:
        assert 0 <= result.eigenvector_distance[0] <= 1
        assert 0 <= result.switched_mass[0] < 1
