import io
import pickle
import pkgutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

from sklearn_stability import NormalizedSpectralClustering, graph_laplacian

from sample_data import simplex_blobs

pytestmark = pytest.mark.filterwarnings("error", "ignore:The graph has", "ignore:The unnormalized")

LAPLACIANS = ["random_walk", "symmetric", "unnormalized"]
GRAPHS = [
    pytest.param({}, id="self_tuning"),
    pytest.param({"affinity": "nearest_neighbors"}, id="nearest_neighbors"),
    pytest.param({"affinity": "rbf", "gamma": 0.2}, id="rbf"),
    pytest.param({"affinity": "laplacian", "gamma": 0.7}, id="laplacian kernel"),
    pytest.param({"n_landmarks": 40}, id="landmarks"),
    pytest.param({"n_landmarks": 40, "affinity": "rbf", "gamma": 0.2}, id="rbf landmarks"),
    pytest.param({"n_landmarks": 40, "affinity": "laplacian"}, id="kernel landmarks"),
]


def spectral(n_clusters, **params):
    return NormalizedSpectralClustering(n_clusters, random_state=0, **params)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def touching_blobs():
    return simplex_blobs([130, 100, 70], distance=6.0)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("laplacian", LAPLACIANS[:2])
@pytest.mark.parametrize("assign_labels", ["cluster_qr", "kmeans", "discretize"])
def test_finds_blobs_numbered_by_size_and_labels_new_rows(graph, laplacian, assign_labels):
    X, y = touching_blobs()
    model = spectral(3, laplacian=laplacian, assign_labels=assign_labels, **graph).fit(X[:240])
    assert np.mean(model.labels_ == y[:240]) > 0.97
    assert np.mean(model.predict(X[240:]) == y[240:]) > 0.9
    assert_array_equal(model.predict(X[:240]), model.labels_)
    assert_array_equal(model.transform(X[:240]), model.embedding_)


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_new_row_does_not_depend_on_its_batch(graph):
    X, _ = touching_blobs()
    model = spectral(3, **graph).fit(X[:280])
    alone = np.vstack([model.transform(row[None]) for row in X[270:]])
    assert_allclose(alone, model.transform(X[270:]), atol=1e-12)


@pytest.mark.parametrize("graph", GRAPHS[:4])
@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_the_embedding_holds_the_first_eigenvectors(graph, laplacian):
    model = spectral(3, n_components=5, laplacian=laplacian, **graph).fit(touching_blobs()[0])
    matrix = dense(graph_laplacian(model.affinity_matrix_, laplacian=laplacian))
    assert_allclose(model.eigenvalues_, np.sort(linalg.eigvals(matrix).real)[:5], atol=1e-9)
    assert_allclose(matrix @ model.embedding_, model.eigenvalues_ * model.embedding_, atol=1e-7)
    assert np.linalg.matrix_rank(model.embedding_) == 5
    assert_allclose(model.degrees_, dense(model.affinity_matrix_).sum(axis=1))


@pytest.mark.parametrize("laplacian", LAPLACIANS)
def test_the_extension_of_a_kernel_is_continuous_at_the_training_rows(laplacian):
    X, _ = simplex_blobs([60] * 3, distance=9.0)
    model = spectral(3, affinity="rbf", gamma=0.05, laplacian=laplacian).fit(X)
    assert_allclose(model.transform(X + 1e-9), model.embedding_, atol=1e-7)


def test_landmarks_give_the_spectrum_of_the_graph_that_they_imply():
    X, _ = touching_blobs()
    model = spectral(3, affinity="nearest_neighbors", n_landmarks=30).fit(X)
    links = model.affinity_matrix_.toarray()
    assert links.shape[0] == 300
    assert_array_equal(np.count_nonzero(links, axis=1), 5)
    laplacian = graph_laplacian(links / links.sum(axis=0) @ links.T)
    assert_allclose(model.eigenvalues_, linalg.eigvalsh(laplacian)[:3], atol=1e-10)
    assert_allclose(laplacian @ model.embedding_, model.eigenvalues_ * model.embedding_, atol=1e-9)


