"""Eigenpairs by LOBPCG (Knyazev, 2001), a block iteration that cannot miss a repeated eigenvalue.

`lobpcg` is SciPy's. `multigrid` has an iteration of its own, with two changes. Old directions stay
until the basis is full, which saves products. And spare vectors, which need not converge, measure
the gap to the rest of the spectrum, so that the tolerance bounds the error of each vector.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import linalg as sparse_linalg

from ...utils._typing import Array
from ...utils._warnings import held_warnings
from ._eigenproblem import Eigenpairs, Eigenproblem, NotConvergedError, Operator, multigrid_inverse
from ._lanczos import TYPICAL_GAP, largest_eigenpairs, verified

# After this many steps, a factorisation is the cheaper way on.
MAX_STEPS = 150
BLOCKS_IN_BASIS = 6
SPARE_TOLERANCE, START_NOISE = 0.03, 0.03
# Rounding leaves residuals of about this size.
SMALLEST_RESIDUAL = 1e-13


def lobpcg(problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs:
    """Slower than Lanczos on the graphs that we timed, so it runs only on request."""
    operator = sparse_linalg.LinearOperator(
        problem.affinity.shape, lambda x: problem.multiply(x.ravel()), dtype=float
    )
    start = rng.standard_normal((problem.n_nodes, count))
    try:
        with held_warnings():  # of stopping short, which `verified` sees
            values, vectors = sparse_linalg.lobpcg(
                operator,
                start,
                Y=problem.null,
                tol=tol * TYPICAL_GAP,
                maxiter=MAX_STEPS,
                largest=False,
            )
    except ValueError as error:
        raise NotConvergedError(f"LOBPCG stopped ({error})") from error
    return verified(problem, values, vectors, tol)


def multigrid(
    problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    """From the eigenvectors of a coarser graph, which also preconditions. For few dimensions."""
    if not problem.is_sparse:
        raise NotConvergedError("multigrid needs a sparse graph")
    # With neighbours side by side in memory, each product takes a fraction of the time.
    order = problem.sweep.order
    matrix, null = problem.matrix[order], problem.null[order]
    place = np.argsort(order).astype(matrix.indices.dtype)
    matrix = sparse.csr_matrix((matrix.data, place[matrix.indices], matrix.indptr), matrix.shape)
    width = count + 1 + count // 4
    inverse, coarse_inverse, lift = multigrid_inverse(matrix, null[:, 0], 4 * (width + len(null.T)))
    start = lift @ largest_eigenpairs(coarse_inverse, lift.T @ null, width, 1e-2, rng)[1]
    # In a very regular graph, an eigenvector can be orthogonal to all the coarse ones.
    start += rng.standard_normal(start.shape) * (START_NOISE / np.sqrt(len(start)))
    values, vectors = _iterate(matrix.dot, null, start, inverse, count, tol)
    return values, vectors[place]


def _iterate(
    multiply: Operator, null: Array, start: Array, inverse: Operator, count: int, tol: float
) -> Eigenpairs:
    # Vectors are rows here, so that a part of the basis is contiguous.
    null, directions, width = np.ascontiguousarray(null.T), start.T.copy(), start.shape[1]
    basis, images = np.empty((2, BLOCKS_IN_BASIS * width, len(start)))
    projected = np.zeros((len(basis), len(basis)))
    size, previous = 0, np.zeros((0, width))
    open_ = np.ones(width, dtype=bool)
    for _ in range(MAX_STEPS):
        directions = _orthonormal(directions, null, basis[:size])
        if not len(directions):
            break
        new = slice(size, size + len(directions))
        size = new.stop
        basis[new], images[new] = directions, [multiply(row) for row in directions]
        images[new] -= (images[new] @ null.T).dot(null)
        projected[new, :size] = images[new] @ basis[:size].T
        projected[:size, new] = projected[new, :size].T
        values, mixes = linalg.eigh(projected[:size, :size], driver="ev", check_finite=False)
        values, mixes = values[:width], mixes[:, :width]

        vectors = mixes.T @ basis[:size]
        directions = mixes.T @ images[:size] - values[:, None] * vectors
        residuals = _lengths(directions)
        # Without a gap, settle for a share of the distance to 0 or to 1, where eigenvalues crowd.
        gaps = np.maximum(values[-1] - values, 0.01 * np.minimum(values, np.abs(1 - values)))
        # A preconditioned residual is close to the error itself, if the gap is wide.
        for row in np.flatnonzero(open_):
            directions[row] = inverse(directions[row])
        directions -= (directions @ null.T).dot(null)
        allowed = tol * gaps
        allowed[count:] = SPARE_TOLERANCE * values[-1]
        open_ &= _lengths(directions) * values[-1] > allowed
        open_ &= residuals > SMALLEST_RESIDUAL
        if not open_[:count].any():
            return values[:count], vectors[:count].T

        if size + width > len(basis):
            previous = np.pad(previous, ((0, size - len(previous)), (0, 0)))
            kept = linalg.qr(np.hstack([mixes, previous]), mode="economic")[0].T
            old, size = size, len(kept)
            basis[:size], images[:size] = kept @ basis[:old], kept @ images[:old]
            projected[:size, :size] = kept @ projected[:old, :old] @ kept.T
            mixes = kept @ mixes
        previous, directions = mixes, directions[open_]
    raise NotConvergedError(f"multigrid stopped at a residual of {residuals[:count].max():.1e}")


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _orthonormal(rows: Array, null: Array, basis: Array) -> Array:
    """Orthonormal rows that span what `rows` adds to `null` and `basis`."""
    rows = rows / _lengths(rows)[:, None]
    for _ in range(3):
        rows -= (rows @ null.T).dot(null)
        rows -= (rows @ basis.T) @ basis
        spreads, axes = linalg.eigh(rows @ rows.T, driver="ev", check_finite=False)
        independent = spreads > max(1e-14 * spreads[-1], 1e-28)
        rows = (axes[:, independent] / np.sqrt(spreads[independent])).T @ rows
        if spreads[0] > 1e-2 or not len(rows):  # little cancelled, so little error was magnified
            break
    return rows
