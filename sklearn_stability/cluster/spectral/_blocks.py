"""Eigenpairs by iterations on a block of vectors, which cannot miss a repeated eigenvalue.

The block has spare vectors, which need not converge. They measure the gap to the rest of the
spectrum, so that the tolerance bounds the error of each vector and not just its residual.
"""

import numpy as np
from scipy import linalg, sparse

from ..._kernels._products import chebyshev_product
from ...utils._typing import Array
from ._eigenproblem import Eigenpairs, Eigenproblem, NotConvergedError, Operator, multigrid_inverse
from ._lanczos import largest_eigenpairs

# After this many steps or products, a factorisation is the cheaper way on.
MAX_STEPS, MAX_PRODUCTS = 150, 1000
BLOCKS_IN_BASIS = 6
START_NOISE = 0.03
# Rounding leaves residuals of about this size.
SMALLEST_RESIDUAL = 1e-13
# A polynomial may magnify one vector over another by this much. Their products square that.
MOST_GROWTH = 1e6
# The cut stays this far above the wanted values, even if copies of the last fill the block.
CLEARANCE = 1.05


def chebyshev(
    problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    """For a small sparse graph: polynomials that damp the spectrum from a `cut` on, time and again.

    Nearly all of it runs without the GIL, which ARPACK takes for each of its steps.
    """
    arrays = problem.matrix.data, problem.matrix.indices, problem.matrix.indptr
    width = _whole_panels(count + 2 + count // 16)  # from 3 to 12 spare ones do about as well
    block = rng.random((problem.n_nodes, width)) - 0.5
    cut, needed, n_products = 1.0, np.inf, 0
    while True:
        centre, radius = 1 + cut / 2, 1 - cut / 2
        degree = 1 + int(min(needed, np.log(MOST_GROWTH) / np.arccosh(centre / radius)))
        n_products += degree
        if n_products > MAX_PRODUCTS:
            raise NotConvergedError(f"Chebyshev's iteration needs over {MAX_PRODUCTS} products")
        block = chebyshev_product(*arrays, block, centre, radius, degree)
        block -= problem.null.dot(problem.null.T @ block)
        values, block, residuals = _best_in_span(block, chebyshev_product(*arrays, block, 0, -1, 1))
        excess = (residuals / np.maximum(tol * _gaps(values), SMALLEST_RESIDUAL))[:count]
        if excess.max() <= 1:
            return values[:count], block[:, :count]
        cut = max(values[-1], CLEARANCE * values[count - 1], SMALLEST_RESIDUAL)
        rates = np.arccosh(1 + (cut - values[:count]) / (1 - cut / 2))
        needed = (np.log(2 * np.maximum(excess, 1)) / rates).max()


def _whole_panels(count: int) -> int:
    """More vectors than `count`, in the multiples of 8 that the products take."""
    return 8 * (count // 8 + 1)


def _best_in_span(block: Array, images: Array) -> tuple[Array, Array, Array]:
    """The values, vectors and residuals of Rayleigh and Ritz."""
    try:
        whiten = np.linalg.inv(np.linalg.cholesky(block.T @ block))
        values, mixes = np.linalg.eigh(whiten @ (block.T @ images) @ whiten.T)
    except np.linalg.LinAlgError as error:
        raise NotConvergedError("the vectors of the block became dependent") from error
    mixes = whiten.T @ mixes
    block, images = block @ mixes, images @ mixes
    images -= values * block
    return values, block, _lengths(images.T)


def _gaps(values: Array) -> Array:
    """Without a gap, settle for a share of the distance to 0 or to 1, where eigenvalues crowd."""
    return np.maximum(values[-1] - values, 0.01 * np.minimum(values, np.abs(1 - values)))


def lobpcg(problem: Eigenproblem, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs:
    """From a random start, with no preconditioner. Made for dense kernels, which decay fast."""
    start = rng.standard_normal((problem.n_nodes, _whole_panels(count)))

    def multiply(rows: Array) -> Array:
        return problem.multiply_block(rows.T).T

    return _iterate(multiply, problem.null, start, None, count, tol)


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

    def multiply(rows: Array) -> Array:
        return np.array([matrix @ row for row in rows])

    values, vectors = _iterate(multiply, null, start, inverse, count, tol)
    return values, vectors[place]


def _iterate(
    multiply: Operator, null: Array, start: Array, inverse: Operator | None, count: int, tol: float
) -> Eigenpairs:
    """LOBPCG (Knyazev, 2001), but old directions stay until the basis is full, to save products."""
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
        basis[new], images[new] = directions, multiply(directions)
        images[new] -= (images[new] @ null.T).dot(null)
        projected[new, :size] = images[new] @ basis[:size].T
        projected[:size, new] = projected[new, :size].T
        values, mixes = linalg.eigh(projected[:size, :size], driver="ev", check_finite=False)
        values, mixes = values[:width], mixes[:, :width]

        vectors = mixes.T @ basis[:size]
        directions = mixes.T @ images[:size] - values[:, None] * vectors
        residuals = _lengths(directions)
        allowed = tol * _gaps(values)
        if inverse is None:
            open_ = residuals > allowed
        else:
            # A preconditioned residual is close to the error itself, if the gap is wide.
            for row in np.flatnonzero(open_):
                directions[row] = inverse(directions[row])
            directions -= (directions @ null.T).dot(null)
            open_[count:] = False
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
    raise NotConvergedError(f"LOBPCG stopped at a residual of {residuals[:count].max():.1e}")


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
