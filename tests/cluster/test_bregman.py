import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from sklearn_stability import BregmanKMeans, switched_mass

from sample_data import simplex_blobs

METRIC = np.array([[2.0, 0.5, 0], [0.5, 1, 0], [0, 0, 3]])


def exponential(rows):
    return np.exp(rows).sum(axis=1)


def summed(terms):
    return lambda X, centres: terms(X[:, None], centres).sum(axis=2)


EXPONENTIAL = summed(lambda x, c: np.exp(x) - np.exp(c) * (1 + x - c))
DIVERGENCES = {
    "euclidean": ({}, summed(lambda x, c: (x - c) ** 2)),
    "kl": ({"divergence": "kl"}, summed(special.kl_div)),
    "is": ({"divergence": "itakura_saito"}, summed(lambda x, c: x / c - np.log(x / c) - 1)),
    "mahalanobis": (
        {"divergence": "mahalanobis", "metric_matrix": METRIC},
        lambda X, centres: cdist(X, centres, "mahalanobis", VI=METRIC) ** 2,
    ),
    "function": ({"divergence": exponential}, EXPONENTIAL),
    "function and gradient": ({"divergence": (exponential, np.exp)}, EXPONENTIAL),
}


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", DIVERGENCES)
def test_fit_is_a_fixed_point_of_the_textbook_divergence(name, store):
    params, oracle = DIVERGENCES[name]
    X = np.random.default_rng(0).uniform(0.1, 3, (200, 3))
    model = BregmanKMeans(4, random_state=0, **params).fit(store(X))
    table = oracle(X, model.cluster_centers_)
    assert_allclose(model.transform(store(X)), table, atol=1e-7)
    assert_array_equal(model.labels_, table.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.cluster_centers_, [X[model.labels_ == j].mean(axis=0) for j in range(4)])
    assert_allclose([model.inertia_, -model.score(X)], table.min(axis=1).sum())
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()


@given(name=st.sampled_from(sorted(DIVERGENCES)), seed=st.integers(0, 999), k=st.integers(1, 6))
def test_no_iteration_raises_the_objective(name, seed, k):
    params, oracle = DIVERGENCES[name]
    rng = np.random.default_rng(seed)
    X, start = rng.uniform(0.1, 3, (50, 3)), rng.uniform(0.1, 3, (k, 3))
    fits = [BregmanKMeans(k, init=start, max_iter=n, **params).fit(X) for n in range(1, 6)]
    path = [start] + [fit.cluster_centers_ for fit in fits]
    assert (np.diff([oracle(X, centres).min(axis=1).sum() for centres in path]) < 1e-9).all()


def some_rows(X, n_clusters, random_state):
    return X[random_state.permutation(len(X))[:n_clusters]]


@pytest.mark.parametrize("max_iter", [1, 4, 300])
@pytest.mark.parametrize("init", [np.eye(5, 4), "random", some_rows])
def test_same_starts_give_the_fit_of_scikit_learn(init, max_iter):
    rng = np.random.default_rng(0)
    X, weight = rng.standard_normal((500, 4)), rng.random(500)
    params = {"init": init, "n_init": "auto", "max_iter": max_iter, "tol": 0, "random_state": 0}
    ours = BregmanKMeans(5, **params).fit(X, sample_weight=weight)
    theirs = KMeans(5, **params).fit(X, sample_weight=weight)
    assert switched_mass(ours.labels_, theirs.labels_) == 0
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_


def test_a_start_at_the_optimum_takes_one_iteration():
    assert BregmanKMeans(2, init=[[1], [11]]).fit([[0], [2], [10], [12]]).n_iter_ == 1


def test_auto_makes_one_start_of_k_means_plus_plus():
    X = np.random.default_rng(0).standard_normal((300, 4))
    auto, one, many = (BregmanKMeans(8, n_init=n, random_state=0).fit(X) for n in ("auto", 1, 10))
    assert auto.inertia_ == one.inertia_ > many.inertia_


def test_more_starts_than_the_given_one_draw_a_warning():
    with pytest.warns(UserWarning, match="n_init=10 is ignored when init holds the centres"):
        BregmanKMeans(2, init=np.eye(2), n_init=10).fit(np.eye(2))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("divergence", ["squared_euclidean", "kl", "mahalanobis"])
