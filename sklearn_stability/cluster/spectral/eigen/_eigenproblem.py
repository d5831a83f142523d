"""The symmetric eigenproblem that every solver works on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsymv
from scipy.sparse.csgraph import breadth_first_order

from ....utils._typing import Array, Matrix
from ..graph._laplacian import assemble

Operator = Callable[[Array], Array]
Eigenpairs = tuple[Array, Array]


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
