"""Choosing an eigensolver, and falling back on the next one if it does not converge."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...utils._validation import check_memory
from ._eigenproblem import Eigenpairs, Eigenproblem, NotConvergedError, interruptibly
from ._lanczos import lanczos, shift_invert
from ._lobpcg import lobpcg, multigrid

Method = Callable[[Eigenproblem, int, float, np.random.Generator], Eigenpairs]

EIGEN_SOLVERS = (None, "arpack", "lobpcg", "amg")
# A full decomposition is the fastest method up to this many nodes, or nodes per eigenvector.
DIRECT_NODES, DIRECT_NODES_PER_VECTOR = 150, 8
# Factorising is fastest if the graph's widest front is narrow. Several vectors may share a wider
# one if the graph is like a planar one, whose squared front is some tens of times its nodes.
NARROW_FRONT, PLANAR, MOST_SHARING_VECTORS = 200, 60, 15
# Beyond this size a factorisation takes more than about a second, and waits until others fail.
FACTORED_PLANAR_NODES = 100_000
# Multigrid beats Lanczos on a graph that is at least this many fronts deep.
DEEP = 8
LAST_RESORT_RESTARTS, LAST_RESORT_DIRECT_NODES = 600, 4000
# The default tolerance. Small graphs get more digits, which cost them next to nothing.
LARGE_GRAPH, LARGE_TOLERANCE, SMALL_TOLERANCE = 1000, 1e-5, 1e-9
REMEDY = "Lower n_clusters or n_components, or set n_landmarks."


def smallest_eigenpairs(
    problem: Eigenproblem,
    count: int,
    solver: str | None,
    tol: float | None,
    rng: np.random.Generator,
) -> Eigenpairs:
    """The `count` smallest eigenvalues outside the null space, ascending, and their vectors."""
    n_nodes, n_vectors = problem.n_nodes, count + problem.null.shape[1]
    if n_nodes <= max(DIRECT_NODES, DIRECT_NODES_PER_VECTOR * n_vectors):
        return _direct(problem, count)
    if tol is None:
        tol = LARGE_TOLERANCE if n_nodes > LARGE_GRAPH else SMALL_TOLERANCE
    what = f"Finding {n_vectors:,} eigenvectors of {n_nodes:,} rows"
    check_memory(160.0 * n_nodes * (count + 2), what, REMEDY)
    failures = []
    for method in _methods(problem, count, solver):
        try:
            return method(problem, count, tol, rng)
        except NotConvergedError as failure:
            failures.append(str(failure))
    if n_nodes <= LAST_RESORT_DIRECT_NODES:
        return _direct(problem, count)
    raise ValueError(
        f"The eigensolver did not converge to eigen_tol={tol:g}: {'; '.join(failures)}. "
        "Raise eigen_tol, link the rows more widely, or set n_landmarks."
    )


def _methods(problem: Eigenproblem, count: int, solver: str | None) -> list[Method]:
    """The methods to try, the most promising first."""
    methods: list[Method] = [lanczos, shift_invert]
    if problem.is_sparse:
        front, n_nodes = problem.sweep.front, problem.n_nodes
        planar = front**2 <= PLANAR * n_nodes and n_nodes <= FACTORED_PLANAR_NODES
        if front <= NARROW_FRONT * (min(count, MOST_SHARING_VECTORS) if planar else 1):
            methods = [shift_invert, multigrid]
        elif n_nodes >= DEEP * front:
            methods = [multigrid, shift_invert]
        else:
            methods = [lanczos, multigrid, shift_invert]
    methods.append(partial(lanczos, max_restarts=LAST_RESORT_RESTARTS))
    if solver is None:
        return methods
    arpack = lanczos if methods[0] is lanczos else shift_invert
    chosen: dict[str, Method] = {"arpack": arpack, "lobpcg": lobpcg, "amg": multigrid}
    return list(dict.fromkeys([chosen[solver], *methods]))


def _direct(problem: Eigenproblem, count: int) -> Eigenpairs:
    what = f"A full eigendecomposition of {problem.n_nodes:,} rows"
    check_memory(48.0 * problem.n_nodes**2, what, REMEDY)
    lifted = 3 * problem.null @ problem.null.T  # moves the null space above the spectrum
    lifted += problem.matrix.toarray() if problem.is_sparse else problem.matrix
    values, vectors = interruptibly(np.linalg.eigh, lifted)
    return values[:count], vectors[:, :count]
