import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from sklearn.base import clone
from sklearn.datasets import make_moons

from sklearn_stability import NormalizedSpectralClustering, graph_laplacian
from sklearn_stability.cluster.spectral import _blocks, _eigenproblem, _lanczos, _solvers
from sklearn_stability.cluster.spectral._eigenproblem import Eigenproblem

from sample_data import simplex_blobs

METHODS = [
    _lanczos.lanczos,
    _lanczos.shift_invert,
    _blocks.lobpcg,
    _blocks.multigrid,
    _blocks.chebyshev,
]


def cycle(n):
    return sparse.csr_matrix(linalg.circulant(np.isin(np.arange(n), [1, n - 1])), dtype=float)


def problem_of(affinity):
    root = np.sqrt(np.asarray(affinity.sum(axis=1)).ravel())
    return Eigenproblem(affinity, np.ones(len(root)), 1 / root, root[:, None] / linalg.norm(root))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_every_copy_of_a_repeated_eigenvalue(method):
    torus = sparse.kronsum(sparse.kronsum(cycle(9), cycle(9)), cycle(9), format="csr")
    values, vectors = method(problem_of(torus), 7, 1e-8, np.random.default_rng(0))
    step = (1 - np.cos(2 * np.pi / 9)) / 3
    assert_allclose(values, step * np.array([1, 1, 1, 1, 1, 1, 2]), atol=1e-10)
    assert_allclose(vectors.T @ vectors, np.eye(7), atol=1e-6)
    assert_allclose(graph_laplacian(torus) @ vectors, values * vectors, atol=1e-6)


@pytest.mark.parametrize("method", METHODS[:3])
def test_each_dense_method_separates_nearly_disconnected_clusters(method):
    X, _ = simplex_blobs([50] * 6, distance=14)
    kernel = np.exp(-0.2 * np.square(X[:, None] - X).sum(axis=2))
    values, _ = method(problem_of(kernel), 5, 1e-8, np.random.default_rng(0))
    assert_allclose(values, linalg.eigvalsh(graph_laplacian(kernel))[1:6], atol=1e-9)


def test_shift_invert_on_eigenvalues_that_crowd_far_from_zero():
    X = np.random.default_rng(0).uniform(size=(800, 1))
    kernel = np.exp(-0.3 * (X - X.T) ** 2)
    degrees = kernel.sum(axis=1)
    scale, null = np.full(800, degrees.max() ** -0.5), np.full((800, 1), 800**-0.5)
    problem = Eigenproblem(kernel, degrees / degrees.max(), scale, null)
    values, _ = _lanczos.shift_invert(problem, 5, 1e-8, np.random.default_rng(0))
    assert_allclose(values, linalg.eigvalsh(np.diag(degrees) - kernel)[1:6] / degrees.max())


@pytest.mark.parametrize("seed", range(3))
def test_multigrid_finds_eigenvectors_that_its_groups_average_away(seed):
    cube = cycle(2)
    for _ in range(9):
        cube = sparse.kronsum(cube, cycle(2), format="csr")
    values, _ = _blocks.multigrid(problem_of(cube), 11, 1e-5, np.random.default_rng(seed))
    assert_allclose(values, [0.2] * 10 + [0.4])


def test_multigrid_with_several_levels(monkeypatch):
    monkeypatch.setattr(_eigenproblem, "COARSEST_FRONT", 3)
    grid = sparse.kronsum(cycle(90), cycle(40), format="csr")
    values, _ = _blocks.multigrid(problem_of(grid), 2, 1e-6, np.random.default_rng(0))
    assert_allclose(values, (1 - np.cos(2 * np.pi / 90)) / 2, rtol=1e-8)


@pytest.mark.parametrize("solver", [None, "arpack", "lobpcg", "amg"])
@pytest.mark.parametrize("params", [{}, {"affinity": "rbf", "gamma": 40.0}])
def test_every_solver_setting_gives_the_same_spectrum(solver, params):
    X, _ = make_moons(400, noise=0.1, random_state=0)
    model = NormalizedSpectralClustering(4, eigen_solver=solver, random_state=0, **params).fit(X)
    laplacian = sparse.csr_matrix(graph_laplacian(model.affinity_matrix_)).toarray()
    assert_allclose(model.eigenvalues_, linalg.eigvalsh(laplacian)[:4], atol=1e-10)


def test_a_large_dense_kernel_goes_to_the_block(monkeypatch):
    monkeypatch.setattr(_solvers, "CACHED_NODES", 0)
    monkeypatch.setattr(_solvers, "shift_invert", None)  # so that nothing can stand in for it
    X, _ = simplex_blobs([40] * 10, distance=5)
    model = NormalizedSpectralClustering(10, affinity="rbf", gamma=0.1, random_state=0).fit(X)
    expected = linalg.eigvalsh(graph_laplacian(model.affinity_matrix_))[:10]
    assert_allclose(model.eigenvalues_, expected, atol=1e-12)


@pytest.mark.parametrize("bridge", [1e-3, 1e-9, 1e-18])
@pytest.mark.parametrize("n_clusters", [2, 12, 14])
def test_cliques_in_a_row_whose_eigenvalues_all_but_vanish(bridge, n_clusters):
    graph = np.kron(np.eye(12), np.ones((20, 20))) + bridge * np.eye(240, k=1)
    graph = sparse.csr_matrix(graph + graph.T)
    model = NormalizedSpectralClustering(n_clusters, affinity="precomputed", random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The affinity is constant|Found only")
        model.fit(graph)
    laplacian = graph_laplacian(graph, laplacian="random_walk")
    expected = linalg.eigvalsh(graph_laplacian(graph).toarray())[:n_clusters]
    assert_allclose(model.eigenvalues_, expected, atol=1e-13)
    assert_allclose(laplacian @ model.embedding_, expected * model.embedding_, atol=1e-9)


def test_a_very_long_path_does_not_stall():
    n = 30_000
    path = sparse.diags([np.ones(n - 1)] * 2, [1, -1])
    model = NormalizedSpectralClustering(2, affinity="precomputed", random_state=0).fit(path)
    assert model.eigenvalues_[1] == pytest.approx(1 - np.cos(np.pi / (n - 1)), rel=1e-5)
    assert np.flatnonzero(np.diff(model.labels_)).tolist() == [n // 2 - 1]


def test_stalled_iterations_end_in_a_full_decomposition_or_an_error(monkeypatch):
    monkeypatch.setattr(_solvers, "lanczos", partial(_lanczos.lanczos, max_restarts=1))
    monkeypatch.setattr(_solvers, "LAST_RESORT_RESTARTS", 1)
    monkeypatch.setattr(_eigenproblem, "SHIFT", -1.0)  # makes the factorisation fail
    X, _ = make_moons(400, noise=0.1, random_state=0)
    model = NormalizedSpectralClustering(4, affinity="rbf", gamma=100.0, random_state=0)
    laplacian = graph_laplacian(clone(model).fit(X).affinity_matrix_)
    assert_allclose(clone(model).fit(X).eigenvalues_, linalg.eigvalsh(laplacian)[:4], atol=1e-12)

    monkeypatch.setattr(_solvers, "LAST_RESORT_DIRECT_NODES", 0)
    with pytest.raises(ValueError, match=r"did not converge.*Lanczos.*factorised.*Lanczos"):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")
