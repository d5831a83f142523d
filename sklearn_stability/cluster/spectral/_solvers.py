"""Choosing an eigensolver, and falling back on the next one if it does not converge."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...utils._validation import check_memory
from ._blocks import chebyshev, lobpcg, multigrid
from ._eigenproblem import Eigenpairs, Eigenproblem, NotConvergedError, interruptibly
from ._lanczos import lanczos, shift_invert

Method = Callable[[Eigenproblem, int, float, np.random.Generator], Eigenpairs]

EIGEN_SOLVERS = (None, "arpack", "lobpcg", "amg")
# A full decomposition is the fastest method up to this many nodes, or nodes per eigenvector.
DIRECT_NODES, DIRECT_NODES_PER_VECTOR = 150, 8
# In a graph that is this many fronts deep, iterations need the help of an inverse.
DEEP = 8
# Beyond this size neither a dense matrix nor a block of vectors stays in the cache. A block then
# beats Lanczos on a dense matrix, which it reads less often, and loses to it on a sparse one.
CACHED_NODES = 3000
# Factorising is fastest if the graph's widest front is narrow. Several vectors may share a wider
# one if the graph is like a planar one, whose squared front is some tens of times its nodes.
NARROW_FRONT, PLANAR = 200, 60
# Beyond this size a factorisation takes more than about a second, and waits until others fail.
FACTORED_PLANAR_NODES = 100_000
LAST_RESORT_RESTARTS, LAST_RESORT_DIRECT_NODES = 600, 4000
# The default tolerance. Small graphs get more digits, which cost them next to nothing.
LARGE_GRAPH, LARGE_TOLERANCE, SMALL_TOLERANCE = 1000, 1e-5, 1e-9


def smallest_eigenpairs(
    problem: Eigenproblem,
    count: int,
    solver: str | None,
    tol: float | None,
    rng: np.random.Generator,
) -> Eigenpairs:
    """The `count` smallest eigenvalues outside the null space, ascending, and their vectors."""
    n_nodes, n_vectors = problem.n_nodes, count + problem.null.shape[1]
    is_direct = n_nodes <= max(DIRECT_NODES, DIRECT_NODES_PER_VECTOR * n_vectors)
    check_memory(
        n_nodes * (48.0 * n_nodes if is_direct else 160.0 * (count + 2)),
        f"Finding {n_vectors:,} eigenvectors of {n_nodes:,} rows",
        "Lower n_clusters or n_components, or set n_landmarks.",
    )
    if is_direct:
        return _direct(problem, count)
    if tol is None:
        tol = LARGE_TOLERANCE if n_nodes > LARGE_GRAPH else SMALL_TOLERANCE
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
    methods: list[Method]
    n_nodes = problem.n_nodes
    if not problem.is_sparse:
        methods = [lanczos if n_nodes <= CACHED_NODES else lobpcg, shift_invert]
    elif n_nodes <= LARGE_GRAPH:
        methods = [chebyshev, shift_invert]
    elif n_nodes < DEEP * (front := problem.sweep.front):
        methods = [chebyshev if n_nodes <= CACHED_NODES else lanczos, multigrid, shift_invert]
    else:
        planar = front**2 <= PLANAR * n_nodes and n_nodes <= FACTORED_PLANAR_NODES
        is_narrow = front <= NARROW_FRONT * (count if planar else 1)
        methods = [shift_invert, multigrid] if is_narrow else [multigrid, shift_invert]
    methods.append(partial(lanczos, max_restarts=LAST_RESORT_RESTARTS))
    if solver is None:
        return methods
    arpack = shift_invert if methods[0] in (shift_invert, multigrid) else lanczos
    chosen: dict[str, Method] = {"arpack": arpack, "lobpcg": lobpcg, "amg": multigrid}
    return list(dict.fromkeys([chosen[solver], *methods]))


def _direct(problem: Eigenproblem, count: int) -> Eigenpairs:
    lifted = 3 * problem.null @ problem.null.T  # moves the null space above the spectrum
    lifted += problem.matrix.toarray() if problem.is_sparse else problem.matrix
    values, vectors = interruptibly(np.linalg.eigh, lifted)
    return values[:count], vectors[:, :count]
