"""The package's own neighbour search, eigensolvers and kernels, each against the libraries'.

The library's eigensolver gets the loosest tolerance at which its eigenvectors are as accurate as
the package promises. Its time to find that tolerance is not counted.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pyamg
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from sklearn_stability import NormalizedSpectralClustering
from sklearn_stability._kernels._exponential import exp_in_place
from sklearn_stability._kernels._rotation import pivoted_rotation
from sklearn_stability.cluster.spectral import _blocks
from sklearn_stability.cluster.spectral._eigenproblem import Eigenproblem
from sklearn_stability.utils._neighbors import nearest_neighbors

from timing import race, report

TOLERANCE = 1e-5
# The sine of the largest angle from the true eigenvectors that counts as accurate.
LARGEST_ERROR = 1e-4


def neighbours():
    def library(X, count, algorithm):
        return NearestNeighbors(n_neighbors=count, algorithm=algorithm).fit(X).kneighbors()

    def blobs(n_rows, n_features):
        return make_blobs(n_rows, n_features, centers=8, cluster_std=6.0, random_state=0)[0]

    rng = np.random.default_rng(0)
    words = rng.zipf(1.2, (5000, 100)) % 50_000
    text = sparse.csr_matrix((np.ones(words.size), (np.arange(5000).repeat(100), words.ravel())))
    for name, X in {
        "100,000 x 2": blobs(100_000, 2),
        "20,000 x 32": blobs(20_000, 32),
        "5,000 x 384": blobs(5000, 384),
        "sparse text, 5,000 rows": normalize(text.log1p()),
    }.items():
        algorithm = "kd_tree" if X.shape[1] == 2 else "brute"
        for count in (10,) if algorithm == "kd_tree" else (10, 100):
            ours, peer = partial(nearest_neighbors, X, count), partial(library, X, count, algorithm)
            timings = race(ours, peer, repeats=5)
            report(f"{count} neighbours, {name}", *timings, f"NearestNeighbors({algorithm})")


def problem_of(affinity):
    root = np.sqrt(np.asarray(affinity.sum(axis=1)).ravel())
    return Eigenproblem(affinity, np.ones(len(root)), 1 / root, root[:, None] / linalg.norm(root))


def own(method, affinity, count, tol):
    return method(problem_of(affinity), count, tol, np.random.default_rng(0))[1]


def arpack(affinity, count, tol):
    problem = problem_of(affinity)
    flipped = LinearOperator(affinity.shape, lambda x: 2 * x - problem.multiply(x), dtype=float)
    start = np.random.default_rng(0).standard_normal(problem.n_nodes)
    return eigsh(flipped, count + 1, which="LA", v0=start, tol=tol)[1][:, :-1]


def lobpcg_with_pyamg(affinity, count, tol):
    problem = problem_of(affinity)
    shifted = problem.matrix + 1e-8 * sparse.identity(problem.n_nodes, format="csr")
    inverse = pyamg.smoothed_aggregation_solver(shifted, B=problem.null).aspreconditioner()
    start = np.random.default_rng(0).standard_normal((problem.n_nodes, count))
    options = {"M": inverse, "Y": problem.null, "tol": tol, "maxiter": 300, "largest": False}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return lobpcg(problem.matrix, start, **options)[1]


def race_solvers(case, affinity, count, method, peer):
    truth = own(method, affinity, count, 1e-9)

    def is_accurate(solve):
        return np.sin(linalg.subspace_angles(solve(), truth).max()) <= LARGEST_ERROR

    ours = partial(own, method, affinity, count, TOLERANCE)
    assert is_accurate(ours)
    peers = (partial(peer, affinity, count, 10.0**-digits) for digits in range(2, 11))
    report(case, *race(ours, next(filter(is_accurate, peers)), repeats=5), peer.__name__)


def multigrid():
    for n_rows, n_features, k in (100_000, 2, 2), (50_000, 3, 5):
        X = make_blobs(n_rows, n_features, centers=5 * np.eye(k, n_features), random_state=0)[0]
        affinity = NormalizedSpectralClustering(1).fit(X).affinity_matrix_
        case = f"multigrid, {n_rows:,} x {n_features}, {k} eigenvectors"
        race_solvers(case, affinity, k - 1, _blocks.multigrid, lobpcg_with_pyamg)


def dense_block():
    for kind, spread, gamma in ("separate", 2.0, 0.05), ("overlapping", 6.0, 0.01):
        X = make_blobs(5000, 10, centers=8, cluster_std=spread, random_state=0)[0]
        model = NormalizedSpectralClustering(1, affinity="rbf", gamma=gamma).fit(X)
        case = f"block, dense rbf of 5,000 rows in {kind} blobs"
        race_solvers(case, model.affinity_matrix_, 7, _blocks.lobpcg, arpack)


def chebyshev():
    """Graphs such as those of a search's samples."""
    for name, X in {
        "900 digits": load_digits().data[:900],
        "400 x 5": np.random.default_rng(0).standard_normal((400, 5)),
        "500 x 2": np.random.default_rng(0).standard_normal((500, 2)),
    }.items():
        affinity = NormalizedSpectralClustering(1).fit(X).affinity_matrix_
        race_solvers(f"Chebyshev, {name}, 14 eigenvectors", affinity, 13, _blocks.chebyshev, arpack)


def rotation():
    def by_lapack(points):
        pivots = linalg.qr(points.T, mode="raw", pivoting=True, check_finite=False)[2]
        left, _, right = linalg.svd(points[pivots[: points.shape[1]]].T, check_finite=False)
        return left @ right

    def each_k(rotate, vectors):
        return [rotate(vectors[:, :k]) for k in range(2, vectors.shape[1] + 1)]

    for shape in (100, 14), (1000, 14), (1000, 100):
        vectors = np.linalg.qr(np.random.default_rng(0).standard_normal(shape))[0]
        ours, peer = (partial(each_k, rotate, vectors) for rotate in (pivoted_rotation, by_lapack))
        case = "rotations of {:,} rows, up to k = {}".format(*shape)
        report(case, *race(ours, peer, repeats=9), "SciPy's qr and svd")


def exponential():
    tile = -50 * np.random.default_rng(0).random((192, 192))
    timings = race(lambda: exp_in_place(tile.copy(), -500), lambda: np.exp(tile), repeats=99)
    report("exponential of a tile", *timings, "numpy.exp")


if __name__ == "__main__":
    for part in neighbours, multigrid, dense_block, chebyshev, rotation, exponential:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