def test_weights_equal_repeated_rows_from_a_fixed_start(divergence, store):
    rng = np.random.default_rng(0)
    X, counts = rng.uniform(0.1, 3, (80, 3)), rng.integers(4, size=80)
    model = BregmanKMeans(3, divergence=divergence, init=X[:3])
    repeated = model.fit(store(X.repeat(counts, axis=0))).transform(X)
    assert_allclose(model.fit(store(X), sample_weight=counts).transform(X), repeated, atol=1e-10)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda X: X * 1e-250, id="tiny"),
        pytest.param(lambda X: X * 1e250, id="huge"),
        pytest.param(lambda X: X + np.array([1.7e12, 0, 0]), id="timestamp"),
        pytest.param(lambda X: (1e3 * X + 1.7e9).astype(np.float32), id="float32 offset"),
        pytest.param(lambda X: np.rint(100 * X).astype(np.int16), id="integers"),
        pytest.param(lambda X: np.pad(X, [(0, 0), (5, 5)]), id="empty columns"),
    ],
)
def test_units_do_not_change_the_clusters(distort, store):
    X, y = simplex_blobs([60, 50, 40])
    model = BregmanKMeans(3, random_state=0).fit(store(distort(X)))
    assert_array_equal(model.labels_, y)
    assert_array_equal(model.predict(store(distort(X))), y)


def test_default_mahalanobis_ignores_the_units_of_columns():
    X, _ = simplex_blobs([60, 50, 40])
    model = BregmanKMeans(3, divergence="mahalanobis", random_state=0)
    labels = model.fit_predict(X)
    assert_allclose(model.metric_matrix_, np.linalg.inv(np.cov(X.T, bias=True)))
    odd = np.column_stack([X * [1e-9, 1, 1e9] + [0, 1e6, 0], np.full(150, 0.1)])
    assert_array_equal(model.fit_predict(odd), labels)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_kl_recovers_topics_from_sparse_counts(init):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(3), [60, 50, 40])
    counts = sparse.csr_array(rng.poisson(np.where(np.arange(90) // 30 == y[:, None], 0.8, 0.05)))
    model = BregmanKMeans(3, divergence="kl", init=init, n_init=10, random_state=0)
    assert switched_mass(model.fit_predict(counts), y) == 0


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(ConvergenceWarning, match="2 distinct clusters"):
        model = BregmanKMeans(4, random_state=0).fit([[0.1], [0.1], [0.1], [0.7], [0.7]])
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("params", "value", "message"),
    [
        ({"divergence": "kl"}, -2.5, "'kl'.*-2.5"),
        ({"divergence": "itakura_saito"}, 0, "'itakura_saito'.*got 0"),
        ({"divergence": lambda X: -np.log(X).sum(axis=1)}, -2.5, "not finite at.*-2.5"),
        ({"divergence": lambda X: -(X**2).sum(axis=1)}, 1, "not convex"),
        ({"divergence": np.sum}, 1, "must map rows"),
        ({"divergence": "cosine"}, 1, "divergence.*'cosine'"),
        ({"divergence": "mahalanobis", "metric_matrix": -np.eye(2)}, 1, "eigenvalue -1"),
        ({"metric_matrix": np.eye(2)}, 1, "needs 'mahalanobis'"),
        ({"init": np.eye(3)}, 1, r"init must have shape \(2, 2\)"),
        ({"init": lambda X, k, random_state: X}, 1, r"init must have shape \(2, 2\)"),
        ({"init": "first"}, 1, "init.*'random'; got 'first'"),
        ({"n_init": 0}, 1, "n_init == 0"),
        ({"n_init": "many"}, 1, "n_init.*'auto'; got 'many'"),
        ({}, np.nan, "NaN"),
        ({}, np.inf, "infinity"),
    ],
)
def test_errors_name_the_cause(params, value, message):
    model = BregmanKMeans(2, **params)
    with pytest.raises(ValueError, match=message):
        model.fit([[1, 2], [3, 4], [5, value]])
    assert not hasattr(model, "n_features_in_")
