"""The package's own neighbour search and multigrid eigensolver, each against the libraries'.

The library's eigensolver gets the loosest tolerance at which its eigenvectors are as accurate as
the package promises. Its time to find that tolerance is not counted.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pyamg
from scipy import linalg, sparse
from scipy.sparse.linalg import lobpcg
from sklearn.datasets import make_blobs
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from sklearn_stability import NormalizedSpectralClustering
from sklearn_stability.cluster.spectral import _lobpcg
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


def own_multigrid(affinity, count, tol):
    return _lobpcg.multigrid(problem_of(affinity), count, tol, np.random.default_rng(0))[1]


def lobpcg_with_pyamg(affinity, count, tol):
    problem = problem_of(affinity)
    shifted = problem.matrix + 1e-8 * sparse.identity(problem.n_nodes, format="csr")
    inverse = pyamg.smoothed_aggregation_solver(shifted, B=problem.null).aspreconditioner()
    start = np.random.default_rng(0).standard_normal((problem.n_nodes, count))
    options = {"M": inverse, "Y": problem.null, "tol": tol, "maxiter": 300, "largest": False}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return lobpcg(problem.matrix, start, **options)[1]


def race_solvers(case, affinity, count):
    truth = own_multigrid(affinity, count, 1e-9)

    def is_accurate(solve):
        return np.sin(linalg.subspace_angles(solve(), truth).max()) <= LARGEST_ERROR

    ours = partial(own_multigrid, affinity, count, TOLERANCE)
    assert is_accurate(ours)
    peers = (partial(lobpcg_with_pyamg, affinity, count, 10.0**-digits) for digits in range(4, 11))
    report(case, *race(ours, next(filter(is_accurate, peers)), repeats=5), "lobpcg with pyamg")


def multigrid():
    for n_rows, n_features, k in (100_000, 2, 2), (50_000, 3, 5):
        X = make_blobs(n_rows, n_features, centers=5 * np.eye(k, n_features), random_state=0)[0]
        affinity = NormalizedSpectralClustering(1).fit(X).affinity_matrix_
        race_solvers(f"multigrid, {n_rows:,} x {n_features}, {k} eigenvectors", affinity, k - 1)


if __name__ == "__main__":
    for part in neighbours, multigrid:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
