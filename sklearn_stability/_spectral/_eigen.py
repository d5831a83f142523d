"""The smallest eigenpairs of a symmetric Laplacian, beyond its known null space."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.linalg.blas import dsymv
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, lobpcg, splu

from .._typing import Array, Matrix
from .._validation import check_memory
from ._laplacian import assemble

Operator = Callable[[Array], Array]
Eigenpairs = tuple[Array, Array]

EIGEN_SOLVERS = (None, "arpack", "lobpcg", "amg")
DEFAULT_TOLERANCE = 1e-8
# A full decomposition is the fastest method up to this many nodes, or nodes per eigenvector.
DIRECT_NODES, DIRECT_NODES_PER_VECTOR = 200, 6
# Makes the Laplacian, scaled to a largest diagonal entry of about 1, safe to factorise.
SHIFT = 1e-10
MAX_LANCZOS_RESTARTS = 300
MAX_LOBPCG_STEPS = 1000


class NotConvergedError(ValueError):
    """An iteration ended without eigenvectors that can be trusted."""


@dataclass
class Eigenproblem:
    """The matrix ``diag(diagonal) - scale[:, None] * affinity * scale``, with spectrum in [0, 2].

    The orthonormal columns of `null` span its null space.
    """

    affinity: Matrix
    diagonal: Array
    scale: Array
    null: Array

    @cached_property
    def matrix(self) -> Matrix:
        return assemble(self.affinity, self.diagonal, 1 / self.scale, self.scale)

    def multiply(self, x: Array) -> Array:
        if sparse.issparse(self.affinity):
            return self.matrix @ x
        # A dense Laplacian is not formed, and symv reads only one triangle of the affinity.
        if x.ndim == 1:
            return self.diagonal * x - self.scale * dsymv(1.0, self.affinity.T, self.scale * x)
        scale = self.scale[:, None]
        return self.diagonal[:, None] * x - scale * (self.affinity @ (scale * x))


def smallest_eigenpairs(
    problem: Eigenproblem, count: int, solver: str | None, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    """The `count` smallest eigenvalues outside the null space, ascending, and their vectors."""
    n_nodes, n_null = problem.null.shape
    if n_nodes <= max(DIRECT_NODES, DIRECT_NODES_PER_VECTOR * (count + n_null)):
        return _direct(problem, count)
    check_memory(
        8.0 * n_nodes * (6 * count + 40),
        f"Finding {count + n_null:,} eigenvectors of {n_nodes:,} rows",
        "Lower n_clusters or n_components, or set n_landmarks.",
    )
    if solver in ("lobpcg", "amg"):
        return _lobpcg(problem, count, solver, tol, rng)
    methods = [_lanczos, _shift_invert]
    if sparse.issparse(problem.affinity) and _is_thin(problem):
        methods.reverse()
    try:
        return methods[0](problem, count, tol, rng)
    except NotConvergedError:
        return methods[1](problem, count, tol, rng)


def _direct(problem: Eigenproblem, count: int) -> Eigenpairs:
    n_nodes = len(problem.diagonal)
    check_memory(
        24.0 * n_nodes**2,
        f"A full eigendecomposition of {n_nodes:,} rows",
        "Lower n_clusters or n_components, or set n_landmarks.",
    )
    lifted = 3 * problem.null @ problem.null.T  # moves the null space above the spectrum
    lifted += problem.matrix.toarray() if sparse.issparse(problem.matrix) else problem.matrix
    values, vectors = linalg.eigh(lifted, driver="evd", overwrite_a=True)
    return values[:count], vectors[:, :count]


def _widest_front(problem: Eigenproblem) -> int:
    widest = 1
    for column in problem.null.T:
        start = np.abs(column).argmax()
        order, parents = breadth_first_order(problem.affinity, start)
        position = np.empty(len(parents), dtype=np.intp)
        position[order] = np.arange(len(order))
        widest = max(widest, (position[order[1:]] - position[parents[order[1:]]]).max(initial=0))
    return widest


def _is_thin(problem: Eigenproblem) -> bool:
    return _widest_front(problem) ** 2 < 60 * len(problem.diagonal)


def _lanczos(problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs:
    values, vectors = _largest(lambda x: 3 * x - problem.multiply(x), problem.null, count, tol, rng)
    return 3 - values, vectors


def _shift_invert(
    problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    shifted = sparse.csr_matrix(problem.matrix) + SHIFT * sparse.identity(len(problem.diagonal))
    factors = splu(shifted.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    values, vectors = _largest(factors.solve, problem.null, count, tol, rng)
    return 1 / values - SHIFT, vectors


def _largest(
    operator: Operator, null: Array, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    return _arpack(operator, null, count, tol, rng)


def _arpack(
    operator: Operator, known: Array, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    """The largest eigenpairs of a positive operator, orthogonal to the `known` vectors."""
    n_nodes, known = len(known), np.asfortranarray(known)

    def project(x: Array) -> Array:
        return x - known.dot(x.dot(known))

    # From SciPy 1.17, ARPACK draws its restarts from a generator, which is unseeded by default.
    seeding = {"rng": rng} if "rng" in inspect.signature(eigsh).parameters else {}
    try:
        values, vectors = eigsh(
            LinearOperator(
                (n_nodes, n_nodes), lambda x: project(operator(project(x))), dtype=float
            ),
            count,
            which="LA",
            v0=project(rng.standard_normal(n_nodes)),
            tol=tol,
            maxiter=MAX_LANCZOS_RESTARTS,
            **seeding,
        )
    except ArpackError as error:
        raise NotConvergedError(f"The eigensolver did not converge: {error}") from error
    return values[::-1], vectors[:, ::-1]


def _lobpcg(
    problem: Eigenproblem, count: int, solver: str, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    start = rng.standard_normal((len(problem.diagonal), count))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return lobpcg(
            problem.multiply,
            start,
            Y=problem.null,
            tol=tol,
            largest=False,
            maxiter=MAX_LOBPCG_STEPS,
        )
