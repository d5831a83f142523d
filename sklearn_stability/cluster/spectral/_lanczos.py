"""Eigenpairs by ARPACK's Lanczos iteration, on the Laplacian or on its inverse."""

import inspect

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from ...utils._typing import Array
from ._eigenproblem import (
    SHIFT,
    Eigenpairs,
    Eigenproblem,
    NotConvergedError,
    Operator,
    exact_inverse,
)

MAX_RESTARTS = 50
# A vector's error is its residual over the gap to the next eigenvalue, which is seldom wider.
TYPICAL_GAP = 0.1
# Eigenvalues that agree to this many tolerances may hide further copies.
SUSPICIOUSLY_CLOSE = 100
# From SciPy 1.17, ARPACK draws its restarts from a generator, which is unseeded by default.
TAKES_GENERATOR = "rng" in inspect.signature(eigsh).parameters


def lanczos(
    problem: Eigenproblem,
    count: int,
    tol: float,
    rng: np.random.Generator,
    max_restarts: int = MAX_RESTARTS,
) -> Eigenpairs:
    """Fast where the wanted eigenvalues stand clear of the rest, as in many dimensions."""

    def flipped(x: Array) -> Array:
        return 3 * x - problem.multiply(x)

    relative = tol * TYPICAL_GAP / 3  # ARPACK measures residuals against eigenvalues near 3
    values, vectors = _with_repeats(flipped, problem.null, 3.0, count, relative, rng, max_restarts)
    return verified(problem, 3 - values, vectors, tol)


def shift_invert(
    problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    """Converges whatever the eigenvalues, at the price of a factorisation."""
    inverse = exact_inverse(problem.matrix)
    values, vectors = _with_repeats(inverse, problem.null, 1 / SHIFT, count, tol, rng, MAX_RESTARTS)
    return verified(problem, 1 / values - SHIFT, vectors, tol)


def verified(problem: Eigenproblem, values: Array, vectors: Array, tol: float) -> Eigenpairs:
    """SciPy's solvers only estimate their residuals, or stop short of `tol`, so measure them."""
    residual = np.linalg.norm(problem.multiply_block(vectors) - values * vectors, axis=0).max()
    if not residual <= max(10 * tol, 1e-6):
        raise NotConvergedError(f"an iteration left a residual of {residual:.1e}")
    return values, vectors


def _with_repeats(
    operator: Operator,
    null: Array,
    top: float,
    count: int,
    tol: float,
    rng: np.random.Generator,
    max_restarts: int,
) -> Eigenpairs:
    """`largest_eigenpairs`, with every copy of a repeated one. `top` is the value on `null`."""
    values, vectors = largest_eigenpairs(operator, null, count, tol, rng, max_restarts)
    # One start vector sees a repeated eigenvalue once, and finds more copies only by luck. After
    # any sign of a repeat, look again from new starts until nothing better turns up.
    found = np.concatenate([[top], values])
    if (-np.diff(found) > SUSPICIOUSLY_CLOSE * max(tol, 1e-12) * found[1:]).all():
        return values, vectors
    for _ in range(count):
        value, vector = largest_eigenpairs(
            operator, np.hstack([null, vectors]), 1, tol, rng, max_restarts
        )
        if value[0] <= values[-1] * (1 + max(tol, 1e-12)):
            break
        values[-1], vectors[:, -1] = value[0], vector[:, 0]
        order = np.argsort(-values)
        values, vectors = values[order], vectors[:, order]
    return values, vectors


def largest_eigenpairs(
    operator: Operator,
    known: Array,
    count: int,
    tol: float,
    rng: np.random.Generator,
    max_restarts: int = MAX_RESTARTS,
) -> Eigenpairs:
    """The largest eigenpairs of a positive operator, orthogonal to the `known` vectors."""
    n_nodes, known = len(known), np.asfortranarray(known)

    def project(x: Array) -> Array:
        return x - known.dot(x.dot(known))

    def deflated(x: Array) -> Array:
        # Both sides are needed: an inverse magnifies any trace of the null space enormously.
        return project(operator(project(x)))

    try:
        values, vectors = eigsh(
            LinearOperator((n_nodes, n_nodes), deflated, dtype=float),
            count,
            which="LA",
            v0=project(rng.standard_normal(n_nodes)),
            ncv=min(n_nodes, max(20, 2 * count + 12)),
            tol=tol,
            maxiter=max_restarts,
            **({"rng": rng} if TAKES_GENERATOR else {}),
        )
    except ArpackError as error:
        raise NotConvergedError(f"Lanczos stopped ({error})") from error
    return values[::-1], vectors[:, ::-1]