def test_many_rows_get_landmarks():
    X, y = make_moons(110_000, noise=0.08, random_state=0)
    model = spectral(2).fit(X)
    assert model.affinity_matrix_.shape[1] <= 1000
    assert ari(y, model.labels_) > 0.99


def test_predict_needs_little_more_memory_for_more_rows():
    X = np.random.default_rng(0).standard_normal((400_000, 2))
    model, peaks = spectral(8, n_landmarks=300, n_jobs=1).fit(X[:3000]), []
    for rows in (X[:140_000], X):
        tracemalloc.start()
        labels = model.predict(rows)
        peaks.append(tracemalloc.get_traced_memory()[1] - labels.nbytes)
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize(
    "params",
    [
        {"affinity": "rbf", "gamma": 0.3},
        {"affinity": "nearest_neighbors", "n_neighbors": 20},
        {"affinity": "poly", "gamma": 0.1, "degree": 2, "coef0": 0.5},
        {"affinity": "cosine"},
        {"affinity": lambda a, b, rate: rate ** abs(a - b).sum(), "kernel_params": {"rate": 0.5}},
    ],
)
def test_the_affinity_is_that_of_scikit_learn(params):
    X = np.random.default_rng(0).uniform(size=(50, 3))
    expected = SpectralClustering(2, **params).fit(X).affinity_matrix_
    assert_allclose(dense(spectral(2, **params).fit(X).affinity_matrix_), dense(expected))


def test_every_argument_of_scikit_learn_is_taken():
    assert set(SpectralClustering().get_params()) <= set(spectral(2).get_params())


def test_precomputed_distances_give_the_neighbour_graph():
    X, y = touching_blobs()
    expected = spectral(3, affinity="nearest_neighbors").fit(X[:240])
    graph = kneighbors_graph(X[:240], 15, mode="distance", include_self=True)
    for distances in (cdist(X[:240], X[:240]), graph):
        model = spectral(3, affinity="precomputed_nearest_neighbors").fit(distances)
        assert_array_equal(dense(model.affinity_matrix_), dense(expected.affinity_matrix_))
        assert_array_equal(model.transform(distances), model.embedding_)
        assert ari(y[240:], model.predict(cdist(X[240:], X[:240]))) > 0.9


@pytest.mark.parametrize("threshold", [0.0, 0.01, -0.02])
def test_threshold_cuts_the_second_eigenvector(threshold):
    X, _ = make_moons(400, noise=0.15, random_state=0)
    model = spectral(2, assign_labels="threshold", threshold=threshold).fit(X[:300])
    assert model.labels_.max() == 1
    assert ari(model.embedding_[:, 1] > threshold, model.labels_) == 1
    assert ari(model.transform(X)[:, 1] > threshold, model.predict(X)) == 1


@pytest.mark.parametrize("graph", GRAPHS[:3])
@pytest.mark.parametrize("laplacian", LAPLACIANS[:2])
def test_the_best_threshold_has_the_least_normalized_cut(graph, laplacian):
    X, _ = simplex_blobs([70, 20], distance=4.0)
    weight = 1 + np.arange(90) % 3
    model = spectral(2, assign_labels="threshold", threshold="best", laplacian=laplacian, **graph)
    model.fit(X, sample_weight=weight)
    links, second = dense(model.affinity_matrix_) * np.outer(weight, weight), model.embedding_[:, 1]

    def normalized_cut(side):
        return links[side][:, ~side].sum() * (1 / links[side].sum() + 1 / links[~side].sum())

    least = min(normalized_cut(second > value) for value in np.unique(second)[:-1])
    assert normalized_cut(model.labels_ == 0) == pytest.approx(least)
    assert ari(second > model.threshold_, model.labels_) == 1


def test_a_threshold_beyond_all_rows_draws_a_warning():
    with pytest.warns(ConvergenceWarning, match="one side of threshold=5"):
        spectral(2, assign_labels="threshold", threshold=5).fit(touching_blobs()[0])


def spirals(rng):
    y, turn = np.repeat([0, 1, 2], 200), np.tile(np.linspace(1.5, 9, 200), 3)
    z = turn * np.exp(1j * (turn + 2 * np.pi * y / 3))
    return np.column_stack([z.real, z.imag]) + rng.normal(scale=0.08, size=(600, 2)), y


