"""The symmetric eigenproblem that every solver works on, and the inverses of its matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import linalg, sparse
from scipy.linalg.blas import dsymv
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import splu
from sklearn.utils.parallel import Parallel, delayed

from ..._kernels._node_groups import aggregate
from ..._kernels._products import symmetric_product
from ...utils._equal_rows import row_lists
from ...utils._typing import Array, Matrix
from ...utils._validation import check_memory
from .graph._laplacian import assemble

Operator = Callable[[Array], Array]
Eigenpairs = tuple[Array, Array]
Result = TypeVar("Result")

# Makes a Laplacian with spectrum in [0, 2] safe to factorise.
SHIFT = 1e-10
# A sparse factorisation cannot be interrupted, and takes seconds at this front.
WIDEST_FACTORED_FRONT = 4000
# Dense decompositions of more rows take long enough to need Ctrl-C.
QUICK_DENSE_ROWS = 1000
COARSEST_FRONT = 500
STRONG_EDGE = 0.25


class NotConvergedError(ValueError):
    """A method ended, or could not start, without eigenvectors that can be trusted."""


@dataclass
class Eigenproblem:
    """The matrix ``diag(diagonal) - scale[:, None] * affinity * scale``, with spectrum in [0, 2].

    The orthonormal columns of `null` span its null space, and the first has no zero.
    """

    affinity: Matrix
    diagonal: Array
    scale: Array
    null: Array

    @property
    def n_nodes(self) -> int:
        return len(self.diagonal)

    @cached_property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.affinity)

    @cached_property
    def matrix(self) -> Matrix:
        return assemble(self.affinity, self.diagonal, 1 / self.scale, self.scale)

    @cached_property
    def sweep(self) -> "Sweep":
        return sweep(self.affinity)

    def multiply(self, x: Array) -> Array:
        """The product with a vector. A dense Laplacian is never formed for this."""
        if self.is_sparse:
            return self.matrix @ x
        return self.diagonal * x - self.scale * times_vector(self.affinity, self.scale * x)

    def multiply_block(self, block: Array) -> Array:
        """The product with each column."""
        if self.is_sparse:
            return self.matrix @ block
        scale = self.scale[:, None]
        scaled = np.multiply(scale, block, order="C")
        return self.diagonal[:, None] * block - scale * symmetric_product(self.affinity, scaled)


def times_vector(symmetric: Matrix, x: Array) -> Array:
    """``symmetric @ x``. Of a dense matrix in C order, only the lower triangle is read."""
    return symmetric @ x if sparse.issparse(symmetric) else dsymv(1.0, symmetric.T, x)


class Sweep(NamedTuple):
    """What a breadth-first search learns of a sparse graph.

    `order` lists the nodes with neighbours close together. `front` is the search's longest queue,
    which separates the graph. Factorising takes about front^3 steps, and a narrow front also means
    long paths, over which an unaided iteration is slow.
    """

    order: Array
    front: int


def sweep(matrix: Matrix) -> Sweep:
    """Search component after component, leaving at most a tenth of the nodes unordered."""
    position = np.full(matrix.shape[0], -1)
    orders, front, n_seen = [], 1, 0
    while n_seen < 0.9 * len(position):
        order, parents = breadth_first_order(matrix, int(position.argmin()))
        position[order] = np.arange(len(order))
        front = (position[order[1:]] - position[parents[order[1:]]]).max(initial=front)
        orders.append(order)
        n_seen += len(order)
    return Sweep(np.concatenate([*orders, np.flatnonzero(position < 0)]), int(front))


def interruptibly(decompose: Callable[[Array], Result], matrix: Array) -> Result:
    """Run one long NumPy call in a thread, so that this one can answer Ctrl-C."""
    if len(matrix) <= QUICK_DENSE_ROWS:
        return decompose(matrix)
    return Parallel(2, prefer="threads", require="sharedmem")([delayed(decompose)(matrix)])[0]


def exact_inverse(matrix: Matrix) -> Operator:
    """Solves with ``matrix + SHIFT * I``."""
    n_nodes, is_sparse = matrix.shape[0], sparse.issparse(matrix)
    front = sweep(matrix).front if is_sparse and n_nodes > WIDEST_FACTORED_FRONT else 0
    if front > WIDEST_FACTORED_FRONT:
        raise NotConvergedError("the graph is too richly linked to factorise")
    n_bytes = (200.0 if is_sparse else 24.0) * (matrix.size + front**2)
    check_memory(n_bytes, f"Factorising the Laplacian of {n_nodes:,} rows", "Set n_landmarks=1000.")
    if not is_sparse:
        shifted = matrix.copy()
        shifted.flat[:: n_nodes + 1] += SHIFT
        try:
            lower = interruptibly(np.linalg.cholesky, shifted)
        except np.linalg.LinAlgError as error:
            raise NotConvergedError("the Laplacian could not be factorised") from error
        return lambda x: linalg.cho_solve((lower.T, False), x, check_finite=False)

    shifted = matrix + SHIFT * sparse.identity(n_nodes, format="csr")
    # The transpose is the same matrix in CSC form, and a definite matrix needs no pivoting.
    factors = splu(shifted.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve


def multigrid_inverse(
    matrix: Matrix, null_vector: Array, fewest_groups: int
) -> tuple[Operator, Operator, Matrix]:
    """An approximate inverse of a sparse Laplacian, from ever coarser groups of its nodes.

    Also returns the exact inverse at the coarsest level, and orthonormal columns that lead from
    that level back to the nodes. Their span holds `null_vector`.
    """
    group = aggregate(matrix.data, matrix.indices, matrix.indptr, STRONG_EDGE)
    lengths = np.sqrt(np.bincount(group, null_vector**2))
    if not fewest_groups <= len(lengths) <= 0.9 * len(group):
        inverse = exact_inverse(matrix)
        return inverse, inverse, sparse.identity(len(group), format="csr")
    spread = row_lists((null_vector / lengths[group])[:, None], group[:, None], len(lengths))
    gather = spread.T.tocsr()
    coarse = gather @ (matrix @ spread)
    if sweep(coarse).front <= COARSEST_FRONT:
        coarse_inverse = coarsest_inverse = exact_inverse(coarse)
        lift = spread
    else:
        coarse_inverse, coarsest_inverse, lift = multigrid_inverse(coarse, lengths, fewest_groups)
        lift = spread @ lift
    step = 1 / (matrix.diagonal() + SHIFT)

    def cycle(target: Array) -> Array:
        # Jacobi steps remove the rough part of the error, and the groups the smooth part.
        x = step * target
        x += spread @ coarse_inverse(gather @ (target - matrix @ x))
        x += step * (target - matrix @ x)
        return x

    return cycle, coarsest_inverse, lift