def unequal_densities(rng):
    y = np.repeat([0, 1, 2], 200)
    centres, spreads = np.array([[0, 0], [0.8, 0], [6, 0]]), np.array([0.1, 0.1, 1.5])
    return centres[y] + spreads[y, None] * rng.standard_normal((600, 2)), y


def rings_in_noise(rng):
    X, y = make_circles(1000, factor=0.5, noise=0.04, random_state=rng.integers(100))
    return np.vstack([X, rng.uniform(-1.5, 1.5, (100, 2))]), y


@pytest.mark.parametrize("make", [spirals, unequal_densities, rings_in_noise])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_needs_no_tuning(make, seed):
    X, y = make(np.random.default_rng(seed))
    assert ari(y, spectral(y.max() + 1).fit_predict(X)[: len(y)]) > 0.95


@pytest.mark.parametrize("graph", GRAPHS[:4])
def test_weights_equal_repeated_rows(graph):
    X, _ = touching_blobs()
    weight = np.random.default_rng(0).integers(4, size=len(X))
    weighted = spectral(3, **graph).fit(X, sample_weight=weight)
    repeated = spectral(3, **graph).fit(np.repeat(X, weight, axis=0)[::-1])
    assert_allclose(weighted.eigenvalues_, repeated.eigenvalues_, atol=1e-10)
    assert_array_equal(weighted.labels_, repeated.predict(X))
    matrix = dense(graph_laplacian(repeated.affinity_matrix_))
    assert_allclose(weighted.eigenvalues_, linalg.eigvalsh(matrix)[:3], atol=1e-9)


@pytest.mark.parametrize("distance", [6.0, 30.0])
@pytest.mark.parametrize("assign_labels", ["cluster_qr", "kmeans"])
def test_the_label_path_equals_separate_fits(distance, assign_labels):
    X, _ = simplex_blobs([130, 100, 70, 50], distance=distance)
    k_values, model = [1, 2, 3, 4, 6], spectral(8, assign_labels=assign_labels)
    for k, labels in zip(k_values, clone(model)._label_path(X[::2], X, k_values), strict=True):
        assert_array_equal(labels, model.set_params(n_clusters=k).fit(X[::2]).predict(X))


def test_label_paths_in_threads_equal_those_in_turn():
    X, _ = simplex_blobs([200] * 4, n_features=6, distance=4.0)

    def path(start):
        return spectral(8)._label_path(X[start::3], X, list(range(2, 12)))

    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(path, range(3))), list(map(path, range(3))))


@pytest.mark.parametrize(
    ("n_rows", "params"),
    [
        pytest.param(8400, {}, marks=pytest.mark.slow),
        (900, {"affinity": "rbf", "gamma": 0.05}),
        (4500, {"n_landmarks": 300}),
    ],
)
def test_threads_do_not_change_the_result(n_rows, params):
    X, _ = simplex_blobs([n_rows // 3] * 3, n_features=12, distance=6.0)
    with threadpool_limits(1):
        expected = spectral(3, n_jobs=1, **params).fit_transform(X)
    with threadpool_limits(2):
        assert_array_equal(spectral(3, **params).fit_transform(X), expected)
    with ThreadPoolExecutor(2) as pool:
        models = [spectral(3, n_jobs=n_jobs, **params) for n_jobs in (2, None)]
        for embedding in pool.map(lambda model: model.fit_transform(X), models):
            assert_array_equal(embedding, expected)


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_pickle_holds_only_plain_values(graph):
    X, _ = touching_blobs()
    model, names = spectral(3, **graph).fit(X[:240]), set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if name == "resolve_name":  # an estimator's class is stored as its public path
                return lambda path: names.add(path) or pkgutil.resolve_name(path)
            if not module.startswith(("numpy", "scipy.sparse")):
                names.add(name)
            return super().find_class(module, name)

    loaded = Recorder(io.BytesIO(pickle.dumps(model))).load()
    assert names - {"Bunch"} == {"sklearn_stability:NormalizedSpectralClustering"}
    assert_array_equal(loaded.transform(X), model.transform(X))
